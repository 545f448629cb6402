"""The worker's gRPC service, which go-plugin connects to."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc

from udfgate import metrics
from udfgate._worker import protocol
from udfgate._worker.lane import Lane

log = logging.getLogger("udfgate")

_METRIC_TYPES = {metrics.Counter: 1, metrics.Meter: 2, metrics.Gauge: 3, metrics.Distribution: 4}


def start(path: str, load: Callable[[bytes], bytes], lanes: list[Lane]) -> Any:
    def handler(answer: Callable[[bytes], bytes]) -> Any:
        return grpc.unary_unary_rpc_method_handler(lambda request, _: answer(request))

    services = {
        "udfgate.worker.v1.WorkerService": {
            "Load": handler(load),
            "Metrics": handler(lambda _: _read_metrics(lanes)),
        },
        "plugin.GRPCController": {"Shutdown": handler(lambda _: b"")},
    }
    server = grpc.server(
        ThreadPoolExecutor(3, "control"),
        [grpc.method_handlers_generic_handler(*service) for service in services.items()],
        options=[("grpc.max_receive_message_length", -1)],
    )
    server.add_insecure_port(f"unix:{path}")
    server.start()
    return server


def _read_metrics(lanes: Iterable[Lane]) -> bytes:
    response = protocol.MetricsResponse()
    totals: dict[tuple[str, str, type], Any] = {}
    for lane in lanes:
        for function, instance in list(lane.instances.items()):
            for name, metric in list(instance.context._metrics.items()):
                key = (function, name, type(metric))
                try:
                    value, count = metric.read()
                    if key not in totals and len(totals) < metrics.MOST_METRICS:
                        kind = _METRIC_TYPES[type(metric)]
                        totals[key] = response.metrics.add(function=function, name=name, type=kind)
                except Exception:
                    log.warning("cannot read the metric %r of %s", name, function, exc_info=True)
                    continue
                if key in totals:
                    totals[key].value += value
                    totals[key].count += count
    return response.SerializeToString()  # type: ignore[no-any-return]
