sources: [customers.py]

functions:
  customers.tier:
    cache_size: 64MiB
    # How stale an answer may be.
    cache_lifetime: 5m
    # A locked or unreachable database is an outage to retry, and no fault of the row.
    unavailable_on: [sqlite3.OperationalError]
