"""`foreshock rehearse` on jobs as they are: no table is named, and there is no placeholder."""

import contextlib
import json
import os
import socket
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from jars import jar
from test_guard import CONNECTORS, HOME, RELEASE, SUBMIT, compiled, contents

import foreshock

pytestmark = pytest.mark.spark
MAILING = Path(__file__).with_name("unchanged") / "mailing.py"
EXAMPLES = HOME / "examples/src/main/python"
USERS, VISITS_A_DAY = 50_000, 500_000


def rehearse(folder: Path, *job: object, status: int, program: str = "spark-submit") -> tuple[Any, str]:
    command = [foreshock.executable(), "rehearse", "--format=json", "--share=1%", "--", program, *SUBMIT[1:], *job]
    before = contents(folder / "lake")
    done = subprocess.run(list(map(str, command)), cwd=folder, capture_output=True, text=True, check=False)
    assert contents(folder / "lake") == before
    assert done.returncode == status, done.stdout[:3000] + done.stderr
    return json.loads(done.stdout), done.stderr


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def write_lake(lake: Path) -> None:
    rng = np.random.default_rng(1)
    for day in range(4):
        users = rng.integers(0, USERS, VISITS_A_DAY)
        emails = [f"u{user}@host{user % 3}.org" for user in users]
        # Neither the longest nor the first of its column, and only the last of these days is read.
        if day in (0, 3):
            emails[400_000] = "u123.host1.org"
        (lake / f"visits/day={day}").mkdir(parents=True)
        pq.write_table(pa.table({"user": users, "email": emails}), lake / f"visits/day={day}/0.parquet")
    write(lake / "users.csv", "user;country\n" + "".join(f"{user};c{user % 2}\n" for user in range(USERS)))
    for day in (1, 2, 3):
        write(lake / f"rates/2026-01-0{day}/0.json", json.dumps({"country": f"c{day - 1}", "rate": day}))
    write(lake / "totals/yesterday.txt", "kept")


def test_short_one_row_in_a_million_is_found_with_its_line(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    write_lake(tmp_path / "lake")
    failed, _ = rehearse(tmp_path, MAILING, status=1)
    line = line_that_breaks(MAILING)
    assert (failed["failure"]["place"]["operator"], failed["failure"]["place"]["column"]) == ("domain", "email")
    assert (failed["verdict"], failed["failure"]["location"]) == ("fail", {"file": str(MAILING), "line": line})
    assert sorted(failed["rehearsal"]["tables"]) == ["rates", "users", "visits"]

    monkeypatch.setenv("MENDED", "yes")
    passed, notes = rehearse(tmp_path, MAILING, status=0)
    assert "Reusing the sample" in notes and passed["rehearsal"]["limited"] == []
    rows = {one["table"]: one["rows"] for one in passed["inputs"]}
    assert (rows["visits"], rows["users"], rows["rates"]) == (2 * VISITS_A_DAY, USERS, 2)


def test_short_lines_of_text_are_sampled_as_they_are_and_their_worker_is_metered(tmp_path: Path) -> None:
    write(tmp_path / "lake/book.txt", "title\n" + '"to be, or not\n' * 30_000)
    job = """from pyspark import SparkContext
lines = SparkContext().textFile("lake/book.txt")
assert lines.first() == "title" and set(lines.collect()) == {"title", '"to be, or not'}
assert lines.count() < 12_000
"""
    write(tmp_path / "job.py", job)
    result, _ = rehearse(tmp_path, tmp_path / "job.py", status=0)
    assert ([one["rows"] for one in result["inputs"]], result["rehearsal"]["limited"]) == ([30_001], [])
    assert '"resident":' in (tmp_path / ".foreshock/jobs/job/dev-1.log").read_text()


def test_a_source_without_a_sample_is_read_with_a_limit_and_named(tmp_path: Path) -> None:
    write(tmp_path / "lake/book.txt", "to be;" * 30_000)
    job = """from pyspark.sql import SparkSession
print("rows:", len(SparkSession.builder.getOrCreate().read.text("lake/book.txt", lineSep=";").collect()))
"""
    write(tmp_path / "job.py", job)
    result, notes = rehearse(tmp_path, tmp_path / "job.py", status=0)
    assert (result["verdict"], result["rehearsal"]["limited"]) == ("unknown", [str(tmp_path / "lake/book.txt")])
    assert "cannot be sampled" in notes
    assert "rows: 10000" in (tmp_path / ".foreshock/rehearsal/runs/0/console.txt").read_text()


@contextlib.contextmanager
def standalone_master(folder: Path) -> Iterator[str]:
    """A master on loopback, with one worker of one core."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url, scala = f"spark://127.0.0.1:{port}", next(HOME.glob("jars/spark-core_*")).name.split("_")[1][:4]
    common = ["--host", "127.0.0.1", "--webui-port", "0"]
    daemons = {
        "master.Master": [*common, "--port", str(port)],
        "worker.Worker": [*common, "--cores", "1", "--memory", "1g", "--work-dir", str(folder / "worker"), url],
    }
    settings = {"SPARK_HOME": str(HOME), "SPARK_SCALA_VERSION": scala}
    settings["SPARK_MASTER_OPTS"] = "-Dspark.master.rest.enabled=false"
    with contextlib.ExitStack() as stack:
        for name, arguments in daemons.items():
            command = [HOME / "bin/spark-class", f"org.apache.spark.deploy.{name}", *arguments]
            daemon = subprocess.Popen(command, env=os.environ | settings, stderr=subprocess.DEVNULL)
            stack.callback(daemon.wait)
            stack.callback(daemon.terminate)
        yield url


def test_a_standalone_cluster_runs_the_samples_and_is_productions(tmp_path: Path, monkeypatch) -> None:
    write_lake(tmp_path / "lake")
    monkeypatch.setenv("MENDED", "yes")
    with standalone_master(tmp_path) as master:
        on_cluster = ["--master", master, "--conf", "spark.executorEnv.MENDED=yes", "--executor-memory", "800m"]
        result, _ = rehearse(tmp_path, *on_cluster, MAILING, status=0)
    assert list((tmp_path / "worker").glob("app-*")) and result["rehearsal"]["limited"] == []
    assert (result["target"]["executors"], result["target"]["cores"]) == (1, 1)
    assert any("as fast as dev's" in assumption for assumption in result["assumptions"])


def write_payments(lake: Path) -> None:
    rows = np.arange(200_000)
    cents = ["12,50" if row == 123_456 else str(row) for row in rows]
    tables = {
        "payments": {"customer_id": rows % 5000, "qty": (rows % 9).astype(str), "cents": cents},
        "customers": {"customer_id": rows[:5000], "country": (rows[:5000] % 3).astype(str)},
    }
    for name, columns in tables.items():
        (lake / name).mkdir(parents=True)
        pq.write_table(pa.table(columns), lake / name / "0.parquet")


def line_that_breaks(source: Path) -> int:
    return next(number for number, text in enumerate(source.read_text().splitlines(), 1) if " breaks" in text)


def test_a_jars_cast_fails_at_its_line(tmp_path: Path) -> None:
    write_payments(tmp_path / "lake")
    source = MAILING.with_name("Payments.scala")
    job = ["--conf", "spark.sql.ansi.enabled=true", "--class", "com.acme.Payments", compiled(source, tmp_path)]
    failed, _ = rehearse(tmp_path, *job, status=1)
    assert failed["failure"]["location"] == {"file": source.name, "line": line_that_breaks(source)}


def test_a_sql_files_cast_fails_at_its_line(tmp_path: Path) -> None:
    write_payments(tmp_path / "lake")
    source = MAILING.with_name("typed.sql")
    failed, _ = rehearse(tmp_path, "-f", source, status=1, program="spark-sql")
    assert failed["failure"]["location"] == {"file": str(source), "line": line_that_breaks(source)}


@pytest.mark.skipif(RELEASE not in CONNECTORS, reason="no jars are listed for this Spark")
def test_a_merge_into_delta_is_forecast_at_the_tables_size(tmp_path: Path) -> None:
    delta = ["--jars", ",".join(map(jar, CONNECTORS[RELEASE][:2]))]
    delta += ["--conf", "spark.sql.extensions=io.delta.sql.DeltaSparkSessionExtension"]
    delta += ["--conf", "spark.sql.catalog.spark_catalog=org.apache.spark.sql.delta.catalog.DeltaCatalog"]
    delta += ["--conf", "spark.databricks.delta.snapshotPartitions=1", "--conf", "spark.sql.shuffle.partitions=2"]
    write(
        tmp_path / "lake.py",
        """from pyspark.sql import SparkSession
orders = SparkSession.builder.getOrCreate().range(200_000).selectExpr("id order_id", "id % 4 day", "id * 1.5d amount")
orders.write.format("delta").partitionBy("day").save("lake/orders")
orders.where("order_id % 10 = 0").write.parquet("lake/order_updates")
""",
    )
    subprocess.run([*SUBMIT, *delta, "lake.py"], cwd=tmp_path, check=True, capture_output=True)
    result, _ = rehearse(tmp_path, *delta, MAILING.with_name("merge_orders.py"), status=0)
    rows = {one["table"]: one["rows"] for one in result["inputs"]}
    assert (result["verdict"], rows["orders"], rows["order_updates"]) == ("pass", 200_000, 20_000)


def test_sparks_pi_reads_no_table(tmp_path: Path) -> None:
    result, _ = rehearse(tmp_path, EXAMPLES / "pi.py", status=0)
    assert (result["rehearsal"]["stopped"], len(result["rehearsal"]["runs"])) == ("no-tables", 1)
