package io.udfgate.flink.sql;

import io.udfgate.client.Signature;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.functions.FunctionDefinition;
import org.apache.flink.table.module.Module;

/** A gateway's functions, under their short names and as {@code `module.attr`}. */
final class GatewayModule implements Module {
  private final ReadableConfig config;

  GatewayModule(ReadableConfig config) {
    this.config = config;
  }

  @Override
  public Set<String> listFunctions() {
    return listFunctions(false);
  }

  @Override
  public Set<String> listFunctions(boolean includeHidden) {
    Set<String> names = new HashSet<>();
    for (Signature function : Planning.of(config, Map.of()).functions()) {
      names.addAll(function.aliases());
      if (includeHidden || function.aliases().isEmpty()) {
        names.add(function.name());
      }
    }
    return names;
  }

  @Override
  public Optional<FunctionDefinition> getFunctionDefinition(String name) {
    Planning planning = Planning.of(config, Map.of());
    List<String> matches =
        planning.functions().stream()
            .filter(
                f ->
                    f.name().equalsIgnoreCase(name)
                        || f.aliases().stream().anyMatch(name::equalsIgnoreCase))
            .map(Signature::name)
            .toList();
    if (matches.size() > 1) {
      throw new ValidationException(
          "SQL ignores case, so %s could be any of %s; rename one of them"
              .formatted(name, matches));
    }
    return matches.stream().findAny().map(match -> planning.function(match).define(config));
  }
}
