"""A worker's life: handshake, load, serve, close.

The first lane runs on the main thread, which also imports the sources, so that what a module makes
at import (a SQLite connection, a signal handler) is usable from its functions in process mode.
"""

from __future__ import annotations

import atexit
import contextlib
import gc
import logging
import mmap
import os
import queue
import select
import socket
import sys
import threading
import traceback
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any, NoReturn

from udfgate import _standin
from udfgate._run.failures import clip
from udfgate._run.instances import Instance, copy_state
from udfgate._standin import job
from udfgate._worker import allocators, control, lazy_pandas, logs, protocol
from udfgate._worker.catalog import Entry, find_functions
from udfgate._worker.files_read import FilesRead
from udfgate._worker.lane import Lane
from udfgate._worker.pinning import PinnedFiles
from udfgate._worker.sources import LoadError, import_sources, users_code

log = logging.getLogger("udfgate")

_PAGE_BYTES_PER_LANE = 64


def serve(control_path: str, handshake_fd: int, page_fd: int, lane_fds: Sequence[int]) -> NoReturn:
    logs.route_to_gateway()
    page = memoryview(mmap.mmap(page_fd, _PAGE_BYTES_PER_LANE * len(lane_fds)))
    lanes = []
    for i, fd in enumerate(lane_fds):
        connection = socket.socket(fileno=fd)
        connection.setblocking(True)
        lanes.append(Lane(connection, page[i * _PAGE_BYTES_PER_LANE :][:16]))
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    response: Future[bytes] = Future()

    def load(request: bytes) -> bytes:
        requests.put(request)
        return response.result()

    stop_control = control.start(control_path, load, lanes)
    with open(handshake_fd, "w", encoding="utf-8") as handshake:
        handshake.write(f"1|1|unix|{control_path}|grpc\n")

    threads: list[threading.Thread] = []
    if (request := _wait_for(requests, lane_fds[0])) is not None:
        try:
            loaded = _load(protocol.LoadRequest.FromString(request), lanes, threads)
        except LoadError as error:
            loaded = protocol.LoadResponse(error=clip(str(error), 20_000))
        except BaseException:
            loaded = protocol.LoadResponse(error=clip(traceback.format_exc(), 20_000))
        response.set_result(loaded.SerializeToString())
        _run(lanes[0])
    for thread in threads:
        thread.join()
    stop_control()
    _exit()


def _wait_for(requests: queue.SimpleQueue[bytes], lane_fd: int) -> bytes | None:
    """Give the request to load, or None if the gateway closes the lane first."""
    while not select.select([lane_fd], [], [], 0)[0]:
        with contextlib.suppress(queue.Empty):
            return requests.get(timeout=0.1)
    return None


def _load(request: Any, lanes: list[Lane], threads: list[threading.Thread]) -> Any:
    if not request.first:
        log.setLevel(logging.WARNING)
    files_read = FilesRead() if request.report_files_read else None
    pinned = PinnedFiles(request.pinned_files)
    lazy_pandas.hide_until_imported()
    _standin.install(over_real_pyflink=True)
    modules = import_sources(list(request.sources), list(request.import_paths), pinned)
    for path in sorted({frame.f_code.co_filename for frame in job.job_frames}):
        log.info("%s has Flink job code, which does nothing here", path)
    job.job_frames.clear()

    found = find_functions(modules)
    if not found:
        raise LoadError(
            f"found no function in {', '.join(request.sources)}: declare each with udf, udtf, udaf "
            'or udtaf at the top level of its file, outside main() and `if __name__ == "__main__":`'
        )
    entries = [entry for entry in found if not request.only or {*entry.names} & {*request.only}]
    response = protocol.LoadResponse(
        functions=[entry.signature() for entry in entries],
        names_found=[name for entry in found for name in entry.names],
    )
    for lane, instances in zip(lanes, _instances(entries, len(lanes), request.parameters)):
        if lane is lanes[0]:
            lane.open(instances)
        else:
            _open_on_thread(lane, instances, threads)
        for name, instance in instances.items():
            for key in instance.context._keys_unreported:
                response.parameters_read.add(function=name, key=key)
            instance.context._keys_unreported.clear()

    response.unpinned_files.update(pinned.unpinned)
    response.files_read.extend(files_read.finish() if files_read else ())
    response.gil_enabled = getattr(sys, "_is_gil_enabled", lambda: True)()
    allocators.keep_warm()
    # What loading made lives as long as the worker, so the collector need never look at it again.
    gc.collect()
    gc.freeze()
    return response


def _instances(entries: list[Entry], lane_count: int, parameters: Any) -> list[dict[str, Instance]]:
    """Make every lane's instances before any is opened. An object's first use needs no copy."""
    taken: set[int] = set()

    def instance(entry: Entry) -> Instance:
        func = entry.function._func
        with users_code(f"cannot copy {entry.name}"):
            own = copy_state(func) if id(func) in taken else func
        taken.add(id(func))
        return Instance(entry.function, own, parameters)

    return [{entry.name: instance(entry) for entry in entries} for _ in range(lane_count)]


def _open_on_thread(
    lane: Lane, instances: dict[str, Instance], threads: list[threading.Thread]
) -> None:
    opened: Future[None] = Future()

    def run() -> None:
        try:
            lane.open(instances)
        except BaseException as error:
            opened.set_exception(error)
        else:
            opened.set_result(None)
        _run(lane)

    threads.append(threading.Thread(target=run, name=f"lane-{len(threads) + 1}"))
    threads[-1].start()
    opened.result()


def _run(lane: Lane) -> None:
    try:
        lane.serve()
    except BaseException:
        # The gateway would wait for a lane that is gone while others keep the process alive.
        log.exception("a lane failed")
        os._exit(1)
    lane.close()


def _exit() -> NoReturn:
    """Exit without waiting for threads that functions left running."""
    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError, ValueError, AttributeError):
            stream.flush()
    os._exit(0)
