package io.udfgate.examples.fraud;

import com.fasterxml.jackson.core.JsonProcessingException;
import java.util.Map;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.functions.ProcessFunction;
import org.apache.flink.util.Collector;
import org.apache.flink.util.OutputTag;

/** Reads transactions from JSON, and sets aside the records that are not. */
final class Parser extends ProcessFunction<String, Transaction> {
  static final OutputTag<String> UNREADABLE = new OutputTag<>("unreadable", Types.STRING);
  private static final long serialVersionUID = 1L;

  @Override
  public void processElement(String record, Context context, Collector<Transaction> out)
      throws Exception {
    String problem = "a transaction needs an id, a card and a time";
    Transaction transaction = null;
    try {
      transaction = Json.MAPPER.readValue(record, Transaction.class);
    } catch (JsonProcessingException e) {
      problem = e.getOriginalMessage();
    }
    if (transaction == null
        || transaction.id() == null
        || transaction.card() == null
        || transaction.time() == null) {
      context.output(UNREADABLE, Json.write(Map.of("input", record, "message", problem)));
    } else {
      out.collect(transaction);
    }
  }
}
