"""The worker process. proto/udfgate/worker/v1/worker.proto is its contract with the gateway."""
