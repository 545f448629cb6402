# Prometheus rules. For the Prometheus Operator, this file's content is a PrometheusRule's spec.
groups:
  - name: udfgate
    rules:
      - alert: UdfgateDown
        # The second half is for a fleet whose gateways have all stopped being scraped.
        expr: |
          max by (namespace, job) (udfgate_ready) == 0
          or
          0 * max by (namespace, job) (max_over_time(udfgate_ready[1h]))
            unless max by (namespace, job) (udfgate_ready)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No gateway is ready
          description: Callers are retrying, and fail at their retry timeout. Read the gateways' logs.

      - alert: UdfgateNotReady
        expr: udfgate_ready == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot serve its functions"
          description: Its workers do not start. `udfgate status` has the traceback.

      - alert: UdfgateRowsFailing
        expr: |
          sum by (namespace, job, function) (rate(udfgate_row_errors_total[5m]))
            / sum by (namespace, job, function) (rate(udfgate_rows_total[5m])) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.function }} fails {{ $value | humanizePercentage }} of its rows"
          description: The log's `row failed` entries have the tracebacks.

      - alert: UdfgateWorkersDying
        expr: |
          sum by (namespace, job, pool, reason) (
            increase(udfgate_worker_restarts_total{reason!~"memory_recycle|row_recycle"}[15m])
          ) > 4
        labels: {severity: warning}
        annotations:
          summary: "Pool {{ $labels.pool }} keeps losing workers ({{ $labels.reason }})"
          description: Each loss loads the models again. The log's `worker died` entries say why.

      - alert: UdfgateQueueing
        expr: |
          histogram_quantile(0.9,
            sum by (namespace, job, function, le) (rate(udfgate_queue_seconds_bucket[5m]))
          ) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Batches of {{ $labels.function }} wait {{ $value | humanizeDuration }} for a worker"
          description: The gateways are slowing their callers. Add gateways or workers.

      - alert: UdfgateReloadFailed
        # increase() misses the failure that creates the series.
        expr: |
          increase(udfgate_reloads_total{outcome="failed"}[15m]) > 0
          or
          udfgate_reloads_total{outcome="failed"} > 0 unless udfgate_reloads_total offset 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} failed to reload"
          description: It still serves the old version. `udfgate status` has the cause.
