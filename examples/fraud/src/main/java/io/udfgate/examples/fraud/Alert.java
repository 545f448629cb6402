package io.udfgate.examples.fraud;

import java.util.List;

/** A card, and the ids of its suspicious transactions. */
public record Alert(String card, long time, List<String> transactions) {}
