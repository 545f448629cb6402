package io.udfgate.flink.launch;

import java.io.BufferedReader;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A running {@code udfgate serve}, whose log goes to Flink's. It starts again if it is killed, and
 * it ends when its standard input does, so it cannot outlive this JVM.
 */
final class GatewayProcess implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(GatewayProcess.class);
  private static final String READY = "udfgate listening on ";
  private static final int LINES_KEPT = 60;
  private static final int STOP_SECONDS = 25;

  private final ProcessBuilder builder;
  private final CompletableFuture<Void> ready = new CompletableFuture<>();
  private final Thread watcher = new Thread(this::watch, "udfgate-private-gateway");
  // Guarded by this.
  private Process process;
  private boolean closed;

  /** Returns when the functions are open. */
  static GatewayProcess start(List<String> command, Path folder)
      throws IOException, InterruptedException {
    var gateway = new GatewayProcess(command, folder);
    try {
      gateway.ready.get();
      return gateway;
    } catch (ExecutionException e) {
      // Without the cause, because Flink's SQL client shows only the innermost message.
      throw new IOException(e.getCause().getMessage());
    } catch (InterruptedException e) {
      gateway.close();
      throw e;
    }
  }

  /** Runs another of udfgate's commands, and throws what it said if it fails. */
  static void run(List<String> command) throws IOException, InterruptedException {
    Process process = launch(builder(command));
    try {
      // Waiting can be interrupted and reading cannot. The little that it says fits in the pipe.
      if (process.waitFor() != 0) {
        byte[] said = process.getInputStream().readAllBytes();
        throw new IOException(new String(said, StandardCharsets.UTF_8).strip());
      }
    } finally {
      process.destroy();
    }
  }

  private GatewayProcess(List<String> command, Path folder) throws IOException {
    builder = builder(command).directory(folder.toFile());
    process = launch(builder);
    watcher.setDaemon(true);
    watcher.start();
  }

  @Override
  public void close() {
    Process last;
    synchronized (this) {
      closed = true;
      last = process;
    }
    // A task is interrupted to cancel it, and the functions must still get to close.
    boolean interrupted = Thread.interrupted();
    try {
      last.toHandle().destroy();
      if (!last.waitFor(STOP_SECONDS, TimeUnit.SECONDS)) {
        last.destroyForcibly();
      }
      watcher.join(TimeUnit.SECONDS.toMillis(1));
    } catch (InterruptedException e) {
      last.destroyForcibly();
      interrupted = true;
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  private void watch() {
    try {
      for (Process current = process; current != null; current = restart()) {
        relay(current);
      }
    } catch (IOException e) {
      if (!ready.completeExceptionally(e) && !isClosed()) {
        LOG.error("The private gateway ended, and cannot be started again", e);
      }
    }
  }

  /** Logs a process's output to its end, and throws the last of it if it never got ready. */
  private void relay(Process current) throws IOException {
    Deque<String> lastLines = new ArrayDeque<>();
    boolean served = false;
    try (BufferedReader output = current.inputReader(StandardCharsets.UTF_8)) {
      for (String line = output.readLine(); line != null; line = output.readLine()) {
        LOG.info("{}", line);
        if (line.startsWith(READY)) {
          served = true;
          ready.complete(null);
        } else if (lastLines.add(line) && lastLines.size() > LINES_KEPT) {
          lastLines.remove();
        }
      }
    }
    if (!served) {
      throw new IOException(lastLines.isEmpty() ? "it was killed" : String.join("\n", lastLines));
    }
  }

  private synchronized Process restart() throws IOException {
    if (closed) {
      return null;
    }
    LOG.warn("The private gateway ended unexpectedly; starting it again");
    process = launch(builder);
    return process;
  }

  private synchronized boolean isClosed() {
    return closed;
  }

  private static ProcessBuilder builder(List<String> command) {
    var builder = new ProcessBuilder(command).redirectErrorStream(true);
    // That token is a shared gateway's. This one is guarded by its folder's permissions.
    builder.environment().remove("UDFGATE_TOKEN");
    return builder;
  }

  private static Process launch(ProcessBuilder builder) throws IOException {
    try {
      return builder.start();
    } catch (IOException e) {
      throw new IOException(
          "%s. Put the udfgate binary on the PATH, or set %s to its path"
              .formatted(e.getMessage(), PrivateOptions.BINARY.key()));
    }
  }
}
