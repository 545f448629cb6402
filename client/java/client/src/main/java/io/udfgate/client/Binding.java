package io.udfgate.client;

import io.udfgate.client.CallException.Code;
import io.udfgate.client.Signature.Parameter;
import io.udfgate.client.arrow.ColumnType;
import io.udfgate.client.mapping.Decoder;
import io.udfgate.client.mapping.Encoder;
import io.udfgate.client.mapping.Mapping;
import io.udfgate.client.mapping.MappingException;
import io.udfgate.client.mapping.RowMapping;
import java.util.ArrayList;
import java.util.List;

/** Fits Java types to a function's arguments and result. */
public final class Binding {
  /** Among argument names, the whole input as one value. */
  public static final String WHOLE_INPUT = "*";

  private Binding() {}

  /**
   * @param fields the input's fields to pass, in order. If there are none, a plain value is the one
   *     argument, and a row's fields go to the parameters by name, or failing that by position.
   * @throws CallException naming both sides, if they do not fit
   */
  public static <I> Call<I> arguments(
      Signature function, Mapping<I> input, List<String> fields, CallOptions options) {
    try {
      List<ColumnType.Field> columns = new ArrayList<>();
      List<Encoder<I>> encoders = new ArrayList<>();
      for (String name : fields.isEmpty() ? defaultFields(function, input) : fields) {
        int position = columns.size();
        List<Parameter> parameters = function.parameters();
        ColumnType declared = position < parameters.size() ? parameters.get(position).type() : null;
        Encoder<I> encoder = encoder(input, name, declared);
        columns.add(
            new ColumnType.Field(name.equals(WHOLE_INPUT) ? "value" : name, encoder.type()));
        encoders.add(encoder);
      }
      return new Call<>(function, List.copyOf(columns), rowEncoder(encoders), options);
    } catch (MappingException e) {
      throw mismatch("cannot call " + function + " with " + input, e);
    }
  }

  /**
   * @throws CallException naming both sides, if they do not fit
   */
  public static <O> Answer.Reader<O> result(Signature function, Mapping<O> result) {
    try {
      Decoder<O> decoder = result.decoder(function.result());
      return answer -> decoder.read(answer.results(), answer.position());
    } catch (MappingException e) {
      throw mismatch("cannot read the result of " + function + " as " + result, e);
    }
  }

  private static <I> Encoder<I> encoder(Mapping<I> input, String name, ColumnType declared) {
    if (name.equals(WHOLE_INPUT)) {
      return input.encoder(declared);
    }
    if (input instanceof RowMapping<I> row) {
      return row.fieldEncoder(name, declared);
    }
    throw new MappingException("it has no field " + name);
  }

  @SuppressWarnings("unchecked")
  private static <I> Call.Encoder<I> rowEncoder(List<Encoder<I>> encoders) {
    Encoder.Writer<I>[] writers =
        encoders.stream().map(Encoder::writer).toArray(Encoder.Writer[]::new);
    return (row, columns) -> {
      for (int i = 0; i < writers.length; i++) {
        writers[i].write(row, columns[i]);
      }
    };
  }

  private static List<String> defaultFields(Signature function, Mapping<?> input) {
    List<String> parameters = function.parameters().stream().map(Parameter::name).toList();
    if (parameters.isEmpty() && !function.variadic()) {
      return List.of();
    }
    if (!(input instanceof RowMapping<?> row)) {
      return List.of(WHOLE_INPUT);
    }
    List<String> named = parameters.stream().takeWhile(row.names()::contains).toList();
    boolean gap = parameters.stream().skip(named.size()).anyMatch(row.names()::contains);
    if (!function.variadic()
        && !gap
        && !named.isEmpty()
        && named.size() >= function.requiredArguments()) {
      return named;
    }
    if (row.fitsByPosition(parameters)) {
      return row.names();
    }
    throw new MappingException(
        "its fields do not match the parameters by name, and their order is no safe guide; name"
            + " the fields to pass");
  }

  private static CallException mismatch(String message, MappingException cause) {
    return new CallException(Code.INVALID_ARGUMENT, message + ": " + cause.getMessage(), null);
  }
}
