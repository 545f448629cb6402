package io.udfgate.flink.sql.operators;

import io.udfgate.client.Call;
import io.udfgate.client.RowError;
import io.udfgate.flink.core.BatchingOperator;
import io.udfgate.flink.core.Pipeline;
import io.udfgate.flink.core.RowErrors;
import io.udfgate.flink.core.Session;
import io.udfgate.flink.launch.PrivateOptions;
import io.udfgate.flink.sql.GatewayFunction;
import io.udfgate.flink.sql.SqlSettings;
import io.udfgate.flink.sql.data.Argument;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.binary.BinaryRowData;
import org.apache.flink.table.data.utils.JoinedRowData;
import org.apache.flink.table.functions.python.PythonFunctionInfo;
import org.apache.flink.table.runtime.generated.GeneratedProjection;
import org.apache.flink.table.runtime.generated.Projection;
import org.apache.flink.table.types.logical.RowType;

/**
 * Runs trees of calls on each row, and joins their results to the columns that it keeps. The calls
 * at one depth of the trees share a pipeline, whose results feed the depth above.
 */
abstract class CallOperator extends BatchingOperator<RowData, RowData> {
  private static final long serialVersionUID = 1L;

  private final PythonFunctionInfo[] roots;
  final RowType inputType;
  private final RowType argumentType;
  private final GeneratedProjection argumentProjection;

  private transient Projection<RowData, BinaryRowData> arguments;
  private transient RowQueue kept;
  private transient Pipeline<RowData, RowData> first;
  // Whether the calls read the input row itself, which saves a copy of every argument.
  private transient boolean direct;
  private transient RowErrors errors;

  CallOperator(
      Configuration settings,
      PythonFunctionInfo[] roots,
      RowType inputType,
      RowType argumentType,
      GeneratedProjection argumentProjection) {
    super(settings);
    this.roots = roots;
    this.inputType = inputType;
    this.argumentType = argumentType;
    this.argumentProjection = argumentProjection;
    PrivateOptions.addFunctions(
        settings,
        levels().stream().flatMap(List::stream).map(call -> function(call).name()).toList());
  }

  /** The columns to emit before the results. The row is copied at once. */
  abstract BinaryRowData keep(RowData input);

  /** Makes what emits a row's results, which must start with one {@link #takeKept}. */
  abstract Pipeline.Emitter<RowData> openEmitter(List<GatewayFunction> functions);

  @Override
  protected final void open(Session session) throws Exception {
    Installation.check(getUserCodeClassloader());
    arguments = instantiate(argumentProjection);
    kept = new RowQueue();
    errors = session.errors();

    List<List<PythonFunctionInfo>> levels = levels();
    // The planner names the argument columns after the input columns that they project.
    direct = levels.size() == 1 && inputType.getFields().containsAll(argumentType.getFields());
    List<Pipeline<RowData, RowData>> pipelines = new ArrayList<>();
    for (int depth = levels.size() - 1; depth >= 0; depth--) {
      List<GatewayFunction> functions =
          levels.get(depth).stream().map(CallOperator::function).toList();
      int next = pipelines.size() + 1;
      pipelines.add(
          openPipeline(
              calls(levels.get(depth), session),
              depth == 0 ? openEmitter(functions) : feeder(functions, () -> pipelines.get(next))));
    }
    first = pipelines.get(0);
  }

  @Override
  public final void processElement(StreamRecord<RowData> record) throws Exception {
    RowData input = record.getValue();
    BinaryRowData columns = keep(input);
    // The generated projections make every row an INSERT.
    kept.add(columns, input.getRowKind());
    if (direct) {
      first.add(input, null, columns.getSizeInBytes(), record);
    } else {
      BinaryRowData row = arguments.apply(input).copy();
      first.add(row, row, columns.getSizeInBytes() + row.getSizeInBytes(), record);
    }
  }

  final RowData takeKept() {
    return kept.remove();
  }

  // A new row, not a reused one: storing young values in an old object is costly under G1.
  final void emit(StreamRecord<RowData> record, RowData columns, RowData results) {
    output.collect(record.replace(new JoinedRowData(columns.getRowKind(), columns, results)));
  }

  /** Fails the job, unless its policy allows NULL. */
  final void tolerate(RowError error) {
    errors.tolerate(error, SqlSettings.REMEDY);
  }

  @SuppressWarnings("unchecked")
  final Projection<RowData, BinaryRowData> instantiate(GeneratedProjection projection) {
    return projection.newInstance(getUserCodeClassloader());
  }

  private Pipeline.Emitter<RowData> feeder(
      List<GatewayFunction> functions, Supplier<Pipeline<RowData, RowData>> next) {
    var results = new ScalarResults(functions, this::tolerate);
    return (record, answers) -> {
      var row = (BinaryRowData) record.getValue();
      next.get()
          .add(new JoinedRowData(row, results.read(answers)), row, row.getSizeInBytes(), record);
    };
  }

  /** Calls read the argument row, followed by the results of the depth below. */
  private List<Call<RowData>> calls(List<PythonFunctionInfo> level, Session session)
      throws IOException, ClassNotFoundException {
    List<Call<RowData>> calls = new ArrayList<>();
    int nextResult = argumentType.getFieldCount();
    for (PythonFunctionInfo call : level) {
      List<Argument> inputs = new ArrayList<>();
      for (Object input : call.getInputs()) {
        if (input instanceof Integer column) {
          String name = argumentType.getFieldNames().get(column);
          inputs.add(
              Argument.field(
                  name,
                  argumentType.getTypeAt(column),
                  direct ? inputType.getFieldIndex(name) : column));
        } else if (input instanceof PythonFunctionInfo inner) {
          inputs.add(Argument.field("result", function(inner).resultType(), nextResult++));
        } else {
          inputs.add(Literals.read((byte[]) input));
        }
      }
      calls.add(Argument.call(function(call).signature(), inputs, session));
    }
    return calls;
  }

  /** The calls by depth, from the roots down, and within a depth in the order they are used. */
  private List<List<PythonFunctionInfo>> levels() {
    return Stream.iterate(List.of(roots), level -> !level.isEmpty(), CallOperator::inner).toList();
  }

  private static List<PythonFunctionInfo> inner(List<PythonFunctionInfo> level) {
    return level.stream()
        .flatMap(call -> Arrays.stream(call.getInputs()))
        .filter(PythonFunctionInfo.class::isInstance)
        .map(PythonFunctionInfo.class::cast)
        .toList();
  }

  private static GatewayFunction function(PythonFunctionInfo call) {
    return ((BatchedFunction) call.getPythonFunction()).function();
  }
}
