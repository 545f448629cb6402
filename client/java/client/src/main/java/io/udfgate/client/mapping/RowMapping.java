package io.udfgate.client.mapping;

import io.udfgate.client.arrow.ColumnType;
import io.udfgate.client.arrow.ColumnType.Kind;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * A ROW, as any Java type with named fields. Fields match by name, and by position only where one
 * side has no names of its own.
 *
 * @param ordered whether the fields have a defined order, which a POJO's do not
 * @param factory makes a value from its fields, given in this mapping's order; null if none can be
 *     made
 */
public record RowMapping<T>(
    String name, List<Field<T>> fields, boolean ordered, Function<Object[], T> factory)
    implements Mapping<T> {

  public record Field<T>(String name, Mapping<?> mapping, Function<T, Object> getter) {}

  public List<String> names() {
    return fields.stream().map(Field::name).toList();
  }

  /** Whether no field would go by position to one of the names while it bears another of them. */
  public boolean fitsByPosition(List<String> others) {
    List<String> names = names();
    return (ordered || fields.size() == 1)
        && IntStream.range(0, names.size())
            .allMatch(i -> !others.contains(names.get(i)) || others.indexOf(names.get(i)) == i);
  }

  /** Writes one field of a row; NULL if the row itself is null. */
  @SuppressWarnings("unchecked")
  public Encoder<T> fieldEncoder(String fieldName, ColumnType declared) {
    if (!names().contains(fieldName)) {
      throw new MappingException("it has no field " + fieldName);
    }
    Field<T> field = fields.get(names().indexOf(fieldName));
    Encoder<Object> encoder = (Encoder<Object>) field.mapping().encoder(declared);
    Encoder.Writer<Object> writer = encoder.writer();
    Function<T, Object> getter = field.getter();
    return Encoder.nullable(
        encoder.type(), (row, column) -> writer.write(getter.apply(row), column));
  }

  @Override
  public Encoder<T> encoder(ColumnType declared) {
    List<String> order = declared != null && declared.kind() == Kind.ROW ? match(declared) : null;
    List<ColumnType.Field> columns = new ArrayList<>();
    List<Encoder.Writer<T>> writers = new ArrayList<>();
    for (String fieldName : order == null ? names() : order) {
      ColumnType.Field hint = order == null ? null : declared.fields().get(columns.size());
      Encoder<T> encoder = fieldEncoder(fieldName, hint == null ? null : hint.type());
      columns.add(new ColumnType.Field(hint == null ? fieldName : hint.name(), encoder.type()));
      writers.add(encoder.writer());
    }
    return Encoder.nullable(
        ColumnType.row(columns),
        (row, column) -> {
          for (int i = 0; i < writers.size(); i++) {
            writers.get(i).write(row, column.child(i));
          }
          column.endNested();
        });
  }

  @Override
  public Decoder<T> decoder(ColumnType actual) {
    if (factory == null) {
      throw new MappingException(name + " needs a constructor without arguments");
    }
    if (actual.kind() != Kind.ROW) {
      if (fields.size() != 1) {
        throw new MappingException(this + " holds a ROW, not " + actual);
      }
      // A table function of one column gives it bare.
      Decoder<?> only = fields.get(0).mapping().decoder(actual);
      return (column, position) -> factory.apply(new Object[] {only.read(column, position)});
    }
    int[] sources = names().stream().mapToInt(match(actual)::indexOf).toArray();
    Decoder<?>[] decoders = new Decoder<?>[sources.length];
    for (int i = 0; i < sources.length; i++) {
      decoders[i] = fields.get(i).mapping().decoder(actual.child(sources[i]));
    }
    return Decoder.nullable(
        (column, position) -> {
          Object[] values = new Object[sources.length];
          for (int i = 0; i < values.length; i++) {
            values[i] = decoders[i].read(column.child(sources[i]), position);
          }
          return factory.apply(values);
        });
  }

  @Override
  public String toString() {
    return fields.stream()
        .map(field -> field.mapping() + " " + field.name())
        .collect(Collectors.joining(", ", name + "(", ")"));
  }

  /** The Java field for each of the ROW's. */
  private List<String> match(ColumnType row) {
    List<String> theirs = row.fields().stream().map(ColumnType.Field::name).toList();
    if (theirs.size() == fields.size()) {
      if (Set.copyOf(theirs).equals(Set.copyOf(names()))) {
        return theirs;
      }
      if ((areNumbered(theirs) || areNumbered(names())) && fitsByPosition(theirs)) {
        return names();
      }
    }
    throw new MappingException("the fields of " + this + " are not those of " + row);
  }

  /** Flink calls fields that have no names f0, f1 and so on. */
  private static boolean areNumbered(List<String> names) {
    return IntStream.range(0, names.size()).allMatch(i -> names.get(i).equals("f" + i));
  }
}
