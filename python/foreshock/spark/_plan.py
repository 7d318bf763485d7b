"""Spark's plans for queries that it does not run, as a plan file. It needs no JVM handle, so Spark Connect serves."""

from __future__ import annotations

import contextlib
import io
import re
from collections.abc import Iterator, Sequence
from typing import Any

from pyspark.errors import PySparkException

from ._catalog import describe
from ._profile import FORMAT_VERSION as PROFILE_VERSION
from ._table import Json

FORMAT_VERSION = 1
ACTIONS = ("write", "collect", "none")
# Spark cuts long lists and paths out of the plans that it prints.
WHOLE_PLANS = {
    "spark.sql.debug.maxToStringFields": "100000",
    "spark.sql.maxMetadataStringLength": "100000",
    "spark.sql.maxPlanStringLength": "2147483632",
}
CATALOG_TABLE = re.compile(
    r"\bRelation ([\w.`]+)\[|\bRelationV2\[.*?\] (\w+(?:\.[\w`]+)+)|\bHiveTableRelation \[([\w.`]+),"
)


def session_settings(spark: Any) -> dict[str, str]:
    """The settings that are not at their defaults. They may hold secrets until `foreshock conceal` has seen them."""
    return {key: value for key, value in spark.sql("SET").collect() if value is not None}


@contextlib.contextmanager
def whole_plans(spark: Any) -> Iterator[None]:
    before = session_settings(spark)
    changed = []
    try:
        for key, value in WHOLE_PLANS.items():
            # A managed service may refuse a setting. The plan's reader warns of what was then cut.
            with contextlib.suppress(PySparkException):
                spark.conf.set(key, value)
                changed.append(key)
        yield
    finally:
        for key in changed:
            spark.conf.set(key, before[key]) if key in before else spark.conf.unset(key)


def explained(frame: Any) -> str:
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        # A DataFrame keeps its first plan, which may have run, or be from before a setting changed.
        frame.select("*").explain(mode="cost")
    return printed.getvalue()


def ending(action: str, place: int, file_format: str = "parquet", partition_by: Sequence[str] = ()) -> Json:
    """What becomes of a query's rows."""
    if action not in ACTIONS:
        raise ValueError(f"action is {action!r}, but must be one of {', '.join(ACTIONS)}")
    if action != "write":
        return {"collects": action == "collect"}
    return {"write": {"target": f"output{place + 1}", "format": file_format, "partition_by": list(partition_by)}}


def plan_frames(frames: Sequence[Any], action: str, file_format: str, partition_by: Sequence[str]) -> Json:
    """The plan file of DataFrames that a job acts on in turn."""
    spark, queries = frames[0].sparkSession, []
    with whole_plans(spark):
        for place, frame in enumerate(frames):
            if frame.isStreaming:
                raise ValueError("a streaming DataFrame has no run to forecast: give the batch query of one trigger")
            if absent := {name.lower() for name in partition_by} - {name.lower() for name in frame.columns}:
                raise ValueError(f"partition_by names {min(absent)}, but the columns are {', '.join(frame.columns)}")
            last = ending(action, place, file_format, partition_by)
            queries.append({"description": f"DataFrame {place + 1}", "explain": explained(frame), **last})
    return plan_file(spark, session_settings(spark), queries)


def plan_file(spark: Any, settings: dict[str, str], queries: list[Json]) -> Json:
    found = (match for query in queries for match in CATALOG_TABLE.finditer(query["explain"]))
    tables = sorted({"".join(match.groups("")) for match in found})
    splits = re.search(r"splits=(\d+)", explained(spark.range(1)))
    return {
        "format_version": FORMAT_VERSION,
        "name": settings.get("spark.app.name", "query"),
        "spark_version": spark.version,
        "parallelism": int(splits[1]) if splits else 1,
        "executors": executors(spark),
        "settings": settings,
        "queries": queries,
        "locations": {name.replace("`", ""): path for name in tables if (path := location(spark, name))},
        "profile": {"format_version": PROFILE_VERSION, "tables": list(analyzed(spark, tables))},
    }


def analyzed(spark: Any, tables: list[str]) -> Iterator[Json]:
    """The profiles of those tables whose rows the catalog has counted."""
    for name in tables:
        # A catalog may refuse to describe a table that it lets a query read.
        with contextlib.suppress(PySparkException):
            yield from filter(None, [describe(spark, name.replace("`", ""), name)])


def executors(spark: Any) -> int | None:
    """None in local mode, before any has come, and under Spark Connect."""
    if "connect" in type(spark).__module__:
        return None
    return int(spark.sparkContext._jsc.sc().getExecutorMemoryStatus().size()) - 1 or None


def location(spark: Any, table: str) -> str | None:
    with contextlib.suppress(PySparkException):
        rows = spark.sql(f"DESCRIBE TABLE EXTENDED {table}").collect()
        # A column may be named so too, but the table's own row comes last.
        return next((str(row[1]) for row in reversed(rows) if row[0] == "Location" and "/" in row[1]), None)
    return None
