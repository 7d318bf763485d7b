"""A DataFrame under names of our own, so that nothing that a user named is ever part of an expression's text."""

from __future__ import annotations

import contextlib
import functools
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from pyspark.errors import AnalysisException
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

Json = dict[str, Any]
Warn = Callable[[str], None]

INTEGERS = ("byte", "short", "integer", "long")
TIMESTAMPS = ("timestamp", "timestamp_ntz")
NUMBERS = (*INTEGERS, "float", "double", "decimal")
ORDERED = (*NUMBERS, *TIMESTAMPS, "date")
SCALARS = (*ORDERED, "boolean", "string", "binary")


@dataclass(frozen=True)
class Field:
    """A column, or a field of a struct."""

    name: str
    alias: str
    type: Any
    root: str

    @property
    def kind(self) -> str:
        return str(self.type.typeName())

    @property
    def column(self) -> Column:
        return F.col(self.alias)

    @property
    def value(self) -> Column:
        """Whole numbers of any width as one type, dates in days and timestamps in microseconds."""
        since = {
            "date": f"cast(unix_date({self.alias}) as bigint)",
            "timestamp": f"unix_micros({self.alias})",
            "timestamp_ntz": f"timestampdiff(microsecond, timestamp_ntz'1970-01-01 00:00:00', {self.alias})",
        }
        if self.kind in since:
            return F.expr(since[self.kind])
        return self.column.cast("long") if self.kind in INTEGERS else self.column


def flatten(name: str, column: Column, data_type: Any) -> Iterator[tuple[str, Column, Any]]:
    yield name, column, data_type
    if data_type.typeName() == "struct":
        for child in data_type.fields:
            yield from flatten(f"{name}.{child.name}", column.getField(child.name), child.dataType)


class Table:
    """`frame` has a column for each field, and `file` and `file_size` where Spark tells which file a row is from."""

    def __init__(self, name: str, source: DataFrame, keys: Sequence[Sequence[str]] = ()) -> None:
        self.name, self.source = name, source
        self.keys = [list(key) for key in keys]
        self.format: str | None = None
        self.options: dict[str, str] = {}
        self.read_columns: list[str] | None = None
        self.filters: list[Json] = []
        self.slice: str | None = None
        self.has_files = False
        roots = source.schema.fields
        whole = source.select("*", F.lit(None).cast("string"), F.lit(None).cast("long"))
        with contextlib.suppress(AnalysisException):
            located = source.select("*", "_metadata.file_path", "_metadata.file_size")
            # Spark Connect looks the columns up only when it is asked for them.
            self.has_files = len(located.columns) == len(roots) + 2
            whole = located
        whole = whole.toDF(*(f"r{place}" for place in range(len(roots))), "file", "file_size")
        self.fields: list[Field] = []
        columns: list[Any] = []
        for place, root in enumerate(roots):
            for path, column, data_type in flatten(root.name, F.col(f"r{place}"), root.dataType):
                self.fields.append(Field(path, f"c{len(columns)}", data_type, root.name))
                columns.append(column.alias(self.fields[-1].alias))
        self.frame = whole.select(*columns, "file", "file_size")

    def find(self, name: str) -> Field | None:
        return next((field for field in self.fields if field.name.lower() == name.lower()), None)

    def key(self, names: Sequence[str]) -> list[Field]:
        """The fields of a key. Raises LookupError if one is missing or nested."""
        fields = [field for field in map(self.find, names) if field and field.kind in SCALARS]
        if len(fields) < len(names):
            raise LookupError(f"{', '.join(names)} is no key of {self.name}: check the columns' names and types")
        return fields

    def condition(self, tree: Json) -> Column:
        """A condition as the command line has parsed it. Raises LookupError if the table lacks one of its columns."""
        if tree["is"] in ("all", "any"):
            join = operator.and_ if tree["is"] == "all" else operator.or_
            return functools.reduce(join, map(self.condition, tree["parts"]), F.lit(tree["is"] == "all"))
        if tree["is"] == "not":
            return ~self.condition(tree["part"])
        field = self.find(tree["column"])
        if field is None:
            raise LookupError(f"{self.name} has no column {tree['column']}")
        if tree["is"] == "null":
            return field.column.isNull()
        if tree["is"] == "crc32":
            return F.crc32(field.column.cast("string").cast("binary")) == tree["constant"]
        if tree["is"] == "like":
            return field.column.like(tree["pattern"])
        column, constant = field.column, F.lit(tree["constant"])
        if field.kind == "string" and tree["reading"] != "text":
            to = "double" if tree["reading"] == "number" else "timestamp"
            column, constant = F.expr(f"try_cast({field.alias} as {to})"), constant.cast(to)
        elif field.kind in NUMBERS:
            constant = F.lit(Decimal(tree["constant"]))
        compare: Callable[[Column, Column], Column] = getattr(operator, tree["is"])
        return compare(column, constant)
