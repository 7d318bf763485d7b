"""Profile and sample tables with Spark itself, from a notebook or a job.

    from foreshock.spark import profile
    profile({"events": spark.table("shop.events")}, output="prod.json")

Only DataFrame expressions run on the executors, so they need no Python. This package imports nothing else of
Foreshock's, because `--engine spark` ships it to the driver by itself.
"""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession

from ._catalog import describe_tables
from ._conceal import disclosed
from ._outputs import read_by, refuse
from ._plan import location
from ._profile import profile_tables
from ._sample import sample_tables
from ._table import Json, Table

__all__ = ["metadata", "profile", "sample"]


def profile(
    tables: Mapping[str, DataFrame],
    *,
    output: str | os.PathLike[str] | None = None,
    keys: Mapping[str, Sequence[Sequence[str]]] | None = None,
    values: bool = False,
    no_values: bool = False,
) -> Json:
    """The profile of the named DataFrames, also written to the driver's file `output` if that is given.

    `keys` lists each table's composite keys. `values` keeps frequent and malformed values as they are, and `no_values`
    leaves out even their hashes and patterns.
    """
    if output is not None:
        refuse(output, read_by(tables.values()))
    opened = [Table(name, frame, keys=(keys or {}).get(name, [])) for name, frame in tables.items()]
    result = profile_tables(opened, [], warnings.warn)
    return _stored(disclosed(result, values=values, no_values=no_values), output)


def metadata(
    spark: SparkSession,
    tables: Sequence[str],
    *,
    output: str | os.PathLike[str] | None = None,
    values: bool = False,
    no_values: bool = False,
) -> Json:
    """As `profile`, but from the statistics that `ANALYZE TABLE` left in the catalog. No row is read.

    A table whose rows the catalog has not counted is left out, with a warning.
    """
    if output is not None:
        refuse(output, filter(None, (location(spark, name) for name in tables)))
    result = describe_tables(spark, [(name.replace("`", ""), name) for name in tables])
    for name in sorted({name.replace("`", "") for name in tables} - {table["name"] for table in result["tables"]}):
        warnings.warn(f"{name} was left out, since ANALYZE TABLE has not counted its rows", stacklevel=2)
    return _stored(disclosed(result, values=values, no_values=no_values), output)


def _stored(result: Json, output: str | os.PathLike[str] | None) -> Json:
    if output is not None:
        Path(output).write_text(json.dumps(result, indent=2) + "\n", encoding="utf-8")
    return result


def sample(
    tables: Mapping[str, DataFrame],
    *,
    rows: int,
    output: str,
    joins: Sequence[str] = (),
    keys: Sequence[str] = (),
    seed: int = 0,
) -> Json:
    """Write about `rows` rows of the largest table, and what goes with them of the others, to `output`/NAME.

    Write a join as "events.user_id=users.id", and a key whose groups are to stay whole as "events.session".
    """

    def key(text: str) -> tuple[str, list[str]]:
        names = [name for name in tables if text.strip().startswith(f"{name}.")]
        if not names:
            raise ValueError(f"{text} names none of the tables: write TABLE.COLUMN")
        name = max(names, key=len)
        return name, [column.strip() for column in text.strip()[len(name) + 1 :].split(",")]

    links = {"joins": [[key(side) for side in join.split("=", 1)] for join in joins], "chosen": [*map(key, keys)]}
    opened = [Table(name, frame) for name, frame in tables.items()]
    return sample_tables(opened, rows, output, seed, links, warnings.warn)
