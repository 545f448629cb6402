"""Identity functions, named like `bigint_pandas`."""

from udfgate import udf

TYPES = {
    "bigint": "BIGINT",
    "double": "DOUBLE",
    "decimal": "DECIMAL(38, 10)",
    "instant": "TIMESTAMP_LTZ(3)",
    "timestamp": "TIMESTAMP(3)",
    "day": "DATE",
    "map": "MAP<STRING, INT>",
    "mixed": "ROW<l ARRAY<STRING>, m MAP<STRING, INT>, r ROW<s STRING, n INT>>",
}
for name, result_type in TYPES.items():
    for func_type in ("general", "pandas", "arrow"):
        globals()[f"{name}_{func_type}"] = udf(
            lambda x: x, result_type=result_type, func_type=func_type
        )
