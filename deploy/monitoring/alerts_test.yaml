# Run with: promtool test rules alerts_test.yaml
rule_files: [alerts.yaml]
tests:
  - name: a healthy fleet, of which one gateway is replaced
    interval: 1m
    input_series:
      - {series: 'udfgate_ready{instance="a"}', values: 1x10 stale}
      - {series: 'udfgate_ready{instance="b"}', values: 0x3 1x26}
      - {series: 'udfgate_rows_total{function="f"}', values: 0+1000x30}
      - {series: 'udfgate_row_errors_total{function="f"}', values: 0+1x30}
      - {series: 'udfgate_worker_restarts_total{reason="row_recycle"}', values: 0+1x30}
      - {series: 'udfgate_queue_seconds_bucket{le="0.2"}', values: 0+99x30}
      - {series: 'udfgate_queue_seconds_bucket{le="+Inf"}', values: 0+100x30}
      - {series: 'udfgate_reloads_total{outcome="failed"}', values: 1x30}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 30m, exp_samples: []}

  - name: a fleet that has vanished
    interval: 1m
    input_series:
      - {series: 'udfgate_ready{instance="a"}', values: 1x10 stale}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 14m
        exp_samples:
          - {labels: '{alertname="UdfgateDown"}', value: 1}

  - name: everything at once
    interval: 1m
    input_series:
      - {series: 'udfgate_ready{instance="a"}', values: 0x30}
      - {series: 'udfgate_rows_total{function="f"}', values: 0+1000x30}
      - {series: 'udfgate_row_errors_total{function="f"}', values: 0+20x30}
      - {series: 'udfgate_worker_restarts_total{reason="crash"}', values: 0+1x30}
      - {series: 'udfgate_queue_seconds_bucket{le="0.2"}', values: 0x30}
      - {series: 'udfgate_queue_seconds_bucket{le="3.2"}', values: 0+100x30}
      - {series: 'udfgate_queue_seconds_bucket{le="+Inf"}', values: 0+100x30}
      - {series: 'udfgate_reloads_total{outcome="failed"}', values: _x25 1x5}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="UdfgateDown"}', value: 1}
          - {labels: '{alertname="UdfgateNotReady"}', value: 1}
          - {labels: '{alertname="UdfgateRowsFailing"}', value: 1}
          - {labels: '{alertname="UdfgateWorkersDying"}', value: 1}
          - {labels: '{alertname="UdfgateQueueing"}', value: 1}
          - {labels: '{alertname="UdfgateReloadFailed"}', value: 1}
