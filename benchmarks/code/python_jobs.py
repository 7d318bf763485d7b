"""Python and pandas code that no plan explains: python_jobs.py NAME TABLES OUTPUT."""

import sys
from collections.abc import Iterable, Iterator
from typing import Any

from pyspark.sql import SparkSession

name, tables, output = sys.argv[1:]
spark = SparkSession.builder.appName(name).getOrCreate()


def rank_in_group(key: str) -> None:
    def ranked(group: Any) -> Any:
        words = [note.split("-") for note in group["note"]]
        group = group.assign(place=group["amount"].rank(), words=[len(parts) for parts in words])
        return group.nlargest(10, "amount")[["id", "place", "words"]]

    groups = spark.read.parquet(f"{tables}/trades").groupBy(key)
    groups.applyInPandas(ranked, "id long, place double, words long").write.parquet(output)


def medians(lines: Iterable[str]) -> Iterator[str]:
    rows = sorted((line.split(",") for line in lines), key=lambda row: row[2])
    yield from (",".join(row) for row in rows[len(rows) // 2 :][:1])


def lines() -> Any:
    return spark.sparkContext.textFile(f"{tables}/ticks")


def count_words() -> None:
    words = lines().flatMap(lambda line: line.replace(",", "-").split("-")[1:])
    words.map(lambda word: (word[:3], 1)).reduceByKey(lambda a, b: a + b).saveAsTextFile(output)


JOBS = {
    "pandas-hot-group": lambda: rank_in_group("trader"),
    "pandas-even-groups": lambda: rank_in_group("desk"),
    "python-one-partition": lambda: lines().coalesce(1).mapPartitions(medians).saveAsTextFile(output),
    "python-each-split": lambda: lines().mapPartitions(medians).saveAsTextFile(output),
    "python-words": count_words,
}
JOBS[name]()
spark.stop()
