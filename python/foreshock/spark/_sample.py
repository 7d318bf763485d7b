"""Small tables that behave like the large ones.

An ordinary key has one rank in every table, and its rows are kept or dropped together. Hot and null keys are thinned
row by row, so that they keep their shares. To those come rare rows, and the rows that others refer to.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from pyspark.errors import PySparkException
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from . import _casts, _files, _layout
from ._measure import LEAST_HASH
from ._open import files_at
from ._outputs import read_by, refuse
from ._profile import Key, Profiled, add_overlaps, names_one_key, profile_table
from ._table import Json, Table, Warn

LARGEST_LOOKUP = 10_000
# No group may take more than one part in this many of the sample.
FEWEST_GROUPS = 10
# A value above 0.1% of the rows is hot if it also has this many times the mean rows.
HOT_FACTOR = 10
# A kind of row is left to chance if a fair draw should hold this many.
COMMON = 20
ROWS_PER_FILE = 1_000_000


@dataclass
class Source:
    profiled: Profiled
    key: list[str] | None = None
    is_whole: bool = False
    # Each key of this table that another's rows refer to, and that table with its own side of the join.
    children: list[tuple[list[str], Key]] = field(default_factory=list)

    @property
    def rows(self) -> int:
        return int(self.profiled.json["rows"])

    def group_size(self, key: Sequence[str]) -> float:
        one = self.profiled.measures[",".join(key)]
        return one.values / max(one.distinct, 1)

    def is_unique(self, key: Sequence[str]) -> bool:
        return self.group_size(key) <= 1.02


def rank(columns: Sequence[Column], seed: int) -> Column:
    """The same for a key whatever types the tables give it; null if any part is."""
    is_null = F.greatest(F.lit(False), *(column.isNull() for column in columns))
    return F.when(~is_null, F.xxhash64(F.lit(seed), *(column.cast("string") for column in columns)))


def is_named_as_key(column: str) -> bool:
    return column.lower().endswith(("_id", "key", "uuid", "_sk")) or column.endswith(("Id", "ID"))


def assumed_joins(sources: dict[str, Source]) -> Iterator[list[Key]]:
    for name, source in sources.items():
        for column in source.profiled.json["columns"]:
            for overlap in column["overlaps"]:
                table, other = overlap["table"], overlap["column"]
                is_alike = names_one_key((name, column["name"]), (table, other)) and overlap["share"] >= 0.5
                if is_alike and (sources[table].is_unique([other]) or is_named_as_key(other)):
                    yield [(name, [column["name"]]), (table, [other])]
            # Whatever its name, a key that repeats refers to the smallest unique column that holds all its values.
            own = column["name"]
            others = [(one["table"], one["column"], one["share"]) for one in column["overlaps"]]
            is_named = any(names_one_key((name, own), (table, other)) for table, other, _ in others)
            holders = [(table, [other]) for table, other, share in others if share >= 0.99]
            holders = [(table, key) for table, key in holders if sources[table].is_unique(key)]
            if holders and not is_named and is_named_as_key(own) and not source.is_unique([own]):
                yield [(name, [own]), min(holders, key=lambda holder: sources[holder[0]].rows)]


def choose_key(name: str, sources: dict[str, Source], links: Json, largest_group: float) -> list[str] | None:
    """A key that the user chose, or is joined, or is grouped by. Among equals, the one with the smallest groups."""
    source = sources[name]
    joined = [
        key for sides in links["joins"] if not any(sources[table].is_whole for table, _ in sides) for key in sides
    ]
    repeating = [(table, key) for table, key in joined if not sources[table].is_unique(key)]
    grouped = [(table, key) for table, key in links["groups"] if not sources[table].is_unique(key)]
    for keys in (links["chosen"], joined if source.children else [], repeating, joined, grouped):
        fitting = [key for table, key in keys if table == name and source.group_size(key) * 2 <= largest_group]
        if fitting:
            return list(min(fitting, key=source.group_size))
    return None


def is_drawn(source: Source, rate: float, largest_group: float, seed: int) -> Column:
    singly = F.col("draw") < rate
    if source.key is None:
        return singly
    table, one = source.profiled.table, source.profiled.measures[",".join(source.key)]
    ranked = rank([part.column for part in table.key(source.key)], seed)
    is_within = ranked < LEAST_HASH + int(rate * 2**64)
    hot = [hashed for hashed, count in one.counts.items() if count >= HOT_FACTOR * source.group_size(source.key)]
    groups = table.frame.where(is_within).groupBy(one.hash).count()
    hot += [hashed for hashed, _ in groups.where(F.col("count") > largest_group).take(10_000)]
    return F.when(ranked.isNull() | one.hash.isin(hot), singly).otherwise(is_within)


def rare_kinds(source: Source, rate: float) -> Iterator[Column]:
    for column in source.profiled.json["columns"]:
        one = source.profiled.measures[column["name"]]
        own = one.fields[0]
        if 0 < column["nulls"] * rate < COMMON:
            yield own.column.isNull()
        if column["quantiles"]:
            yield from (one.number == column["quantiles"][end] for end in (0, -1))
        if column["max_width"] and column["max_width"] > column["mean_width"]:
            yield _layout.width(own) == column["max_width"]
        rare = [bit for bit, failures in enumerate(column["casts"]) if 0 < failures["count"] * rate < COMMON]
        examples = {example for bit in rare for example in column["casts"][bit]["examples"]}
        yield from (own.column == example for example in sorted(examples) if not example.endswith("…"))
        if any(example.endswith("…") for example in examples):
            yield from (_casts.accepted(own).bitwiseAND(1 << bit) == 0 for bit in rare)


def draw(source: Source, written: dict[str, Table], rate: float, largest_group: float, seed: int) -> DataFrame:
    """The rows to write, with `is_rare` for those that only their kind brought."""
    table = source.profiled.table
    if source.is_whole:
        return table.frame.withColumn("is_rare", F.lit(False))
    frame = table.frame.withColumn("draw", F.rand(seed)).withColumn("row", F.monotonically_increasing_id())
    is_kept = is_drawn(source, rate, largest_group, seed)
    kinds = [F.when(is_kind, F.lit(place).cast("long")) for place, is_kind in enumerate(rare_kinds(source, rate))]
    rare_count = len(kinds)
    for place, (key, (child, its_key)) in enumerate(source.children):
        if child not in written:
            continue
        wanted, own = F.col(f"wanted{place}"), rank([part.column for part in table.key(key)], seed)
        theirs = rank([part.column for part in written[child].key(its_key)], seed).alias(f"wanted{place}")
        frame = frame.join(F.broadcast(written[child].frame.select(theirs).distinct()), own == wanted, "left")
        # One row is enough for a match, however many the key has.
        kinds.append(wanted)
    tags = F.when(is_kept, F.array(F.lit(-1).cast("long"))).otherwise(F.array(F.lit(None).cast("long"), *kinds))
    may_be_needed = F.coalesce(F.when(is_kept, 0), *kinds, F.lit(None)).isNotNull()
    tagged = frame.where(may_be_needed).withColumn("kind", F.explode(tags)).where(F.col("kind").isNotNull())
    one_of_each = tagged.withColumn("own", F.when(F.col("kind") == -1, F.col("row"))).dropDuplicates(["kind", "own"])
    return one_of_each.dropDuplicates(["row"]).withColumn("is_rare", F.col("kind").between(0, rare_count - 1))


def write(source: Source, rows: DataFrame, files: int, folder: str) -> Table:
    table, json = source.profiled.table, source.profiled.json
    roots = [own for own in table.fields if own.name == own.root]
    partitions = [column["name"] for column in json["columns"] if column["is_partition"]]
    stored_as = json["format"] if json["format"] in ("orc", "csv", "json") else "parquet"
    options = {}
    if stored_as == "csv":
        options = {"header": "true", **table.options}
        options |= {"ignoreLeadingWhiteSpace": "false", "ignoreTrailingWhiteSpace": "false"}
    named = rows.select(*(own.column.alias(own.name) for own in roots))
    named.coalesce(files).write.format(stored_as).options(**options).partitionBy(*partitions).save(folder)
    return Table(
        table.name, rows.sparkSession.read.format(stored_as).options(**options).schema(named.schema).load(folder)
    )


def survey(tables: Sequence[Table], links: Json, warn: Warn) -> tuple[dict[str, Source], Json, bool]:
    """The tables' profiles, the links under the tables' own spellings, and whether any were assumed."""
    by_name = {table.name: table for table in tables}

    def spelt(key: Key) -> Key:
        columns = [part.name for part in by_name[key[0]].key(key[1])]
        if columns not in by_name[key[0]].keys:
            by_name[key[0]].keys.append(columns)
        return key[0], columns

    joins = [[*map(spelt, sides)] for sides in links["joins"]]
    chosen, groups = ([*map(spelt, links.get(kind, []))] for kind in ("chosen", "groups"))
    sources = {table.name: Source(profile_table(table, lambda _: None)) for table in tables}
    add_overlaps([source.profiled for source in sources.values()], joins)
    had_joins, had_keys = bool(joins), bool(joins or chosen or groups)
    joins = joins or [*assumed_joins(sources)]
    for name, source in sources.items() if not had_keys else []:
        groups += [
            (name, [key]) for key, one in source.profiled.measures.items() if one.distinct and is_named_as_key(key)
        ]
    return sources, {"joins": joins, "chosen": chosen, "groups": groups}, not had_keys or bool(joins and not had_joins)


def close_to_others(spark: Any, output: str) -> None:
    """Spark does not show who may read a source, so only the owner may read its sample."""
    if place := _files.hadoop(spark, output):
        path, conf = place
        rights = spark._jvm.org.apache.hadoop.fs.permission.FsPermission("700")
        path.getFileSystem(conf).mkdirs(path)
        path.getFileSystem(conf).setPermission(path, rights)


def sample_tables(tables: Sequence[Table], rows: int, output: str, seed: int, links: Json, warn: Warn) -> Json:
    if rows < 1 or not tables:
        raise ValueError("give at least one table and one row")
    spark, output = tables[0].frame.sparkSession, output.rstrip("/")
    # Spark takes a bare path to be on the cluster's own file system.
    place = _files.hadoop(spark, output)
    whole = place[0].getFileSystem(place[1]).makeQualified(place[0]).toString() if place else output
    refuse(whole, read_by(table.source for table in tables))
    if files_at(spark, output):
        raise ValueError(f"{output} has files in it, and a sample never writes over any: give a new or empty folder")
    sources, links, are_assumed = survey(tables, links, warn)
    most_rows = max(source.rows for source in sources.values())
    rate, largest_group = rows / max(most_rows, 1), max(rows / FEWEST_GROUPS, 2)
    described = []
    for sides in links["joins"]:
        parent, child = sorted(sides, key=lambda k: (not sources[k[0]].is_unique(k[1]), sources[k[0]].rows, k[0]))
        if parent[0] != child[0] and (parent[1], child) not in sources[parent[0]].children:
            sources[parent[0]].children.append((parent[1], child))
            described.append(" = ".join(f"{table}.{','.join(key)}" for table, key in (child, parent)))
    for name, source in sources.items():
        parents = [other.rows for other in sources.values() if any(child[0] == name for _, child in other.children)]
        source.is_whole = rate >= 1 or max([source.rows, *parents]) <= min(LARGEST_LOOKUP, most_rows - 1)
    for name, source in sources.items():
        source.key = None if source.is_whole else choose_key(name, sources, links, largest_group)
        for key in (
            key for table, key in links["chosen"] if table == name and source.key != key and not source.is_whole
        ):
            warn(f"{name}.{','.join(key)} has too many rows for each value to keep its groups whole in {rows} rows")
    close_to_others(spark, output)
    written: dict[str, Table] = {}
    results = {}
    try:
        while left := [name for name in sources if name not in written]:
            # Each table after those that refer to it, as far as cycles allow.
            name = next(
                (name for name in left if all(child[0] in written for _, child in sources[name].children)), left[0]
            )
            source = sources[name]
            results[name] = {"name": name, "source_rows": source.rows, "key": source.key or []}
            drawn = draw(source, written, rate, largest_group, seed)
            # Serverless compute has no checkpoints, and draws the rows a second time to write them.
            with contextlib.suppress(NotImplementedError, PySparkException):
                drawn = drawn.localCheckpoint()
            count, rare = drawn.agg(F.count("*"), F.count(F.when(F.col("is_rare"), 1))).first()
            results[name] |= {"rows": count, "rare_rows": rare}
            written[name] = write(source, drawn, 1 + count // ROWS_PER_FILE, f"{output}/{name}")
    except BaseException:
        for path, conf in filter(None, (_files.hadoop(spark, f"{output}/{name}") for name in written)):
            path.getFileSystem(conf).delete(path, True)
        raise
    return {"tables": [results[name] for name in sources], "joins": described, "keys_are_assumed": are_assumed}
