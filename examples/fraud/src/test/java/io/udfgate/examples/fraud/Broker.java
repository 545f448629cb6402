package io.udfgate.examples.fraud;

import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Stream;
import kafka.server.KafkaConfig;
import kafka.server.KafkaRaftServer;
import kafka.tools.StorageTool;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.utils.Time;
import org.apache.kafka.common.utils.Utils;

/** A real Kafka broker in KRaft mode, on loopback, in this JVM. */
final class Broker implements AutoCloseable {
  private static final int PARTITIONS = 2;

  final String address = freeAddress();
  private final KafkaRaftServer server;

  /**
   * For the examples in other languages: prints the address, and runs until standard input ends.
   */
  public static void main(String[] args) throws Exception {
    try (Broker broker = new Broker(Path.of(args[0]))) {
      System.out.println(broker.address);
      System.in.readAllBytes();
    }
  }

  Broker(Path folder, String... topics) throws Exception {
    String config =
        """
        process.roles=broker,controller
        node.id=1
        listeners=PLAINTEXT://%1$s,CONTROLLER://%2$s
        controller.listener.names=CONTROLLER
        controller.quorum.voters=1@%2$s
        log.dirs=%3$s
        offsets.topic.replication.factor=1
        offsets.topic.num.partitions=1
        transaction.state.log.replication.factor=1
        transaction.state.log.min.isr=1
        transaction.state.log.num.partitions=1
        """
            .formatted(address, freeAddress(), folder.resolve("kafka"));
    String file = Files.writeString(folder.resolve("kafka.properties"), config).toString();
    String[] format = {"format", "--config", file, "--cluster-id=" + Uuid.randomUuid()};
    StorageTool.execute(format, new PrintStream(OutputStream.nullOutputStream()));
    server = new KafkaRaftServer(KafkaConfig.fromProps(Utils.loadProps(file)), Time.SYSTEM);
    server.startup();
    try (Admin admin = Admin.create(Map.of("bootstrap.servers", address))) {
      admin
          .createTopics(
              Stream.of(topics).map(topic -> new NewTopic(topic, PARTITIONS, (short) 1)).toList())
          .all()
          .get();
    }
  }

  @Override
  public void close() {
    server.shutdown();
    server.awaitShutdown();
  }

  private static String freeAddress() throws IOException {
    try (var socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      return "127.0.0.1:" + socket.getLocalPort();
    }
  }
}
