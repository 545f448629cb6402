"""Runs a function over record batches. It knows nothing of sockets or protobuf."""
