package io.udfgate.flink.sql.operators;

import io.udfgate.client.Answer;
import io.udfgate.flink.core.Pipeline;
import io.udfgate.flink.sql.GatewayFunction;
import io.udfgate.flink.sql.data.ValueReader;
import java.util.List;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.binary.BinaryRowData;
import org.apache.flink.table.functions.python.PythonFunctionInfo;
import org.apache.flink.table.runtime.generated.GeneratedProjection;
import org.apache.flink.table.runtime.operators.join.FlinkJoinType;
import org.apache.flink.table.runtime.typeutils.RowDataSerializer;
import org.apache.flink.table.types.logical.RowType;

/** Emits all input columns, then the columns of each row that a table function gives. */
public class TableOperator extends CallOperator {
  private static final long serialVersionUID = 1L;

  private final boolean leftJoin;
  private transient RowDataSerializer serializer;

  protected TableOperator(
      Configuration settings,
      PythonFunctionInfo call,
      RowType inputType,
      RowType argumentType,
      FlinkJoinType join,
      GeneratedProjection argumentProjection) {
    super(settings, new PythonFunctionInfo[] {call}, inputType, argumentType, argumentProjection);

    this.leftJoin = join == FlinkJoinType.LEFT;
  }

  @Override
  final BinaryRowData keep(RowData input) {
    return serializer.toBinaryRow(input);
  }

  @Override
  final Pipeline.Emitter<RowData> openEmitter(List<GatewayFunction> functions) {
    serializer = new RowDataSerializer(inputType);
    ValueReader reader = functions.get(0).resultReader();
    var nulls = (RowData) functions.get(0).nullResult();
    return (record, answers) -> {
      RowData columns = takeKept();
      Answer answer = answers[0];
      boolean pad = leftJoin;
      if (answer.error() != null) {
        tolerate(answer.error());
        pad = true;
      }
      while (answer.next()) {
        // Operators further down the chain may change the record that they are given.
        emit(record.copy(null), columns, (RowData) reader.read(answer));
        pad = false;
      }
      if (pad) {
        emit(record, columns, nulls);
      }
    };
  }
}
