package io.udfgate.flink.core;

import io.udfgate.client.Answer;
import io.udfgate.client.Batcher;
import io.udfgate.client.Call;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.RejectedExecutionException;
import org.apache.flink.api.common.operators.MailboxExecutor;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.util.FlinkRuntimeException;
import org.apache.flink.util.function.RunnableWithException;

/**
 * Sends a task's rows through some calls, and emits them in order with their timestamps. It runs on
 * one thread at a time: answers come in through the mailbox, and it waits by yielding to that. One
 * pipeline's emitter may add rows to another.
 *
 * @param <A> what the calls take their arguments from
 * @param <H> what is held for each row until its answers arrive
 */
public final class Pipeline<A, H> {
  private static final int MAX_MARKERS = 100_000;

  /** Turns an answered row into output. */
  public interface Emitter<H> {
    /** The record has the row's timestamp, and is the emitter's to keep or reuse. */
    void emit(StreamRecord<H> row, Answer[] answers) throws Exception;
  }

  private record Marker(long rowsBefore, RunnableWithException action) {}

  private final MailboxExecutor mailbox;
  private final Thread mailboxThread = Thread.currentThread();
  private final BlockingQueue<Boolean> woken = new ArrayBlockingQueue<>(1);
  private final Emitter<H> emitter;
  private final Batcher<A> batcher;
  private final HeldRows<H> held = new HeldRows<>();
  private final Deque<Marker> markers = new ArrayDeque<>();
  private long rowsEmitted;
  private boolean delivering;
  private boolean deliverAgain;

  Pipeline(Session session, MailboxExecutor mailbox, List<Call<A>> calls, Emitter<H> emitter)
      throws InterruptedException {
    this.mailbox = mailbox;
    this.emitter = emitter;
    this.batcher =
        Batcher.open(session.gateway(), calls, session.batching(), session.metrics(), this::wake);
    session.metrics().watch(batcher::rowsInFlight, batcher::retries);
  }

  /**
   * Adds a row, and then waits if too many are in flight.
   *
   * @param arguments read at once, so it may be reused
   * @param kept must not change until it is emitted
   * @param keptBytes its rough size; see {@link RowSizes}
   * @param stamp gives the timestamp
   */
  public void add(A arguments, H kept, int keptBytes, StreamRecord<?> stamp)
      throws InterruptedException {
    batcher.add(arguments, keptBytes);
    held.add(kept, stamp);
    while (batcher.isFull()) {
      awaitAnswers();
    }
  }

  /** Runs an action once the rows added so far are emitted, and before any later row. */
  void afterRows(RunnableWithException action) throws Exception {
    if (batcher.rowsInFlight() == 0) {
      action.run();
      return;
    }
    markers.add(new Marker(rowsEmitted + batcher.rowsInFlight(), action));
    if (markers.size() > MAX_MARKERS) {
      drain();
    }
  }

  /** Returns when every row is emitted. */
  void drain() throws InterruptedException {
    batcher.flush();
    while (batcher.rowsInFlight() > 0) {
      awaitAnswers();
    }
  }

  void close() {
    batcher.close();
  }

  private void awaitAnswers() throws InterruptedException {
    if (Thread.currentThread() == mailboxThread) {
      mailbox.yield();
      return;
    }
    // A chained legacy source calls from its own thread, with the lock that keeps mail from
    // running.
    woken.take();
    try {
      deliver();
    } catch (InterruptedException | RuntimeException e) {
      throw e;
    } catch (Exception e) {
      throw new FlinkRuntimeException(e);
    }
  }

  private void wake() {
    woken.offer(true);
    try {
      mailbox.execute(this::deliver, "udfgate answers");
    } catch (RejectedExecutionException e) {
      // The task is ending. It has drained, or else it will be replayed from a checkpoint.
    }
  }

  private void deliver() throws Exception {
    // An emitter that waits for a later pipeline runs this mail from inside this method.
    deliverAgain = true;
    if (delivering) {
      return;
    }
    delivering = true;
    while (deliverAgain) {
      deliverAgain = false;
      batcher.deliver(this::emit);
    }
    delivering = false;
  }

  private void emit(Answer[] answers) throws Exception {
    emitter.emit(held.remove(), answers);
    rowsEmitted++;
    while (!markers.isEmpty() && markers.element().rowsBefore() == rowsEmitted) {
      markers.remove().action().run();
    }
  }
}
