"""The job that `--engine spark` submits."""

from __future__ import annotations

import contextlib
import json
from typing import Any

from pyspark.sql import SparkSession

from ._catalog import describe_tables
from ._conceal import disclosed
from ._files import hadoop
from ._open import open_table
from ._outputs import read_by, refuse
from ._profile import profile_tables
from ._sample import sample_tables
from ._statements import plan_script
from ._table import Json, Table, Warn

# Tells the job's answer from the rest of what spark-submit prints.
MARK = "FORESHOCK-ANSWER "


def fits(table: Table, condition: Json) -> bool:
    with contextlib.suppress(LookupError):
        table.condition(condition)
        return True
    return False


def apply_slice(tables: list[Table], rows: Json, warn: Warn) -> None:
    if not any(fits(table, rows["condition"]) for table in tables):
        tables[0].condition(rows["condition"])
    for table in tables:
        if not fits(table, rows["condition"]):
            warn(f"{table.name} lacks the columns of --where, and was read whole")
            continue
        table.frame, table.slice = table.frame.where(table.condition(rows["condition"])), rows["text"]
        if not table.frame.take(1):
            raise ValueError(f"no row of {table.name} meets --where {rows['text']}: check its values")


def from_catalog(spark: Any, request: Json) -> Json:
    sources = {spec["name"]: spec["source"] for spec in request["tables"]}
    result = describe_tables(spark, sources.items())
    for name in sorted(sources.keys() - {table["name"] for table in result["tables"]}):
        raise ValueError(
            f"the catalog has no count of {name}'s rows. Run ANALYZE TABLE {sources[name]} COMPUTE STATISTICS FOR ALL "
            "COLUMNS, or give the table's folder without --engine spark"
        )
    return disclosed(result, values=request["values"], no_values=request["no_values"])


def work(spark: Any, request: Json, warn: Warn) -> Json:
    if "metadata" in request:
        return from_catalog(spark, request)
    tables = [open_table(spark, spec) for spec in request["tables"]]
    if request["result"] and hadoop(spark, request["result"]):
        refuse(request["result"], read_by(table.source for table in tables))
    if "plan" in request:
        for table in tables:
            table.source.createOrReplaceTempView(table.name)
        return plan_script(spark, request["plan"])
    if request["slice"]:
        apply_slice(tables, request["slice"], warn)
    by_name = {table.name: table for table in tables}

    def is_key(name: str, columns: list[str]) -> bool:
        with contextlib.suppress(LookupError):
            return bool(by_name[name].key(columns))
        return False

    # A plan may name columns that the table no longer has.
    joins = [sides for sides in request["logged_joins"] if all(is_key(*side) for side in sides)]
    groups = [key for key in request["logged_keys"] if is_key(*key)]
    if sample := request["sample"]:
        links = {"joins": sample["joins"] + joins, "chosen": sample["keys"], "groups": groups}
        return sample_tables(tables, sample["rows"], sample["output"], sample["seed"], links, warn)
    for table, spec in zip(tables, request["tables"]):
        table.read_columns = spec["columns"]
        table.keys = [columns for name, columns in groups if name == table.name]
        table.filters = [scan for scan in spec["filters"] if fits(table, scan["condition"])]
    return disclosed(profile_tables(tables, joins, warn), values=request["values"], no_values=request["no_values"])


def run(request: Json) -> None:
    spark = SparkSession.builder.appName("foreshock").getOrCreate()
    warnings: list[str] = []
    try:
        result = work(spark, request, warnings.append)
        if place := request["result"] and hadoop(spark, request["result"]):
            stream = place[0].getFileSystem(place[1]).create(place[0], True)
            stream.write(bytearray(json.dumps(result, indent=2).encode()))
            stream.close()
    except Exception as error:
        cause = getattr(error, "java_exception", None)
        while cause is not None and cause.getCause() is not None:
            cause = cause.getCause()
        print("\n" + MARK + json.dumps({"error": str(error) if cause is None else cause.toString()}), flush=True)
        raise
    print("\n" + MARK + json.dumps({"result": result, "warnings": warnings}), flush=True)
