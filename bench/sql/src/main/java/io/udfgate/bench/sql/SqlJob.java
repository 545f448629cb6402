package io.udfgate.bench.sql;

import java.util.Arrays;
import java.util.Locale;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.api.Table;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.types.DataType;

/**
 * Runs one query with whichever Python jar is on the class path, and prints its input rows a second
 * after the first half.
 *
 * <p>Usage: SqlJob udfgate|pyflink QUERY ROWS [FLINK_OPTION=VALUE...]
 */
public final class SqlJob {
  private static final AtomicLong DONE = new AtomicLong();
  private static volatile long warmUnits;
  private static volatile long warmNanos;
  private static volatile long endNanos;

  private SqlJob() {}

  public static void main(String[] args) throws Exception {
    Query query = Query.valueOf(args[1].toUpperCase(Locale.ROOT));
    long rows = Long.parseLong(args[2]);
    var config = new Configuration();
    Arrays.stream(args, 3, args.length)
        .map(option -> option.split("=", 2))
        .forEach(option -> config.setString(option[0], option[1]));
    var env = StreamExecutionEnvironment.getExecutionEnvironment(config);
    var tables = StreamTableEnvironment.create(env);
    // PyFlink reads some options from here alone.
    tables.getConfig().addConfiguration(config);
    tables.createTemporaryView("input", source(env, query, rows), schema(query));
    tables.executeSql(declaration(query, args[0].equals("udfgate")));

    long units = query.units(rows);
    Sink<RowData> sink = context -> new Tally(query.new Checker(), units);
    results(tables, query).sinkTo(sink);
    env.execute();
    if (DONE.get() != units) {
      throw new IllegalStateException("the answers cover " + DONE + " of " + units);
    }
    System.out.println(1e9 * rows * (units - warmUnits) / units / (endNanos - warmNanos));
    // PyFlink leaves threads behind.
    System.exit(0);
  }

  private static String declaration(Query query, boolean udfgate) {
    String function = "sql_bench_functions." + query.function;
    if (query == Query.PREDICT) {
      return "CREATE MODEL m INPUT (x BIGINT) OUTPUT (y BIGINT) WITH ('provider' = 'udfgate', 'function' = '%s')"
          .formatted(function);
    }
    return udfgate && query.function.equals("total")
        ? "LOAD MODULE udfgate"
        : "CREATE TEMPORARY SYSTEM FUNCTION %s AS '%s' LANGUAGE PYTHON"
            .formatted(query.function, function);
  }

  private static DataStream<RowData> source(
      StreamExecutionEnvironment env, Query query, long rows) {
    int subtasks = env.getParallelism();
    long share = rows / subtasks;
    boolean timed = query.isWindowed();
    DataType type =
        timed
            ? DataTypes.ROW(
                DataTypes.FIELD("n", DataTypes.BIGINT()),
                DataTypes.FIELD("x", query.argumentType()),
                DataTypes.FIELD("ts", DataTypes.TIMESTAMP(3)))
            : DataTypes.ROW(
                DataTypes.FIELD("n", DataTypes.BIGINT()),
                DataTypes.FIELD("x", query.argumentType()));
    return env.fromSequence(0, rows - 1)
        .map(
            i -> {
              if (!timed) {
                return GenericRowData.of(i, query.argument(i));
              }
              // Subtasks take turns, so that event time advances in all of them together.
              long n = i % share * subtasks + i / share;
              return GenericRowData.of(
                  n, query.argument(n), TimestampData.fromEpochMillis(n / Query.KEYS));
            },
            InternalTypeInfo.of(type.getLogicalType()));
  }

  private static Schema schema(Query query) {
    Schema.Builder schema = Schema.newBuilder();
    if (query.function.equals("total")) {
      schema.columnByExpression("k", "MOD(n, CAST(%d AS BIGINT))".formatted(Query.KEYS));
    }
    if (query.isWindowed()) {
      schema.watermark("ts", "ts - INTERVAL '0.001' SECOND");
    }
    return schema.build();
  }

  /** Flink's own rows, so that the sink costs little on either side. */
  private static DataStream<RowData> results(StreamTableEnvironment tables, Query query) {
    Table table = tables.sqlQuery(query.sql);
    if (query != Query.GROUP) {
      return tables.toDataStream(
          table, table.getResolvedSchema().toPhysicalRowDataType().toInternal());
    }
    return tables
        .toChangelogStream(table, Schema.newBuilder().build(), ChangelogMode.upsert())
        .map(
            row -> GenericRowData.of(row.getField(0), row.getField(1)),
            InternalTypeInfo.of(
                table.getResolvedSchema().toPhysicalRowDataType().getLogicalType()));
  }

  private static final class Tally implements SinkWriter<RowData> {
    private static final int UNITS_PER_FLUSH = 200;

    private final Query.Checker checker;
    private final long units;
    private long unflushed;

    Tally(Query.Checker checker, long units) {
      this.checker = checker;
      this.units = units;
    }

    @Override
    public void write(RowData row, Context context) {
      unflushed += checker.check(row);
      if (unflushed >= UNITS_PER_FLUSH) {
        flush(false);
      }
    }

    @Override
    public void flush(boolean endOfInput) {
      long before = DONE.getAndAdd(unflushed);
      long after = before + unflushed;
      if (before < units / 2 && after >= units / 2) {
        warmUnits = after;
        warmNanos = System.nanoTime();
      }
      // The end of input may come long after the last row.
      if (!endOfInput) {
        endNanos = System.nanoTime();
      }
      unflushed = 0;
    }

    @Override
    public void close() {}
  }
}
