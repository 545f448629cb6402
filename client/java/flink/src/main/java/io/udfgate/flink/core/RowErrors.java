package io.udfgate.flink.core;

import io.udfgate.client.RowError;
import io.udfgate.client.RowException;
import io.udfgate.flink.OnError;
import java.util.concurrent.TimeUnit;
import org.apache.flink.util.FlinkRuntimeException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Counts and logs a subtask's failed rows, and applies the error policy. One thread uses it. */
public final class RowErrors {
  private static final Logger LOG = LoggerFactory.getLogger(RowErrors.class);
  private static final long LOG_INTERVAL_NANOS = TimeUnit.SECONDS.toNanos(10);

  private final OnError policy;
  private final UdfMetrics metrics;
  private long nextLogNanos = System.nanoTime();
  private long leftOut;

  RowErrors(OnError policy, UdfMetrics metrics) {
    this.policy = policy;
    this.metrics = metrics;
  }

  /** Notes a failure that the job gets to see, as a dead letter or a result. */
  public void report(RowError error) {
    metrics.countError();
    long now = System.nanoTime();
    if (now - nextLogNanos < 0) {
      leftOut++;
      return;
    }
    // A message may quote a row, whose line breaks must not start log lines of their own.
    String message = error.message().replace("\r", "\\r").replace("\n", "\\n");
    LOG.warn(
        "{} failed on a row ({} more since the last report): {}",
        error.function(),
        leftOut,
        message);
    leftOut = 0;
    nextLogNanos = now + LOG_INTERVAL_NANOS;
  }

  /**
   * Notes a failure that has nowhere to go, and fails the job unless the policy allows it.
   *
   * @param remedy how this kind of job could go on instead
   * @return NULL or SKIP
   */
  public OnError tolerate(RowError error, String remedy) {
    if (policy == OnError.FAIL) {
      metrics.countError();
      throw new FlinkRuntimeException(
          "A row failed in " + error.function() + ": " + error.message() + ". " + remedy,
          new RowException(error));
    }
    report(error);
    return policy;
  }
}
