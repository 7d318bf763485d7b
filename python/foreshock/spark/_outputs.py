"""Keeps a call from writing into a table that it reads. Every call that writes asks here before it starts."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ._plan import CATALOG_TABLE, explained, location, whole_plans

# The paths that a scan was given, as `FileSourceScanLike.metadata` prints them.
SCANNED = re.compile(r"\bLocation: \w+ ?(?:\(\d+ paths\))?\[(.*?)\](?:, \w+:|$)", re.MULTILINE)
URL = re.compile(r"([A-Za-z][\w+.-]+):(?://([^/]*))?(/.*|)$", re.DOTALL)
# Hadoop has several clients for one store.
STORES = {"s3a": "s3", "s3n": "s3", "abfss": "abfs", "wasbs": "wasb"}


def scanned_by(plan: str) -> Iterator[str]:
    for found in SCANNED.finditer(plan):
        yield from filter(None, re.split(r", (?=[\w+.-]+:/)", found[1]))


def read_by(frames: Iterable[Any]) -> Iterator[str]:
    """The files and folders that these DataFrames read. Nothing is run."""
    for frame in frames:
        with whole_plans(frame.sparkSession):
            plan = explained(frame)
        yield from scanned_by(plan)
        for name in {"".join(found.groups("")) for found in CATALOG_TABLE.finditer(plan)}:
            yield from filter(None, [location(frame.sparkSession, name)])


def parts(place: str) -> tuple[str, ...]:
    """What all the spellings of a place share: its store, then its folders' names."""
    url = URL.match(place)
    if url is None or url[1] == "file":
        return ("file", *Path(url[3] if url else place).resolve().parts)
    store = f"{STORES.get(url[1].lower(), url[1].lower())}://{url[2] or ''}"
    return (store, *Path(os.path.normpath("/" + url[3].lstrip("/"))).parts)


def table_of(read: tuple[str, ...]) -> tuple[str, ...]:
    """One of a table's files or partitions stands for the whole table."""
    while len(read) > 3 and (read[-1].startswith("part-") or "=" in read[-1] or "=" in read[-2]):
        read = read[:-1]
    return read


def refuse(output: str | os.PathLike[str], inputs: Iterable[str]) -> None:
    """Raises if `output` is one of `inputs`, or lies in the table of one."""
    written = parts(os.fspath(output))
    for given in inputs:
        read = parts(given)
        files = [Path(*place[1:]) for place in (read, written) if place[0] == "file"]
        if read == written or (len(files) == 2 and all(map(Path.exists, files)) and files[0].samefile(files[1])):
            raise ValueError(f"writing {output} would destroy the input {given}: give the output another name")
        table = table_of(read)
        if written[: len(table)] == table:
            raise ValueError(f"{output} lies inside the table that holds {given}: give a place outside it")
