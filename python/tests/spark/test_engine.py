"""Spark as the engine, held against the native one."""

import datetime
import decimal
import json
import shlex
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import foreshock

ROOT = Path(__file__).parents[3]
sys.path.insert(0, str(ROOT / "benchmarks"))
import engines  # noqa: E402

pytestmark = pytest.mark.spark
SMALL = {"spark.ui.enabled": "false", "spark.sql.shuffle.partitions": "2", "spark.driver.host": "127.0.0.1"}
SUBMIT = shlex.join(["spark-submit", "--master=local[1]", *(f"--conf={key}={value}" for key, value in SMALL.items())])
ROWS, USERS = 120_000, 12_000
# A name that would break out of any quotes.
ODD = "it's `a`; drop table x --"


@pytest.fixture(scope="module")
def spark(on_loopback):
    from pyspark.sql import SparkSession

    session = SparkSession.builder.master("local[1]").config(map=SMALL).getOrCreate()
    yield session
    session.stop()


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("lake"), np.random.default_rng(1)
    draw = rng.random(ROWS)
    amounts = rng.integers(1, 99_999, ROWS).astype(str)
    amounts[[17, 70_000]] = ["N/A", "1,5"]
    user = pa.array(np.where(draw < 0.25, 4242, rng.integers(0, USERS, ROWS)), mask=draw > 0.85)
    events = pa.table({"event_id": np.arange(ROWS), "user_id": user, "amount": amounts})
    for day in range(3):
        (folder / f"events/day=2025-01-0{day + 1}").mkdir(parents=True)
        part = events.slice(day * ROWS // 3, ROWS // 3)
        pq.write_table(part, folder / f"events/day=2025-01-0{day + 1}/0.parquet", row_group_size=15_000)
    (folder / "users").mkdir()
    pq.write_table(pa.table({"user_id": np.arange(USERS, dtype="int32")}), folder / "users/0.parquet")
    return folder


def command(*arguments, status=0):
    line = [foreshock.executable(), *map(str, arguments), "--format=json"]
    done = subprocess.run(line, capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout) if done.stdout else done.stderr


def on_spark(*arguments, status=0):
    return command(*arguments, "--engine=spark", "--spark-submit", SUBMIT, status=status)


def test_a_profile_agrees_with_the_native_one(lake):
    arguments = ["profile", lake / "events", lake / "users", "--where", "day >= '2025-01-02'"]
    assert engines.over_limits(command(*arguments), on_spark(*arguments)) == []


def test_every_type_agrees_from_a_notebook(spark, tmp_path):
    from foreshock.spark import profile

    moment = datetime.datetime(2025, 3, 30, 1, 2, 3, 450_000)
    columns = {
        ODD: [True, False, None],
        "real": pa.array([0.1, float("nan"), -float("inf")], pa.float32()),
        "money": pa.array([decimal.Decimal("1.50"), decimal.Decimal("-3"), None], pa.decimal128(9, 2)),
        "day": [moment.date(), None, datetime.date(1969, 1, 1)],
        "instant": pa.array([moment, None, moment.replace(microsecond=0)], pa.timestamp("us", "UTC")),
        "wall": pa.array([moment, None, None], pa.timestamp("us")),
        "blob": [b"\x00\xff", b"", None],
        "nothing": pa.array([None] * 3, pa.string()),
        "tags": [["é" * 9, None], [], None],
        "place": [{"city": "x" * 300}, {"city": None}, None],
    }
    pq.write_table(
        pa.table({name: pa.concat_arrays([pa.array(values)] * 100) for name, values in columns.items()}),
        tmp_path / "t.parquet",
    )
    profile({"t": spark.read.parquet(str(tmp_path / "t.parquet"))}, output=tmp_path / "t.json")
    assert (
        engines.over_limits(command("profile", tmp_path / "t.parquet"), json.loads((tmp_path / "t.json").read_text()))
        == []
    )
    assert command("shape", tmp_path / "t.json", tmp_path / "t.json")["findings"] == []


def test_the_shortcuts_before_casts_change_no_verdict(spark, tmp_path):
    from foreshock.spark._casts import accepted
    from foreshock.spark._table import Table

    lines = (ROOT / "crates/foreshock-spark/src/cast/recorded.jsonl").read_text().split("\n")[:-1]
    recorded = {text: verdicts for text, verdicts, *_ in map(json.loads, lines)}
    pq.write_table(pa.table({"text": list(recorded)}), tmp_path / "t.parquet")
    table = Table("t", spark.read.parquet(str(tmp_path / "t.parquet")))
    rows = table.frame.select("c0", accepted(table.fields[0])).collect()
    assert {text: "".join("-y"[bits >> bit & 1] for bit in range(7)) for text, bits in rows} == recorded


def test_catalog_tables_queries_and_databases_are_read(spark, tmp_path):
    from foreshock.spark._conceal import disclosed
    from foreshock.spark._open import open_table
    from foreshock.spark._profile import profile_tables

    url = f"jdbc:derby:memory:{tmp_path.name};create=true"
    spark._jvm.System.setProperty("derby.stream.error.file", str(tmp_path / "derby.log"))
    numbers = spark.range(50).selectExpr("id + 424200 as n")
    numbers.createOrReplaceTempView("numbers")
    numbers.write.jdbc(url, "stored")
    sources = {
        "numbers": ("table", "numbers"),
        "few": ("sql", "select * from numbers limit 7"),
        "stored": ("jdbc", url),
    }
    tables = [
        open_table(spark, {"name": name, "kind": kind, "source": source, "options": {}})
        for name, (kind, source) in sources.items()
    ]
    warnings = []
    result = disclosed(profile_tables(tables, [], warnings.append), values=False, no_values=True)
    assert [table["columns"][0]["distinct"] for table in result["tables"]] == [50, 7, 50]
    assert len(warnings) == 3 and "4242" not in json.dumps(result)


def test_a_sample_keeps_shares_groups_joins_and_rare_rows(lake, tmp_path):
    arguments = ["sample", lake / "events", lake / "users", "--rows=6k", "--output", tmp_path / "dev"]
    account = on_spark(*arguments)
    assert account["joins"] == ["events.user_id = users.user_id"]
    events, whole = pq.read_table(tmp_path / "dev/events"), pq.read_table(lake / "events")
    assert 5400 < len(events) == account["tables"][0]["rows"] == len(events["event_id"].unique()) < 6600
    assert {"N/A", "1,5"} <= set(events["amount"].to_pylist()) and len(events["day"].unique()) == 3
    sizes, true_sizes = Counter(events["user_id"].to_pylist()), Counter(whole["user_id"].to_pylist())
    assert abs(sizes.pop(4242) / len(events) - 0.25) < 0.03 and abs(sizes.pop(None) / len(events) - 0.15) < 0.03
    assert sum(size != true_sizes[user] for user, size in sizes.items()) <= account["tables"][0]["rare_rows"]
    assert {*sizes, 4242} <= set(pq.read_table(tmp_path / "dev/users")["user_id"].to_pylist())
    assert "never writes over" in on_spark(*arguments, status=2)


def test_a_written_job_stores_its_profile(lake, tmp_path):
    job, stored = tmp_path / "job.py", tmp_path / "prod.json"
    log = ROOT / "benchmarks/accuracy/corpus/runs/enrich.dev-4.1.4.shop-10k.zstd"
    arguments = ["profile", lake / "events", "--for", log]
    command(*arguments, "--engine=spark", "--write-job", job, "--spark-result", stored.as_uri())
    subprocess.run([*shlex.split(SUBMIT), job], check=True, capture_output=True)
    assert engines.over_limits(command(*arguments), json.loads(stored.read_text())) == []


def test_a_catalogs_statistics_agree_with_a_scan(spark, tmp_path):
    from foreshock.spark import metadata

    spark.sql(f"create database shop location '{tmp_path}'")
    rows = spark.sql("""select if(id % 4 = 0, 42, id % 1000) user, if(id % 5 = 0, null, 'k' || id % 9) `kind of`,
        timestamp'2025-03-01 10:00:00.5' + interval 1 minute * id at, date'2025-01-01' + int(id % 3) day, array(1) tags
        from range(0, 6000, 1, 1)""")
    rows.write.partitionBy("day").bucketBy(4, "kind of", "user").saveAsTable("shop.events")
    with pytest.warns(UserWarning, match="ANALYZE TABLE"):
        assert metadata(spark, ["shop.events"])["tables"] == []
    spark.conf.set("spark.sql.statistics.histogram.enabled", "true")
    spark.sql("analyze table shop.events compute statistics for columns user, `kind of`, at, day")
    scanned = command("profile", "--values", tmp_path / "events")["tables"][0]
    for path in tmp_path.rglob("*.parquet"):
        path.write_bytes(b"\xff" * path.stat().st_size)

    listed = metadata(spark, ["shop.`events`"], output=tmp_path / "t.json", values=True)["tables"][0]
    for key in ("rows", "bytes", "format", "partitions", "buckets"):
        assert listed[key] == scanned[key], key
    assert scanned["buckets"] == {"count": 4, "columns": ["kind of", "user"]}
    own, truth = ({column["name"]: column for column in table["columns"]} for table in (listed, scanned))
    for name in ("user", "kind of", "at", "day"):
        ends = [
            column.get("quantiles", [])[:1] + column.get("quantiles", [])[-1:] for column in (own[name], truth[name])
        ]
        assert (own[name]["nulls"], ends[0]) == (truth[name]["nulls"], ends[1]), name
        assert own[name]["distinct"] == pytest.approx(truth[name]["distinct"], rel=0.15), name
    assert own["user"]["top"] == [{"value": 42, "count": pytest.approx(1506, rel=0.05)}]
    assert "top" in own["kind of"]["unknown"] and "nulls" in own["tags"]["unknown"] and own["day"]["is_partition"]
    assert command("shape", tmp_path / "t.json", tmp_path / "t.json")["findings"] == []


def test_a_table_without_statistics_is_refused_with_the_remedy(spark, lake):
    from foreshock.spark._job import work

    spark.range(3).createOrReplaceTempView("few")
    with pytest.raises(ValueError, match="ANALYZE TABLE few"):
        work(spark, {"metadata": True, "no_values": False, "tables": [{"name": "few", "source": "few"}]}, print)
    assert "leave out --engine spark" in on_spark("profile", lake / "users", "--metadata", status=2)
