package io.udfgate.examples.fraud;

import io.udfgate.flink.Udf;
import io.udfgate.flink.UdfOutput;
import java.time.Duration;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.serialization.SimpleStringSchema;
import org.apache.flink.connector.base.DeliveryGuarantee;
import org.apache.flink.connector.kafka.sink.KafkaRecordSerializationSchema;
import org.apache.flink.connector.kafka.sink.KafkaSink;
import org.apache.flink.connector.kafka.source.KafkaSource;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Usage: flink run -Dudfgate.address=HOST:PORT JAR KAFKA_BROKERS */
public final class FraudJob {
  static final String TRANSACTIONS = "transactions";
  static final String ALERTS = "alerts";
  static final String DEAD_LETTERS = "dead-letters";

  private static final Udf<Transaction, Double> SCORE =
      Udf.of("fraud.score", Transaction.class, Double.class);

  private FraudJob() {}

  public static void main(String[] args) throws Exception {
    StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();
    define(env, args[0]);
    env.execute("fraud");
  }

  static void define(StreamExecutionEnvironment env, String brokers) {
    // The sinks commit with each checkpoint.
    env.enableCheckpointing(Duration.ofSeconds(2).toMillis());

    // Watermarks follow each partition's record timestamps, which producers set to `time`.
    WatermarkStrategy<String> watermarks =
        WatermarkStrategy.<String>forBoundedOutOfOrderness(Duration.ofSeconds(5))
            .withIdleness(Duration.ofMinutes(1));
    SingleOutputStreamOperator<Transaction> transactions =
        env.fromSource(source(brokers), watermarks, TRANSACTIONS)
            .uid("source")
            .process(new Parser())
            .uid("parse");

    UdfOutput<Transaction, Scored> scored = SCORE.apply(transactions, Scored::new, Scored.class);

    scored
        .results()
        .uid("score")
        .keyBy(row -> row.transaction().card())
        .process(new VelocityRule())
        .uid("velocity")
        .map(alert -> Json.write(alert))
        .uid("alert-json")
        .sinkTo(sink(brokers, ALERTS))
        .uid("alert-sink");

    DataStream<String> failed =
        scored.deadLetters().map(letter -> Json.write(letter)).uid("dead-letter-json");
    failed
        .union(transactions.getSideOutput(Parser.UNREADABLE))
        .sinkTo(sink(brokers, DEAD_LETTERS))
        .uid("dead-letter-sink");
  }

  private static KafkaSource<String> source(String brokers) {
    return KafkaSource.<String>builder()
        .setBootstrapServers(brokers)
        .setTopics(TRANSACTIONS)
        .setGroupId("fraud")
        .setValueOnlyDeserializer(new SimpleStringSchema())
        .build();
  }

  private static KafkaSink<String> sink(String brokers, String topic) {
    return KafkaSink.<String>builder()
        .setBootstrapServers(brokers)
        .setRecordSerializer(
            KafkaRecordSerializationSchema.builder()
                .setTopic(topic)
                .setValueSerializationSchema(new SimpleStringSchema())
                .build())
        .setDeliveryGuarantee(DeliveryGuarantee.EXACTLY_ONCE)
        .setTransactionalIdPrefix("fraud-" + topic)
        // The most that a broker allows by default. A longer stop of the job loses what is open.
        .setProperty("transaction.timeout.ms", Long.toString(Duration.ofMinutes(15).toMillis()))
        .build();
  }
}
