"""`record` and `forecast(df)` give each finding the line that made its operator."""

import inspect
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import foreshock

pytestmark = pytest.mark.spark
ROWS = 20_000


def pipeline(spark, lake):
    from pyspark.sql import Window
    from pyspark.sql import functions as F

    events = spark.read.parquet(f"{lake}/events")
    pairs = events.join(events.select("user", F.col("ts").alias("other")), "user")  # join-becomes-shuffle
    by_kind = pairs.withColumn("first", F.min("other").over(Window.partitionBy("kind")))
    return by_kind.withColumn("place", F.rank().over(Window.orderBy("ts")))  # narrow-stage


def assert_at_their_lines(forecast):
    lines, first = inspect.getsourcelines(pipeline)
    marked = {text.split("# ")[1].strip(): first + place for place, text in enumerate(lines) if "  # " in text}
    found = {finding["rule"]: finding["location"] for finding in forecast.data["findings"]}
    assert "narrow-stage" in found, forecast
    for rule in found.keys() & marked.keys():
        assert (Path(found[rule]["file"]).name, found[rule]["line"]) == (Path(__file__).name, marked[rule]), forecast


def test_short_findings_have_their_lines(tmp_path: Path) -> None:
    from pyspark.sql import SparkSession

    rng = np.random.default_rng(1)
    (tmp_path / "events").mkdir()
    columns = {"user": rng.integers(0, 2000, ROWS), "kind": rng.integers(0, 50, ROWS), "ts": np.arange(ROWS)}
    pq.write_table(pa.table(columns), tmp_path / "events/0.parquet")
    spark = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false").getOrCreate()
    try:
        made_before = pipeline(spark, tmp_path)
        with foreshock.record(spark) as run:
            made_before.write.parquet(str(tmp_path / "out"))
        assert_at_their_lines(foreshock.forecast(run, rows="500M", executors=4, cores=4, memory="8g"))
        assert_at_their_lines(
            foreshock.forecast(pipeline(spark, tmp_path), rows="500M", executors=4, cores=4, memory="8g")
        )
    finally:
        spark.stop()
