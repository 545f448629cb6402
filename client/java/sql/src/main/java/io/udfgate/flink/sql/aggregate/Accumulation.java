package io.udfgate.flink.sql.aggregate;

import io.udfgate.client.arrow.ColumnType;
import io.udfgate.flink.sql.Binder;
import io.udfgate.flink.sql.GatewayFunction;
import io.udfgate.flink.sql.TaskSession;
import io.udfgate.flink.sql.data.ColumnTypes;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.table.api.TableException;
import org.apache.flink.table.types.logical.LogicalType;

/** How one kind of Python aggregate keeps its state between rows, in one task. */
abstract class Accumulation<A> implements AutoCloseable {
  /** Stored first in every accumulator. A later release must still read every earlier one. */
  static final int FORMAT = 1;

  final GatewayFunction function;
  final PendingRows rows;
  final TaskSession session;
  private final List<LogicalType> argumentTypes;

  Accumulation(Binder bound, TaskSession session) {
    this.function = bound.function();
    this.argumentTypes = bound.argumentTypes();
    this.rows = new PendingRows(argumentTypes);
    this.session = session;
  }

  abstract void add(A accumulator, boolean retract, Object[] arguments) throws Exception;

  abstract void merge(A accumulator, A other) throws Exception;

  /** For a table aggregate, an array of its rows. */
  abstract Object value(A accumulator) throws Exception;

  @Override
  public final void close() {
    session.close();
  }

  /** A list column for each argument. */
  final List<ColumnType.Field> argumentColumns() {
    List<ColumnType.Field> columns = new ArrayList<>();
    for (LogicalType type : argumentTypes) {
      columns.add(
          new ColumnType.Field("f" + columns.size(), ColumnType.array(ColumnTypes.of(type))));
    }
    return columns;
  }

  final void checkFormat(int format) {
    if (format != FORMAT) {
      throw new TableException(
          "The state of %s has format %d, and this udfgate reads format %d; use the release that wrote it, or a later one"
              .formatted(function.name(), format, FORMAT));
    }
  }
}
