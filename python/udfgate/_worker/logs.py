"""Sends what functions print and log to the gateway."""

from __future__ import annotations

import io
import json
import logging
import sys

from udfgate._run.failures import clip

_MOST_MESSAGE_BYTES = 8192


class _RecordFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        message = clip(super().format(record), _MOST_MESSAGE_BYTES)
        fields = {"level": record.levelno, "logger": record.name, "message": message}
        return "\x1e" + json.dumps(fields, ensure_ascii=False)


def route_to_gateway() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", line_buffering=True)
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_RecordFormatter())
    logging.basicConfig(level=logging.INFO, handlers=[handler])
    logging.captureWarnings(True)
