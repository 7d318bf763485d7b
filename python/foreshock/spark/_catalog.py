"""A profile from what `ANALYZE TABLE` left in a catalog. It only asks in SQL, so it works under Spark Connect."""

from __future__ import annotations

import contextlib
import re
from collections import Counter
from collections.abc import Iterable
from datetime import date, datetime, timezone
from typing import Any

from pyspark.errors import AnalysisException

from ._files import CODECS, format_of, suffixes
from ._profile import FORMAT_VERSION, shown
from ._table import INTEGERS, ORDERED, SCALARS, TIMESTAMPS, Field, Json

EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
FIXED_WIDTHS = {"boolean": 1, "byte": 1, "short": 2, "integer": 4, "float": 4, "date": 4}
NAME_PART = re.compile(r"`((?:[^`]|``)+)`|([^.`]+)")


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def parts_of(name: str) -> list[str]:
    return [inside.replace("``", "`") or bare for inside, bare in NAME_PART.findall(name)]


def details(spark: Any, table: str) -> tuple[dict[str, str], list[str]]:
    """What `DESCRIBE` says of a table as a whole, and its partition columns."""
    section, found, partitions = "", {}, []
    for key, value, *_ in spark.sql(f"describe table extended {table}").collect():
        if key.startswith("# ") and key != "# col_name":
            section = key
        elif section == "# Partition Information" and key and key != "# col_name":
            partitions.append(key)
        elif section == "# Detailed Table Information":
            found[key] = value
    return found, partitions


def number(field: Field, text: str) -> float:
    """A least or greatest value, on the scale of a profile's quantiles."""
    if field.kind == "date":
        return (date.fromisoformat(text) - EPOCH.date()).days
    if field.kind in TIMESTAMPS:
        moment = datetime.strptime(text if field.kind == "timestamp" else f"{text} +0000", "%Y-%m-%d %H:%M:%S.%f %z")
        return (moment - EPOCH).total_seconds() * 1e6
    return float(text)


def quantiles(field: Field, stats: dict[str, str]) -> list[float]:
    """The ends of a histogram's bins, which hold equally many rows, or else just the range."""
    bins = [re.findall(r"bound: ([^,]+)", text) for key, text in stats.items() if key.startswith("bin_")]
    # A year past 9999 has no range.
    with contextlib.suppress(KeyError, ValueError):
        least, most = number(field, stats["min"]), number(field, stats["max"])
        if abs(least) + abs(most) < float("inf"):
            return [least, *(min(max(float(start), least), most) for start, _ in bins[1:]), most]
    return []


def hot_values(field: Field, ends: list[float], values: int) -> list[Json]:
    """A value at which several bins end fills about as many."""

    def text(value: float) -> str:
        if field.kind in (*INTEGERS, *TIMESTAMPS, "date"):
            return str(round(value))
        return f"{value:.{field.type.scale}f}" if field.kind == "decimal" else str(value)

    repeated = [(value, count) for value, count in Counter(ends).most_common() if count > 1]
    return [{"value": shown(field, text(value)), "count": values * count // len(ends)} for value, count in repeated]


def column(spark: Any, table: str, field: Field, rows: int) -> Json:
    listed = spark.sql(f"describe table extended {table} {quoted(field.name)}").collect()
    stats = {key: value for key, value in listed if value not in (None, "NULL")}
    nulls = min(int(stats.get("num_nulls", 0)), rows)
    distinct = min(int(stats["distinct_count"]), rows - nulls) if "distinct_count" in stats else None
    ends = quantiles(field, stats) if field.kind in ORDERED else []
    is_fixed = field.kind in (*ORDERED, "boolean")
    width = FIXED_WIDTHS.get(field.kind, 8) if is_fixed else int(stats.get("avg_col_len", 0)) or None
    # For each figure that applies: whether it is known, and whether exactly.
    known = {"nulls": ("num_nulls" in stats, True), "width": (width is not None, is_fixed)}
    if field.kind in SCALARS:
        known |= {"distinct": (distinct is not None, False), "top": (len(ends) > 2, False)}
    if field.kind in ORDERED:
        known |= {"range": (bool(ends), True), "quantiles": (bool(ends), False)}
    if field.kind == "string":
        known["casts"] = (False, False)
    return {
        "name": field.name,
        "data_type": field.type.simpleString(),
        "nulls": nulls,
        "distinct": distinct,
        "top": hot_values(field, ends, rows - nulls) if len(ends) > 2 else [],
        "quantiles": ends,
        "mean_width": width,
        "max_width": width if is_fixed else int(stats.get("max_col_len", 0)) or None,
        "casts": [],
        "unknown": [figure for figure, (is_known, _) in known.items() if not is_known],
        "estimated": [figure for figure, (is_known, is_exact) in known.items() if is_known and not is_exact],
    }


def describe(spark: Any, name: str, source: str) -> Json | None:
    """None if the catalog has no count of the table's rows."""
    table = ".".join(map(quoted, parts_of(source)))
    found, partitions = details(spark, table)
    counted = re.fullmatch(r"(\d+) bytes, (\d+) rows", found.get("Statistics", ""))
    if counted is None:
        return None
    size, rows = map(int, counted.groups())
    frame, provider = spark.table(table), found.get("Provider", "table").lower()
    paths = frame.inputFiles()
    stored_as = provider if provider != "hive" else next(filter(None, map(format_of, paths)), provider)
    count = spark.table(f"{table}.data_files").count() if provider == "iceberg" else len(paths)
    codec = next((CODECS[suffix] for path in paths[:1] for suffix in suffixes(path) if suffix in CODECS), None)
    splittable = stored_as not in ("csv", "json") or codec in (None, "bzip2")
    files = {"count": count, "bytes": size, "rows": rows, "splittable": splittable, "codec": codec}
    fields = [Field(own.name, own.name, own.dataType, own.name) for own in frame.schema.fields]
    profile = {
        "name": name,
        "format": stored_as,
        "rows": rows,
        "bytes": size,
        "files": [files] if count else [],
        "columns": [column(spark, table, own, rows) | {"is_partition": own.name in partitions} for own in fields],
        "keys": [],
        # Whoever wrote to the table since it was analysed may not have told the catalog.
        "metadata": {"source": "catalog", "has_exact_rows": False},
    }
    if partitions:
        with contextlib.suppress(AnalysisException):
            profile["partitions"] = len(spark.sql(f"show partitions {table}").collect())
    if "Num Buckets" in found:
        columns = [part.replace("``", "`") for part in re.findall(r"`((?:[^`]|``)+)`", found["Bucket Columns"])]
        profile["buckets"] = {"count": int(found["Num Buckets"]), "columns": columns}
    return profile


def describe_tables(spark: Any, sources: Iterable[tuple[str, str]]) -> Json:
    """`sources` gives each table's name in the profile and in the catalog. Those without statistics are left out."""
    tables = [table for name, source in sources if (table := describe(spark, name, source))]
    return {"format_version": FORMAT_VERSION, "tables": tables}
