package io.udfgate.bench;

import java.io.IOException;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Locale;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.source.util.ratelimit.RateLimiterStrategy;
import org.apache.flink.connector.datagen.source.DataGeneratorSource;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/**
 * The two ends of a measured job, the same whichever route lies between them.
 *
 * @param name integer, string or latency
 * @param report the file that gets the measured figure
 */
public record Workload(String name, long rows, String report) implements Serializable {
  private static final int LATENCY_ROWS_PER_SECOND = 100;
  private static final String[] TEXTS =
      IntStream.range(0, 10_007)
          .mapToObj(n -> "customer-" + n * 7919 + "-berlin")
          .toArray(String[]::new);

  public DataStream<?> source(StreamExecutionEnvironment env) {
    return switch (name) {
      case "integer" -> env.fromSequence(0, rows - 1);
      case "string" -> env.fromSequence(0, rows - 1).map(n -> TEXTS[(int) (n % TEXTS.length)]);
      default ->
          env.fromSource(
              new DataGeneratorSource<>(
                  n -> System.nanoTime(),
                  rows,
                  RateLimiterStrategy.perSecond(LATENCY_ROWS_PER_SECOND),
                  Types.LONG),
              WatermarkStrategy.noWatermarks(),
              "clock");
    };
  }

  public void sink(DataStream<Object> results) {
    Sink<Object> sink =
        context -> name.equals("latency") ? new Latency(this) : new Throughput(this);
    results.sinkTo(sink);
  }

  private long warmUpRows() {
    return rows / 3;
  }

  /** The sum of the right answers' hash codes. */
  private long checksum() {
    if (name.equals("integer")) {
      return rows * (rows + 1) / 2;
    }
    long sum = 0;
    for (int i = 0; i < TEXTS.length; i++) {
      long uses = rows / TEXTS.length + (i < rows % TEXTS.length ? 1 : 0);
      sum += uses * TEXTS[i].toUpperCase(Locale.ROOT).hashCode();
    }
    return sum;
  }

  private void write(double figure) throws IOException {
    Files.writeString(Path.of(report), Double.toString(figure));
  }

  /** Rows a second, over all subtasks of this JVM's one job. */
  private static final class Throughput implements SinkWriter<Object> {
    private static final int ROWS_PER_TALLY = 1000;
    private static final AtomicLong ROWS = new AtomicLong();
    private static final AtomicLong CHECKSUM = new AtomicLong();
    private static volatile long warmNanos;

    private final Workload workload;
    private int rows;
    private long checksum;

    Throughput(Workload workload) {
      this.workload = workload;
    }

    @Override
    public void write(Object result, Context context) throws IOException {
      checksum += result.hashCode();
      if (++rows == ROWS_PER_TALLY) {
        flush(false);
      }
    }

    @Override
    public void flush(boolean endOfInput) throws IOException {
      CHECKSUM.addAndGet(checksum);
      long before = ROWS.getAndAdd(rows);
      long after = before + rows;
      rows = 0;
      checksum = 0;
      if (before < workload.warmUpRows() && after >= workload.warmUpRows()) {
        warmNanos = System.nanoTime();
      }
      if (before < workload.rows() && after == workload.rows()) {
        workload.write(1e9 * (after - workload.warmUpRows()) / (System.nanoTime() - warmNanos));
      }
      if (after >= workload.rows() && CHECKSUM.get() != workload.checksum()) {
        throw new IllegalStateException("the answers are wrong");
      }
    }

    @Override
    public void close() {}
  }

  /** The 99th percentile, in milliseconds, of rows that hold the time they were made plus one. */
  private static final class Latency implements SinkWriter<Object> {
    private final Workload workload;
    private final long[] nanos;
    private int rows;

    Latency(Workload workload) {
      this.workload = workload;
      this.nanos = new long[(int) workload.rows()];
    }

    @Override
    public void write(Object result, Context context) {
      nanos[rows++] = System.nanoTime() - (Long) result;
    }

    @Override
    public void flush(boolean endOfInput) throws IOException {
      long[] warm = Arrays.stream(nanos, (int) workload.warmUpRows(), rows).sorted().toArray();
      workload.write(warm[warm.length * 99 / 100] / 1e6);
    }

    @Override
    public void close() {}
  }
}
