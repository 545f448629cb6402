package io.udfgate.flink.sql.operators;

import io.udfgate.client.Answer;
import io.udfgate.client.RowError;
import io.udfgate.client.arrow.ColumnReader;
import io.udfgate.flink.sql.GatewayFunction;
import io.udfgate.flink.sql.data.ValueReader;
import java.util.List;
import java.util.function.Consumer;
import org.apache.flink.table.data.BoxedWrapperRowData;
import org.apache.flink.table.data.RowData;

/** Reads the results of scalar calls into a reused row, as Flink's generated operators do. */
final class ScalarResults {
  // The row is replaced now and then, because storing young values in an old one is costly in G1.
  private static final int USES_OF_A_ROW = 1024;

  private final ValueReader[] readers;
  private final Consumer<RowError> onError;
  private BoxedWrapperRowData row;
  private int usesLeft;

  ScalarResults(List<GatewayFunction> functions, Consumer<RowError> onError) {
    this.readers =
        functions.stream().map(GatewayFunction::resultReader).toArray(ValueReader[]::new);
    this.onError = onError;
  }

  /** The row is good until the next call. */
  RowData read(Answer[] answers) {
    if (usesLeft-- == 0) {
      row = new BoxedWrapperRowData(readers.length);
      usesLeft = USES_OF_A_ROW;
    }
    for (int field = 0; field < answers.length; field++) {
      Answer answer = answers[field];
      if (answer.next()) {
        set(field, answer.results(), answer.position());
      } else {
        onError.accept(answer.error());
        row.setNullAt(field);
      }
    }
    return row;
  }

  private void set(int field, ColumnReader column, int position) {
    if (column.isNull(position)) {
      row.setNullAt(field);
      return;
    }
    switch (column.type().kind()) {
      case BOOLEAN -> row.setBoolean(field, column.getBoolean(position));
      case TINYINT -> row.setByte(field, column.getByte(position));
      case SMALLINT -> row.setShort(field, column.getShort(position));
      case INT, DATE, TIME -> row.setInt(field, (int) readers[field].readPresent(column, position));
      case BIGINT -> row.setLong(field, column.getLong(position));
      case FLOAT -> row.setFloat(field, column.getFloat(position));
      case DOUBLE -> row.setDouble(field, column.getDouble(position));
      default -> row.setNonPrimitiveValue(field, readers[field].readPresent(column, position));
    }
  }
}
