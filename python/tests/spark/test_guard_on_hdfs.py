"""A rehearsal changes nothing on HDFS, with Hadoop's own small cluster on loopback."""

import os
import subprocess
from pathlib import Path

import pytest
from jars import jar
from test_guard import HERE, HOME, RELEASE, SUBMIT, careless, lake, rehearse  # noqa: F401

pytestmark = [pytest.mark.spark, pytest.mark.skipif(RELEASE != "3.5", reason="the jars are those of its Hadoop")]
ARTIFACTS = ["org.apache.hadoop:hadoop-client-minicluster:3.3.4", "junit:junit:4.13.2"]


def test_hdfs_is_left_alone(lake: Path, careless: list[object], tmp_path: Path) -> None:  # noqa: F811
    built = tmp_path / "hdfs.jar"
    class_path = os.pathsep.join([*map(jar, ARTIFACTS), str(HOME / "jars/*"), str(built)])
    java = ["java", "-XX:TieredStopAtLevel=1", "-cp", class_path]
    subprocess.run([*java, "scala.tools.nsc.Main", "-usejavacp", "-d", built, HERE / "guard/Hdfs.scala"], check=True)
    command = [*java, "Hdfs", tmp_path / "hdfs", lake]
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as cluster:

        def listing() -> str:
            print(file=cluster.stdin, flush=True)
            return cluster.stdout.readline()

        url = cluster.stdout.readline().strip()
        before = listing()
        assert f"{url}/context/0.parquet" in before
        done = rehearse(
            lake, "--", *SUBMIT, f"--conf=spark.hadoop.fs.defaultFS={url[:-5]}", *careless, url, "file:{data}"
        )
        assert listing() == before
    assert done.returncode == 0, done.stdout + done.stderr
    assert "context has no sample" in done.stderr
