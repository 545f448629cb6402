package io.udfgate.flink.sql.data;

import io.udfgate.client.Call;
import io.udfgate.client.Signature;
import io.udfgate.client.arrow.ColumnType;
import io.udfgate.flink.core.Session;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.LogicalType;

/** Where one argument of a call comes from: a field of the row, or a constant. */
public record Argument(
    String name, LogicalType type, RowData.FieldGetter getter, boolean constant) {
  public static Argument field(String name, LogicalType type, int position) {
    return new Argument(name, type, ValueWriter.getter(type, position), false);
  }

  public static Argument constant(LogicalType type, Object value) {
    return new Argument("literal", type, row -> value, true);
  }

  /** A call of a row-wise, vectorized or table function. */
  public static Call<RowData> call(Signature function, List<Argument> arguments, Session session) {
    List<ColumnType.Field> columns = new ArrayList<>();
    List<Integer> constants = new ArrayList<>();
    var getters = new RowData.FieldGetter[arguments.size()];
    var writers = new ValueWriter[arguments.size()];
    for (int i = 0; i < writers.length; i++) {
      Argument argument = arguments.get(i);
      columns.add(new ColumnType.Field(argument.name, ColumnTypes.of(argument.type)));
      getters[i] = argument.getter;
      writers[i] = ValueWriter.of(argument.type);
      if (argument.constant) {
        constants.add(i);
      }
    }
    Call.Encoder<RowData> encoder =
        (row, out) -> {
          for (int i = 0; i < writers.length; i++) {
            writers[i].write(getters[i].getFieldOrNull(row), out[i]);
          }
        };
    return new Call<>(function, columns, encoder, session.callOptions(constants, false));
  }

  /** The fields of a row, in order. */
  public static List<Argument> fields(List<LogicalType> types) {
    return IntStream.range(0, types.size()).mapToObj(i -> field("f" + i, types.get(i), i)).toList();
  }
}
