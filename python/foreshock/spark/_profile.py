"""Measures to the profile that `foreshock profile` writes."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from . import _casts, _files, _layout
from ._measure import HOT_SHARE, LONGEST_TEXT, Measure, measure
from ._table import INTEGERS, TIMESTAMPS, Field, Json, Table, Warn

FORMAT_VERSION = 1
# More columns at once would pass the limits of Spark's generated code.
COLUMNS_AT_ONCE = 16
# The first rows, which show how values repeat and compress, and the most of each value that is fetched.
FIRST_ROWS, FIRST_BYTES = 4096, 1024

# A key, as its table's name and its columns.
Key = tuple[str, list[str]]


@dataclass
class Profiled:
    table: Table
    json: Json
    # By column name; a composite key's names are joined by commas.
    measures: dict[str, Measure]


def shortened(text: str) -> str:
    data = text.encode(errors="replace")
    return text if len(data) <= LONGEST_TEXT else data[:LONGEST_TEXT].decode(errors="ignore") + "…"


def shown(field: Field, text: str) -> Any:
    """A value as a profile holds it."""
    if field.kind in ("date", *TIMESTAMPS):
        try:
            moment = datetime(1970, 1, 1) + timedelta(**{"days" if field.kind == "date" else "microseconds": int(text)})
        except OverflowError:
            return int(text)
        whole = moment.isoformat(" ", "microseconds").rstrip("0").rstrip(".")
        return moment.date().isoformat() if field.kind == "date" else whole
    if field.kind in ("float", "double") and math.isfinite(float(text)):
        return float(text)
    return int(text) if field.kind in INTEGERS else text == "true" if field.kind == "boolean" else shortened(text)


def top(one: Measure, rows: int) -> list[Json]:
    def value(texts: Sequence[str | None]) -> Any:
        parts = ["null" if text is None else shown(field, text) for field, text in zip(one.fields, texts)]
        words = (str(part).lower() if isinstance(part, bool) else str(part) for part in parts)
        return parts[0] if len(parts) == 1 else f"({', '.join(words)})"

    hot = sorted((-count, hashed) for hashed, count in one.counts.items() if count > rows * HOT_SHARE)
    return [{"value": value(one.candidates[hashed]), "count": -count} for count, hashed in hot]


def clustering(one: Measure, shares: Sequence[tuple[int, float]]) -> float | None:
    """1 less the files that values spread to, over those that chance would spread them to."""
    if not one.kept or sum(count for count, _ in shares) < 2:
        return None
    sizes = Counter(rows for rows, _ in one.kept.values())
    reached = {rows: sum(count * (1 - (1 - share) ** rows) for count, share in shares) for rows in sizes}
    actual = sum(files - 1 for _, files in one.kept.values())
    by_chance = sum(values * (reached[rows] - 1) for rows, values in sizes.items())
    return round(max(0.0, 1 - actual / by_chance), 4) if actual else 1.0


def cast_failures(frame: DataFrame, one: Measure) -> list[Json]:
    """Where most values fail a cast, they are the column's ordinary contents, and none is shown."""
    field = one.fields[0]
    rare = [bit for bit, target in enumerate(_casts.TARGETS) if 0 < one.sums[target] * 2 < one.values]
    kinds = []
    if rare:
        mask = sum(1 << bit for bit in rare)
        texts = frame.select(_casts.accepted(field).alias("passed"), F.substring(field.column, 1, 201).alias("text"))
        failing = texts.where(F.col("passed").bitwiseAND(mask) != mask)
        kinds = sorted(failing.groupBy("passed").agg(F.min("text"), F.max("text")).collect())
    failures = []
    for bit, target in enumerate(_casts.TARGETS):
        texts = [text for passed, *ends in kinds if bit in rare and not passed >> bit & 1 for text in ends]
        examples = [*dict.fromkeys(map(shortened, texts))][:3]
        failures.append({"to": target, "count": one.sums[target], "examples": examples})
    return failures


def describe(frame: DataFrame, one: Measure, first: Sequence[Any], files: _files.Files) -> Json:
    field, sums = one.fields[0], one.sums

    def mean(total: float | None) -> float | None:
        return None if total is None else round(total / one.values, 4)

    is_partition = field.name.lower() in files.partitions
    column = {
        "name": field.name,
        "data_type": field.type.simpleString(),
        "is_partition": is_partition,
        "nulls": files.rows - one.values,
        "distinct": one.distinct if one.is_scalar else None,
        "top": top(one, files.rows),
        "quantiles": one.quantiles,
        "mean_width": mean(sums["width"]),
        "max_width": sums["widest"],
        "stored_bytes": None if is_partition else files.stored.get(field.name.lower()),
        "clustering": clustering(one, files.shares),
        "casts": cast_failures(frame, one) if field.kind == "string" and one.values else [],
        "overlaps": [],
    }
    if sums.get("length") is not None:
        column["lengths"] = {"mean": mean(sums["length"]), "max": sums["longest"]}
    if values := [value for value in first if value is not None]:
        packed = _layout.lz4_width(field, values)
        column["lz4_width"] = round(packed * (column["mean_width"] / FIRST_BYTES if cut_short(values) else 1), 4)
        column["repeats"] = round(sum(a == b for a, b in zip(values, values[1:])) / len(values), 4)
    return column


def cut_short(values: Sequence[Any]) -> bool:
    """Whether most of these values were fetched only in part."""
    return 2 * sum(isinstance(v, (str, bytes, bytearray)) and len(v) == FIRST_BYTES for v in values) > len(values)


def first_rows(frame: DataFrame, measures: Sequence[Measure]) -> list[Sequence[Any]]:
    def fetched(one: Measure) -> Any:
        field = one.fields[0]
        if field.kind in ("string", "binary"):
            return F.substring(field.column, 1, FIRST_BYTES)
        return field.value if one.is_scalar else F.lit(None)

    rows = frame.select(*(fetched(one).alias(f"v{place}") for place, one in enumerate(measures))).take(FIRST_ROWS)
    return [[row[place] for row in rows] for place in range(len(measures))]


def view(frame: DataFrame, files: _files.Files, measures: Sequence[Measure]) -> Json:
    """The columns and keys of some rows of a table."""
    columns, keys = [], []
    for start in range(0, len(measures), COLUMNS_AT_ONCE):
        group = measures[start : start + COLUMNS_AT_ONCE]
        measure(frame, files.rows, group)
        for one, first in zip(group, first_rows(frame, group)):
            if len(one.fields) == 1:
                columns.append(describe(frame, one, first, files))
            else:
                names = [field.name for field in one.fields]
                keys.append({"columns": names, "distinct": one.distinct, "top": top(one, files.rows)})
    return {"rows": files.rows, "columns": columns, "keys": keys}


def profile_table(table: Table, warn: Warn) -> Profiled:
    files = _files.survey(table.frame, table.format)
    if not table.has_files:
        warn(f"Spark names no files for {table.name}, so its profile has its rows and columns, but no size or layout")
    read = table.read_columns and {name.lower() for name in table.read_columns} | files.partitions
    fields = [field for field in table.fields if not read or field.root.lower() in read]
    subjects = [[field] for field in fields] + [table.key(key) for key in table.keys if len(key) > 1]
    measures = [Measure(subject) for subject in subjects]
    unmeasured = [field for field in table.fields if field.name == field.root and field not in fields]
    json = {
        "name": table.name,
        "format": files.format or "table",
        "bytes": sum(group["bytes"] for group in files.groups),
        "files": files.groups,
        "unmeasured": [field.name for field in unmeasured],
        "unmeasured_types": [field.type.simpleString() for field in unmeasured],
        "slice": table.slice,
        **view(table.frame, files, measures),
        "filtered": [],
    }
    for scan in table.filters:
        frame = table.frame.where(table.condition(scan["condition"]))
        behind = _files.survey(frame, table.format)
        behind.stored.clear()
        json["filtered"].append({"conditions": scan["texts"], **view(frame, behind, [*map(Measure, subjects)])})
    return Profiled(table, json, {",".join(field.name for field in one.fields): one for one in measures})


def share_within(ours: Measure, theirs: Measure) -> float | None:
    comparable = [hashed for hashed in ours.kept if hashed <= theirs.kept_bound]
    is_enough = len(comparable) >= 16 or 0 < len(comparable) == len(ours.kept)
    return sum(hashed in theirs.kept for hashed in comparable) / len(comparable) if is_enough else None


def names_one_key(*ends: tuple[str, str]) -> bool:
    """Whether two tables' columns are named as the ends of a join are: user_id twice, or user_id and users.id."""

    (a, table), (b, _) = sorted(
        ((column.lower(), name.lower()) for name, column in ends), key=lambda end: end[0] != "id"
    )
    if a != "id":
        return a == b
    thing = b[:-2].rstrip("_").rstrip("y") if b.endswith("id") else ""
    return len(thing) > 2 and table.replace(".", "_").split("_")[-1].startswith(thing)


def add_overlaps(profiles: Sequence[Profiled], joins: Sequence[Sequence[Key]]) -> None:
    """Between columns that are joined, are named alike, or look like a key and its reference."""
    joined = {frozenset({(a, x.lower()), (b, y.lower())}) for (a, xs), (b, ys) in joins for x, y in zip(xs, ys)}

    def keys(profiled: Profiled) -> list[tuple[Json, Measure, bool]]:
        columns = [c for c in profiled.json["columns"] if c["distinct"]]
        columns = [c for c in columns if c["data_type"] not in ("boolean", "float", "double")]
        return [(c, profiled.measures[c["name"]], c["distinct"] >= profiled.json["rows"] * 0.98) for c in columns]

    for ours, theirs in itertools.permutations(profiles, 2):
        for (column, own, is_unique), (other, their, is_other_unique) in itertools.product(keys(ours), keys(theirs)):
            kinds = {"long" if one.fields[0].kind in INTEGERS else one.fields[0].kind for one in (own, their)}
            ends = [(ours.table.name, column["name"].lower()), (theirs.table.name, other["name"].lower())]
            is_linked = names_one_key(*ends) or frozenset(ends) in joined
            may_refer = (is_unique or is_other_unique) and min(own.distinct, their.distinct) >= 100
            share = share_within(own, their) if len(kinds) == 1 and (is_linked or may_refer) else None
            if share is not None and (is_linked or min(share, share_within(their, own) or 0) >= 0.3):
                column["overlaps"].append({"table": ends[1][0], "column": other["name"], "share": round(share, 4)})


def profile_tables(tables: Sequence[Table], joins: Sequence[Sequence[Key]], warn: Warn) -> Json:
    profiles = [profile_table(table, warn) for table in tables]
    add_overlaps(profiles, joins)
    return {"format_version": FORMAT_VERSION, "tables": [profiled.json for profiled in profiles]}
