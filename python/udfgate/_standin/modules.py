"""Makes the modules of the `pyflink` stand-in. A name that is not listed here is job code."""

from __future__ import annotations

import functools
import importlib
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from udfgate import context, declare, functions, metrics, row, types, views
from udfgate._standin.job import JobObject, PyFlinkFunction


def _as_in_pyflink(decorator: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(decorator)
    def adapted(f: Any = None, *args: Any, **kwargs: Any) -> Any:
        if f is None:
            return lambda func: adapted(func, *args, **kwargs)
        function = decorator(f, *args, **kwargs)
        function.__class__ = PyFlinkFunction
        # PyFlink ignores annotations, so a file's may be wrong without its author knowing.
        function.annotations_give_input_types = False
        return function

    return adapted


def _classes(*modules: ModuleType) -> dict[str, Any]:
    return {
        name: value
        for module in modules
        for name, value in vars(module).items()
        if isinstance(value, type) and value.__module__ == module.__name__ and name[0] != "_"
    }


_DECORATORS = {
    name: _as_in_pyflink(getattr(declare, name)) for name in ("udf", "udtf", "udaf", "udtaf")
}
_REAL_NAMES = {
    "pyflink.common": _classes(row),
    "pyflink.common.types": _classes(row),
    "pyflink.metrics": _classes(metrics),
    "pyflink.metrics.metricbase": _classes(metrics),
    "pyflink.table": _classes(context, functions, row, types, views),
    "pyflink.table.data_view": _classes(views),
    "pyflink.table.types": _classes(row, types),
    "pyflink.table.udf": {**_classes(context, functions), **_DECORATORS},
    "pyflink.version": {"__version__": "2.1.0"},
}

_STREAM_FUNCTIONS = """AggregateFunction AllWindowFunction BroadcastProcessFunction
    CoFlatMapFunction CoMapFunction CoProcessFunction FilterFunction FlatMapFunction KeySelector
    KeyedBroadcastProcessFunction KeyedCoProcessFunction KeyedProcessFunction MapFunction
    Partitioner ProcessAllWindowFunction ProcessFunction ProcessWindowFunction ReduceFunction
    RuntimeContext SinkFunction SourceFunction WindowFunction"""
# What `import *` must bring in besides the real names.
_JOB_NAMES = {
    "pyflink.common": """Configuration ConfigOption ConfigOptions DeserializationSchema Duration
        Encoder ExecutionConfig Instant JobClient JobExecutionResult JobID JobStatus
        RestartStrategies SerializationSchema SimpleStringSchema Time TypeInformation Types
        WatermarkStrategy""",
    "pyflink.datastream": f"""{_STREAM_FUNCTIONS} CheckpointConfig CheckpointingMode DataStream
        EmbeddedRocksDBStateBackend HashMapStateBackend KeyedStream OutputTag RuntimeExecutionMode
        StreamExecutionEnvironment TimeCharacteristic TimeDomain TimerService""",
    "pyflink.datastream.functions": _STREAM_FUNCTIONS,
    "pyflink.table": """ChangelogMode CompiledPlan EnvironmentSettings ExplainDetail Expression
        FormatDescriptor GroupWindowedTable GroupedTable Module ModuleEntry OverWindowedTable
        PlanReference ResultKind Schema SqlDialect StatementSet StreamTableEnvironment Table
        TableConfig TableDescriptor TableEnvironment TablePipeline TableResult TableSchema
        WindowGroupedTable""",
    "pyflink.table.expressions": """CURRENT_RANGE CURRENT_ROW UNBOUNDED_RANGE UNBOUNDED_ROW and_
        array atan2 call call_sql coalesce col concat concat_ws convert_tz current_database
        current_date current_time current_timestamp current_watermark date_format descriptor e
        from_unixtime if_then_else json json_array json_array_agg json_object json_object_agg
        json_string lit local_time local_timestamp log map_ map_from_arrays negative not_ null_of
        or_ pi rand rand_integer range_ row row_interval source_watermark temporal_overlaps
        timestamp_diff to_date to_timestamp to_timestamp_ltz unix_timestamp uuid with_all_columns
        with_columns without_columns""",
    "pyflink.table.window": "Over OverWindow Session Slide Tumble",
}


class _Importer:
    def find_spec(self, name: str, *args: Any) -> ModuleSpec | None:
        if not name.startswith("pyflink."):
            return None
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        real = _REAL_NAMES.get(module.__name__, {})

        def missing(name: str) -> Any:
            if name.startswith("__"):
                raise AttributeError(name)
            if (submodule := f"{module.__name__}.{name}") in _REAL_NAMES.keys() | _JOB_NAMES:
                return importlib.import_module(submodule)
            return JobObject(name)

        exported = [*real, *_JOB_NAMES.get(module.__name__, "").split()]
        vars(module).update(real, __getattr__=missing, __all__=exported)


def become_pyflink(package: ModuleType) -> None:
    importer = _Importer()
    sys.meta_path.insert(0, importer)
    importer.exec_module(package)
