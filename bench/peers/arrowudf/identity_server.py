"""server.py with identity functions for bytes and text."""

import server


def same_bytes(x: bytes) -> bytes:
    return x


def same_text(x: str) -> str:
    return x


if __name__ == "__main__":
    server.SCALARS[:] = [(same_bytes, "BINARY", "BINARY"), (same_text, "VARCHAR", "VARCHAR")]
    server.main()
