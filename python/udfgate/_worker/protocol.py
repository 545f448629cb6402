"""The protobuf messages, built at run time so that any version of protobuf can load them."""

from __future__ import annotations

import pkgutil
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

_pool = descriptor_pool.DescriptorPool()
_files = pkgutil.get_data(__package__, "protocol.binpb")
for _file in descriptor_pb2.FileDescriptorSet.FromString(_files).file:
    _pool.AddSerializedFile(_file.SerializeToString())


def _message(name: str) -> Any:
    descriptor = _pool.FindMessageTypeByName(f"udfgate.worker.v1.{name}")
    if hasattr(message_factory, "GetMessageClass"):
        return message_factory.GetMessageClass(descriptor)
    return message_factory.MessageFactory(_pool).GetPrototype(descriptor)


LoadRequest = _message("LoadRequest")
LoadResponse = _message("LoadResponse")
MetricsResponse = _message("MetricsResponse")
Outcome = _message("Outcome")
RunExtras = _message("RunExtras")
