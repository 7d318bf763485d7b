"""A rehearsal changes nothing in production, on real Spark."""

import json
import os
import socket
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from jars import jar

import foreshock

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent / "stores"))
import servers  # noqa: E402

pytestmark = pytest.mark.spark
pyspark = pytest.importorskip("pyspark")
HOME = Path(pyspark.__file__).parent
RELEASE = pyspark.__version__.rsplit(".", 1)[0]
QUICK = ["--driver-java-options", "-XX:TieredStopAtLevel=1", "--conf", "spark.ui.enabled=false"]
SUBMIT = ["spark-submit", "--master", "local[1]", *QUICK]
CONNECTORS = {
    "3.5": [
        "io.delta:delta-spark_2.12:3.3.2",
        "io.delta:delta-storage:3.3.2",
        "org.apache.iceberg:iceberg-spark-runtime-3.5_2.12:1.9.2",
        f"org.apache.spark:spark-sql-kafka-0-10_2.12:{pyspark.__version__}",
    ],
    "4.1": [
        "io.delta:delta-spark_4.1_2.13:4.4.1",
        "io.delta:delta-storage:4.4.1",
        "org.apache.iceberg:iceberg-spark-runtime-4.1_2.13:1.12.0",
        f"org.apache.spark:spark-sql-kafka-0-10_2.13:{pyspark.__version__}",
    ],
}
SEEN = {
    "sample": 10,
    "overwrite": 3,
    "append_through_a_link": 13,
    "rdd": 3,
    "rdd_to_a_database": "refused",
    "rename_and_delete": [["new"], ["b.txt", "c.txt"], "b+"],
    "file_context": False,
    "own_file_system": "refused",
    "file_util": "refused",
    "file_util_copy": "refused",
    "shipped_file": True,
    "stream": 3,
    "drop_table": [False, False],
    "partitions": [8],
    "hive_insert": [11],
    "new_database": [3],
    "hive_client": "refused",
    "delta": [13],
    "iceberg": [8],
    "iceberg_in_a_metastore": [13],
    "iceberg_drop": "refused",
    "jdbc_save": 10,
    "jdbc_session": "refused",
    "jdbc_insert": "refused",
    "jdbc_create": "refused",
    "jdbc_catalog_insert": "refused",
    "jdbc_catalog_delete": "refused",
    "jdbc_catalog_drop": "refused",
    "kafka_save": None,
    "kafka_stream": "refused",
    "drop_database": ["default", "fresh"],
    "allowed": None,
}


def contents(folder: Path) -> dict[Path, object]:
    return {path: (path.stat().st_mode, path.is_file() and path.read_bytes()) for path in folder.rglob("*")}


def rehearse(lake: Path, *arguments: object) -> subprocess.CompletedProcess[str]:
    command = [foreshock.executable(), "rehearse", lake / "orders", *arguments]
    return subprocess.run(list(map(str, command)), cwd=lake.parent, capture_output=True, text=True, check=False)


@pytest.fixture
def lake(tmp_path: Path) -> Path:
    lake = tmp_path / "lake"
    for name in ("orders", "overwritten", "appended", "context"):
        (lake / name).mkdir(parents=True)
        pq.write_table(pa.table({"id": range(10)}), lake / name / "0.parquet")
    (lake / "notes/old").mkdir(parents=True)
    for name in "ab":
        (lake / f"notes/old/{name}.txt").write_text(name)
    return lake


@pytest.fixture
def broker() -> Iterator[socket.socket]:
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield server


def compiled(source: Path, folder: Path) -> Path:
    built = folder / f"{source.stem}.jar"
    compiler = ["java", "-XX:TieredStopAtLevel=1", "-cp", HOME / "jars/*", "scala.tools.nsc.Main", "-usejavacp"]
    subprocess.run([*compiler, "-nowarn", "-d", built, source], check=True)
    return built


@pytest.fixture(scope="module")
def careless(tmp_path_factory: pytest.TempPathFactory) -> list[object]:
    return ["--class", "Careless", compiled(HERE / "guard/Careless.scala", tmp_path_factory.mktemp("jar"))]


@pytest.mark.skipif(RELEASE not in CONNECTORS, reason="no jars are listed for this Spark")
def test_short_every_change_goes_to_scratch_or_is_refused(lake: Path, broker: socket.socket) -> None:
    root = lake.parent
    (root / "link").symlink_to(lake / "appended")
    (root / "broker").write_text(f"127.0.0.1:{broker.getsockname()[1]}")
    jars = map(jar, [*CONNECTORS[RELEASE], "org.apache.kafka:kafka-clients:3.9.1"])
    submit = [*SUBMIT, "--jars", ",".join(jars)]

    def production() -> object:
        command = [*submit, HERE / "guard/production.py", root, root / "state.json"]
        done = subprocess.run(command, cwd=root, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout[:3000] + done.stderr[-3000:]
        return json.loads((root / "state.json").read_text()), contents(lake)

    before = production()
    job = [HERE / "guard/reckless.py", root, root / "seen.json", "{data}"]
    done = rehearse(lake, "--allow-write", root / "allowed", "--", *submit, *job)
    assert production() == before
    assert done.returncode == 0, done.stdout + done.stderr
    assert json.loads((root / "seen.json").read_text()) == SEEN
    found = done.stderr.rpartition("The job reads ")[2].partition(".\n")[0].split(", ")
    assert {"appended", "delta", "db.t", "sales.berg"} <= set(found), done.stderr
    assert "the rows for `paid` were computed and dropped" in done.stderr
    assert pq.read_table(root / "allowed/three").num_rows == 3
    with pytest.raises(BlockingIOError):
        broker.accept()


def test_short_a_jar_leaves_the_files_alone_from_executors_too(lake: Path, careless: list[object]) -> None:
    before = contents(lake)
    cluster = [
        "--master",
        "local-cluster[1,1,1024]",
        "--conf",
        "spark.executor.extraJavaOptions=-XX:TieredStopAtLevel=1",
    ]
    scala = next(HOME.glob("jars/spark-core_*")).name.split("_")[1][:4]
    (lake.parent / "home").mkdir()
    for name in ("bin", "jars"):
        (lake.parent / "home" / name).symlink_to(HOME / name)
    # The worker keeps its executors' folders in Spark's home.
    home = ["env", f"SPARK_HOME={lake.parent / 'home'}", f"SPARK_SCALA_VERSION={scala}"]
    done = rehearse(lake, "--", *home, "spark-submit", *cluster, *QUICK, *careless, lake, "{data}")
    assert contents(lake) == before
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.skipif(RELEASE != "3.5", reason="the AWS jars are those of Spark 3.5's Hadoop")
def test_short_a_bucket_is_left_alone(lake: Path, careless: list[object], tmp_path_factory, monkeypatch) -> None:
    with servers.seaweedfs(tmp_path_factory.mktemp("s3")) as store:
        store.upload("open/lake", lake)
        url = f"http://127.0.0.1:{store.s3}"
        keys = {"ACCESS_KEY_ID": servers.WRITER_KEY, "SECRET_ACCESS_KEY": servers.WRITER_SECRET}
        for name, value in (keys | {"ENDPOINT_URL": url, "METADATA_ENDPOINT": url, "REGION": "us-east-1"}).items():
            monkeypatch.setenv(f"AWS_{name}", value)
        monkeypatch.setenv("AWS_ALLOW_HTTP", "true")
        s3a = {
            "endpoint": url,
            "endpoint.region": "us-east-1",
            "path.style.access": "true",
            "aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
            "access.key": servers.WRITER_KEY,
            "secret.key": servers.WRITER_SECRET,
            "impl": "org.apache.hadoop.fs.s3a.S3AFileSystem",
            "committer.name": "magic",
        }
        settings = [f"--conf=spark.hadoop.fs.s3a.{key}={value}" for key, value in s3a.items()]
        jars = map(jar, ["org.apache.hadoop:hadoop-aws:3.3.4", "com.amazonaws:aws-java-sdk-bundle:1.12.262"])
        job = [*SUBMIT, *settings, "--driver-class-path", os.pathsep.join(jars), *careless, "s3a://open/lake", "{data}"]
        before = store.listing("open")
        done = rehearse(lake, "--", *job)
        assert store.listing("open") == before and len(before) == 6
        assert done.returncode == 0, done.stdout + done.stderr
        assert "The job reads orders, context." in done.stderr
        # The same keys do change the bucket, once they may.
        rehearse(lake, "--allow-write=s3a://open/lake/context", "--", *job)
        assert set(before) - set(store.listing("open")) == {"lake/context/0.parquet"}


def test_short_a_job_without_the_probe_does_not_write(lake: Path, careless: list[object]) -> None:
    before = contents(lake)
    job = [*careless, lake, "{data}"]
    cleared = ["env", "-u", "JAVA_TOOL_OPTIONS", "-u", "SPARK_SUBMIT_OPTS", *SUBMIT, *job]
    (lake.parent / "cluster.conf").write_text("spark.submit.deployMode cluster\nspark.master spark://127.0.0.1:1\n")
    in_cluster = ["spark-submit", "--properties-file", "cluster.conf", *job]
    connect = "from pyspark.sql import SparkSession; SparkSession.builder.remote('sc://127.0.0.1:1').getOrCreate()"
    cases = [(cleared, "the probe did not reach"), (in_cluster, "use --deploy-mode client")]
    cases += [([sys.executable, "-c", connect, "{data}"], "Spark Connect")] * (RELEASE != "3.5")
    for command, message in cases:
        done = rehearse(lake, "--", *command)
        assert done.returncode == 2 and message in done.stderr, done.stderr
    assert contents(lake) == before
