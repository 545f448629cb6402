package io.udfgate.flink.sql.aggregate;

import io.udfgate.client.Call;
import io.udfgate.client.Caller;
import io.udfgate.client.arrow.ColumnType;
import io.udfgate.client.arrow.ColumnType.Kind;
import io.udfgate.client.arrow.ColumnWriter;
import io.udfgate.flink.sql.Binder;
import io.udfgate.flink.sql.GatewayFunction;
import io.udfgate.flink.sql.TaskSession;
import io.udfgate.flink.sql.aggregate.PendingRows.Chunk;
import io.udfgate.flink.sql.data.ValueReader;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.ArrayType;
import org.apache.flink.table.types.logical.LogicalType;

/**
 * For general and table aggregates. An accumulator holds Python's own, as the gateway's versioned
 * bytes, and the rows that came since. Those are folded in when a value is needed or a chunk is
 * full, so a window costs about one round trip and the state does not grow with its rows.
 */
final class Folding extends Accumulation<RowData> {
  // The fields of an accumulator.
  private static final int VERSION = 0;
  // Python's accumulators, to be merged in order.
  private static final int STATES = 1;
  private static final int PENDING = 2;
  private static final int PENDING_SIZE = 3;
  // Whether VALUE covers all rows so far.
  private static final int CURRENT = 4;
  private static final int VALUE = 5;
  // Whether rows were dropped after a failure, so that no value can be right any more.
  private static final int BROKEN = 6;
  private static final int FIELDS = 8;

  private static final int MAX_STATES = 16;
  private static final ArrayData NO_STATES = new GenericArrayData(new byte[0][]);

  private record Output(Object value, byte[] state) {}

  private final boolean table;
  private final RowData.FieldGetter cachedValue;
  private final Object failedValue;
  private final Caller<RowData, Output> caller;
  // Flink asks for an empty accumulator's value at each new key.
  private Optional<Object> emptyValue;

  Folding(Binder bound, TaskSession session) throws InterruptedException {
    super(bound, session);
    table = function.signature().kind().isTable();
    cachedValue = RowData.createFieldGetter(valueType(function), VALUE);
    failedValue =
        table ? new GenericArrayData(new RowData[] {(RowData) function.nullResult()}) : null;
    List<ColumnType.Field> columns = argumentColumns();
    columns.add(new ColumnType.Field("accumulators", ColumnType.array(ColumnType.of(Kind.BYTES))));
    columns.add(new ColumnType.Field("retract", ColumnType.array(ColumnType.of(Kind.BOOLEAN))));
    ValueReader reader = function.resultReader();
    caller =
        session.caller(
            new Call<>(
                function.signature(),
                columns,
                this::write,
                session.session().callOptions(List.of(), true)),
            answer ->
                new Output(
                    reader.read(answer),
                    answer.accumulators().isNull(answer.position())
                        ? null
                        : answer.accumulators().getBytes(answer.position())));
  }

  static DataType type(GatewayFunction function, DataType witness) {
    return DataTypes.ROW(
            DataTypes.FIELD("format", DataTypes.INT()),
            DataTypes.FIELD("states", DataTypes.ARRAY(DataTypes.BYTES())),
            DataTypes.FIELD("pending", DataTypes.BYTES()),
            DataTypes.FIELD("pending_size", DataTypes.INT()),
            DataTypes.FIELD("current", DataTypes.BOOLEAN()),
            DataTypes.FIELD("value", DataTypes.of(valueType(function))),
            DataTypes.FIELD("broken", DataTypes.BOOLEAN()),
            DataTypes.FIELD("arguments", witness))
        .toInternal();
  }

  static RowData create() {
    var accumulator = new GenericRowData(FIELDS);
    accumulator.setField(VERSION, FORMAT);
    accumulator.setField(CURRENT, false);
    accumulator.setField(BROKEN, false);
    reset(accumulator, NO_STATES);
    return accumulator;
  }

  @Override
  void add(RowData accumulator, boolean retract, Object[] arguments) throws IOException {
    GenericRowData own = own(accumulator);
    if (!own.getBoolean(BROKEN)) {
      changed(own, rows.append(pending(own), retract, arguments));
    }
  }

  @Override
  void merge(RowData accumulator, RowData other) {
    GenericRowData own = own(accumulator);
    checkFormat(other.getInt(VERSION));
    ArrayData theirs = other.getArray(STATES);
    if (theirs.size() > 0 && own.getInt(PENDING_SIZE) > 0) {
      // Otherwise these rows would come after the other's.
      compact(own);
    }
    if (own.getBoolean(BROKEN) || other.getBoolean(BROKEN)) {
      giveUp(own);
      return;
    }
    if (theirs.size() > 0) {
      ArrayData ours = own.getArray(STATES);
      var states = new byte[ours.size() + theirs.size()][];
      Arrays.setAll(
          states, i -> i < ours.size() ? ours.getBinary(i) : theirs.getBinary(i - ours.size()));
      own.setField(STATES, new GenericArrayData(states));
    }
    Chunk more = pending(other);
    changed(own, more.size() == 0 ? pending(own) : pending(own).plus(more.bytes(), more.size()));
  }

  @Override
  Object value(RowData accumulator) {
    GenericRowData own = own(accumulator);
    if (own.getBoolean(BROKEN)) {
      return failedValue;
    }
    if (own.getInt(PENDING_SIZE) == 0 && own.getArray(STATES).size() == 0) {
      if (emptyValue == null) {
        var empty = (GenericRowData) create();
        fold(empty);
        emptyValue = Optional.ofNullable(empty.getField(VALUE));
      }
      return emptyValue.orElse(null);
    }
    if (!own.getBoolean(CURRENT)) {
      fold(own);
    }
    return cachedValue.getFieldOrNull(own);
  }

  private void changed(GenericRowData own, Chunk pending) {
    own.setField(PENDING, pending.bytes());
    own.setField(PENDING_SIZE, pending.size());
    own.setField(CURRENT, false);
    own.setField(VALUE, null);
    if (pending.isFull() || own.getArray(STATES).size() > MAX_STATES) {
      compact(own);
    }
  }

  private void compact(GenericRowData own) {
    if (!fold(own)) {
      giveUp(own);
    }
  }

  /**
   * Gets the value. After a failure the rows stay pending: it may be get_value that failed, which
   * further rows can mend.
   */
  private boolean fold(GenericRowData own) {
    List<Output> outputs = session.call(caller, own);
    own.setField(CURRENT, true);
    if (outputs == null) {
      own.setField(VALUE, failedValue);
      return false;
    }
    Output last = outputs.get(outputs.size() - 1);
    reset(own, new GenericArrayData(new byte[][] {last.state()}));
    own.setField(
        VALUE,
        table
            ? new GenericArrayData(
                outputs.stream()
                    .limit(outputs.size() - 1)
                    .map(Output::value)
                    .toArray(RowData[]::new))
            : last.value());
    return true;
  }

  private void write(RowData accumulator, ColumnWriter[] columns) {
    rows.write(pending(accumulator), columns, columns[columns.length - 1]);
    ColumnWriter list = columns[columns.length - 2];
    ArrayData states = accumulator.getArray(STATES);
    for (int i = 0; i < states.size(); i++) {
      byte[] state = states.getBinary(i);
      list.child(0).writeBytes(state, 0, state.length);
    }
    list.endNested();
  }

  /** Flink gives the accumulator that is to be changed as a generic row. */
  private GenericRowData own(RowData accumulator) {
    checkFormat(accumulator.getInt(VERSION));
    return (GenericRowData) accumulator;
  }

  private static void giveUp(GenericRowData own) {
    reset(own, NO_STATES);
    own.setField(BROKEN, true);
  }

  private static void reset(GenericRowData own, ArrayData states) {
    own.setField(STATES, states);
    own.setField(PENDING, null);
    own.setField(PENDING_SIZE, 0);
  }

  private static Chunk pending(RowData accumulator) {
    int size = accumulator.getInt(PENDING_SIZE);
    return size == 0 ? Chunk.EMPTY : new Chunk(accumulator.getBinary(PENDING), size);
  }

  private static LogicalType valueType(GatewayFunction function) {
    return function.signature().kind().isTable()
        ? new ArrayType(function.resultType())
        : function.resultType();
  }
}
