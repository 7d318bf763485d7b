"""Iceberg, Delta, Hudi and Avro on their own jars, which Maven fetches into `.venvs/jars`."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from jars import jar

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent))
from tables import counted, profile, run  # noqa: E402

pytestmark = pytest.mark.spark


def on_spark(kind, artifacts, folder, release="4.1"):
    """Runs `formats_job.py` in a JVM of its own, since a running one takes no more jars."""
    version = pytest.importorskip("pyspark").__version__
    if not version.startswith(f"{release}."):
        pytest.skip(f"these jars are for Spark {release}")
    jars = os.pathsep.join(jar(artifact.format(spark=version)) for artifact in artifacts)
    environment = os.environ | {"SPARK_DIST_CLASSPATH": jars}
    command = [sys.executable, HERE / "formats_job.py", kind, folder]
    done = subprocess.run(command, env=environment, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[-5000:]
    return json.loads((folder / "found.json").read_text())


def by_name(stored):
    table = stored["tables"][0]
    return table | {"columns": {column["name"]: column for column in table["columns"]}}


@pytest.fixture(scope="module")
def iceberg(tmp_path_factory):
    folder = tmp_path_factory.mktemp("iceberg")
    return folder, on_spark("iceberg", ["org.apache.iceberg:iceberg-spark-runtime-4.1_2.13:1.12.0"], folder)


@pytest.mark.parametrize("name", ["evolved", "vectors", "migrated", "plain"])
def test_icebergs_native_profile_equals_sparks_counts(iceberg, name):
    folder, found = iceberg
    assert counted(profile(folder / "db" / name)) == found[name]["counts"]


@pytest.mark.parametrize("name", ["evolved", "vectors", "migrated", "plain"])
def test_spark_reads_and_changes_an_iceberg_sample(iceberg, name):
    sample = iceberg[1][name]["sample"]
    assert sample["rows"] == sample["reported_rows"] and 60 < sample["rows"] < 200
    assert (sample["has_same_schema"], sample["foreign_rows"], sample["rows_after_append"]) == (
        True,
        0,
        sample["rows"] + 5,
    )
    assert sample["filtered_rows"] == sample["filtered_by_hand"] > 0


def test_iceberg_through_spark(iceberg):
    found = iceberg[1]
    assert counted(by_name(found["engine"])) == found["vectors"]["counts"]
    assert (by_name(found["catalog"])["rows"], by_name(found["catalog"])["format"]) == (600, "iceberg")


def test_delta_natively_and_through_spark(tmp_path):
    # Delta 4.1.0 cannot alter a table on Spark 4.1.4.
    found = on_spark("delta", ["io.delta:delta-spark_4.1_2.13:4.4.1", "io.delta:delta-storage:4.4.1"], tmp_path)
    native, listed = profile(tmp_path / "t"), profile(tmp_path / "t", "--metadata")
    assert counted(native) == counted(by_name(found["engine"])) == found["counts"]
    assert (listed["rows"], listed["deleted_rows"], native["deleted_rows"]) == (900, 100, 100)
    assert listed["columns"]["at"]["file_ranges"] == native["columns"]["at"]["file_ranges"] != []
    assert listed["columns"]["label"]["stored_bytes"] == native["columns"]["label"]["stored_bytes"] > 0


@pytest.mark.parametrize(
    ("kind", "artifact", "release", "rows"),
    [
        ("avro", "org.apache.spark:spark-avro_2.13:{spark}", "4.1", 1000),
        ("hudi", "org.apache.hudi:hudi-spark3.5-bundle_2.12:1.0.2", "3.5", 900),
    ],
)
def test_what_only_spark_reads(tmp_path, kind, artifact, release, rows):
    found = on_spark(kind, [artifact], tmp_path, release)
    table = by_name(found["engine"])
    assert (table["format"], table["rows"], counted(table)) == (kind, rows, found["counts"])
    sample = pq.read_table(tmp_path / "dev/t")
    assert 60 < len(sample) == len(sample["id"].unique()) < 200
    assert "--engine spark" in run("profile", tmp_path / "t", status=2).stderr
