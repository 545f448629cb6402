package io.udfgate.flink.sql.operators;

import io.udfgate.flink.core.Pipeline;
import io.udfgate.flink.sql.GatewayFunction;
import java.util.List;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.binary.BinaryRowData;
import org.apache.flink.table.functions.python.PythonFunctionInfo;
import org.apache.flink.table.runtime.generated.GeneratedProjection;
import org.apache.flink.table.runtime.generated.Projection;
import org.apache.flink.table.types.logical.RowType;

/** Emits the forwarded columns, then one column for each call. */
public class ScalarOperator extends CallOperator {
  private static final long serialVersionUID = 1L;

  private final GeneratedProjection forwardedProjection;
  private transient Projection<RowData, BinaryRowData> forwarded;

  protected ScalarOperator(
      Configuration settings,
      PythonFunctionInfo[] calls,
      RowType inputType,
      RowType argumentType,
      GeneratedProjection argumentProjection,
      GeneratedProjection forwardedProjection) {
    super(settings, calls, inputType, argumentType, argumentProjection);
    this.forwardedProjection = forwardedProjection;
  }

  @Override
  final BinaryRowData keep(RowData input) {
    return forwarded.apply(input);
  }

  @Override
  final Pipeline.Emitter<RowData> openEmitter(List<GatewayFunction> functions) {
    forwarded = instantiate(forwardedProjection);
    var results = new ScalarResults(functions, this::tolerate);
    return (record, answers) -> emit(record, takeKept(), results.read(answers));
  }
}
