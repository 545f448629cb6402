package io.udfgate.client;

import java.util.List;
import java.util.Map;

/**
 * What stays the same for every row of a call.
 *
 * @param timeZone an IANA name or an offset, for TIMESTAMP_LTZ; empty for the gateway's
 * @param arrowBatchSize most rows that one vectorized Python call sees; zero for the gateway's
 * @param constantArguments positions of arguments that never vary, which a pandas function gets as
 *     plain values
 * @param jobParameters the call is refused if the function read one of these keys and the gateway
 *     has another value for it
 * @param carryAccumulator whether an aggregate takes and returns its accumulator
 */
public record CallOptions(
    String timeZone,
    int arrowBatchSize,
    List<Integer> constantArguments,
    Map<String, String> jobParameters,
    boolean carryAccumulator) {

  public static final CallOptions DEFAULT = new CallOptions("", 0, List.of(), Map.of(), false);

  byte[] toBytes() {
    return io.udfgate.proto.CallOptions.newBuilder()
        .setTimeZone(timeZone)
        .setArrowBatchSize(arrowBatchSize)
        .addAllConstantArguments(constantArguments)
        .putAllJobParameters(jobParameters)
        .setCarryAccumulator(carryAccumulator)
        .build()
        .toByteArray();
  }
}
