"""From what the user typed to a DataFrame."""

from __future__ import annotations

import os
from typing import Any

from pyspark.errors import AnalysisException

from ._files import format_of
from ._sql_text import statements
from ._table import Json, Table

# What marks a folder whose files must not be read as they lie, because some of their rows are deleted.
LAKEHOUSES = {"delta": "_delta_log", "hudi": ".hoodie", "iceberg": "metadata/*.metadata.json"}


def files_at(spark: Any, path: str) -> list[str]:
    try:
        return list(spark.read.format("binaryFile").option("recursiveFileLookup", "true").load(path).inputFiles())
    except AnalysisException:
        return []


def detect(spark: Any, path: str) -> str:
    for name, mark in LAKEHOUSES.items():
        if files_at(spark, f"{path.rstrip('/')}/{mark}"):
            return name
    files = files_at(spark, path)
    if not files:
        raise ValueError(f"Spark finds no file at {path}: check the path, as the cluster sees it")
    found = next(filter(None, map(format_of, files)), None)
    if found is None:
        raise ValueError(f"the names of the files at {path} do not show their format: give --read-as")
    return found


def option(value: str) -> str:
    """`env:NAME` is the driver's environment variable, which keeps a password off the command line."""
    if not value.startswith("env:"):
        return value
    if value[4:] not in os.environ:
        raise ValueError(f"the driver has no environment variable {value[4:]}")
    return os.environ[value[4:]]


def open_table(spark: Any, spec: Json) -> Table:
    kind, source = spec["kind"], spec["source"]
    options = {key: option(value) for key, value in spec["options"].items()}
    if kind == "path":
        kind = detect(spark, source)
    reader = spark.read.options(**options)
    if kind == "table":
        frame = reader.table(source)
    elif kind == "sql":
        # Spark would run a command at once.
        if [statement.is_query for statement in statements(source)] != [True]:
            raise ValueError(f"{spec['name']} must be one query, since nothing may change a table here")
        frame = spark.sql(source)
    elif kind == "jdbc":
        named = {} if options.keys() & {"dbtable", "query"} else {"dbtable": spec["name"]}
        frame = reader.format("jdbc").options(url=source, **named).load()
    else:
        defaults = {"csv": {"header": "true"}, "parquet": {"mergeSchema": "true"}, "orc": {"mergeSchema": "true"}}
        frame = spark.read.format(kind).options(**(defaults.get(kind, {}) | options)).load(source)
    table = Table(spec["name"], frame)
    table.format = None if kind in ("table", "sql") else kind
    table.options = options
    return table
