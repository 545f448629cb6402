package io.udfgate.examples.fraud;

public record Scored(Transaction transaction, double score) {}
