"""`foreshock rehearse` on real Spark."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import foreshock

pytestmark = pytest.mark.spark
JOB = Path(__file__).with_name("job.py")
SUBMIT = ["spark-submit", "--master", "local[2]", "--conf", "spark.ui.enabled=false", JOB]
ROWS = 1_000_000
TOTALS = "select customer, count(*) n from orders group by customer"


@pytest.fixture(scope="module")
def orders(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lake") / "orders"
    folder.mkdir()
    rng = np.random.default_rng(1)
    amount = rng.integers(1, 999, ROWS).astype(str)
    amount[[17, 654_321]] = "N/A"
    pq.write_table(pa.table({"customer": rng.integers(0, ROWS // 10, ROWS), "amount": amount}), folder / "0.parquet")
    return folder


def rehearse(folder, *arguments):
    command = [foreshock.executable(), "rehearse", "--format=json", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def test_short_rehearsal_forecasts_production(orders, tmp_path):
    done = rehearse(tmp_path, orders, "--narrow=1", "--", *SUBMIT, "{data}", "{output}", TOTALS)
    assert done.returncode == 0, done.stderr
    assert "warning" not in done.stderr, done.stderr
    forecast = json.loads(done.stdout)
    runs = forecast["rehearsal"]["runs"]
    assert len(runs) == 2 and sum(run["rows"] for run in runs) <= ROWS / 10
    assert [(one["table"], one["rows"]) for one in forecast["inputs"]] == [("orders", ROWS)]
    assert "== Optimized Logical Plan ==" in Path(runs[-1]["log"]).read_text()


def test_a_failure_on_a_sample_names_its_rows(orders, tmp_path):
    submit = [SUBMIT[0], "--conf", "spark.sql.ansi.enabled=true", *SUBMIT[1:]]
    query = "select sum(cast(amount as int)) total from orders"
    done = rehearse(tmp_path, orders, "--", *submit, "{data}", "{output}", query)
    assert done.returncode == 1, done.stderr
    result = json.loads(done.stdout)
    assert result["failure"]["kind"] == "invalid-value"
    (suspect,) = result["rehearsal"]["suspects"]
    assert (suspect["table"], suspect["column"], suspect["production_rows"]) == ("orders", "amount", 2)


def test_a_plain_python_job_writes_to_scratch(orders, tmp_path):
    elsewhere = tmp_path / "production"
    done = rehearse(tmp_path, orders, "--share=1%", "--", sys.executable, JOB, "{data}", elsewhere, TOTALS)
    assert done.returncode == 0 and not elsewhere.exists(), done.stderr
