package io.udfgate.examples.fraud;

/** {@code amount} and {@code distance} reach the model's parameters of the same names. */
public record Transaction(String id, String card, Long time, Double amount, Double distance) {}
