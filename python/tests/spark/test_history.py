"""Logs from the real Spark History Server, behind Spark's own token filter."""

import base64
import hmac
import json
import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest

import foreshock

pytestmark = pytest.mark.spark
RECORDED = Path(__file__).parents[3] / "crates/foreshock-log/tests/recordings/cluster"
KEY = b"a key that exists only in this test"


def encoded(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=")


SIGNED = encoded(b'{"alg":"HS256"}') + b"." + encoded(b"{}")
TOKEN = (SIGNED + b"." + encoded(hmac.digest(KEY, SIGNED, "sha256"))).decode()


def run(*arguments, token=TOKEN):
    command = [foreshock.executable(), *arguments, "--format=json"]
    environment = os.environ | {"FORESHOCK_HISTORY_TOKEN": token}
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


def answer(*arguments):
    done = run(*arguments)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def names(url):
    return [application["name"] for application in answer("cluster", url)["applications"]]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    pyspark = pytest.importorskip("pyspark", minversion="4")
    home, logs = Path(pyspark.__file__).parent, tmp_path_factory.mktemp("logs")
    shutil.copy(RECORDED / "first.zstd", logs)
    shutil.copy(RECORDED / "second.zstd", logs)
    (logs / "eventlog_v2_alone").mkdir()
    (logs / "eventlog_v2_alone/appstatus_alone").touch()
    shutil.copy(RECORDED / "alone.zstd", logs / "eventlog_v2_alone/events_1_alone.zstd")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = {
        "spark.history.fs.logDirectory": logs,
        "spark.history.ui.port": port,
        "spark.ui.filters": "org.apache.spark.ui.JWSFilter",
        "spark.org.apache.spark.ui.JWSFilter.param.secretKey": encoded(KEY).decode(),
    }
    options = " ".join(f"-D{key}={value}" for key, value in settings.items())
    environment = os.environ | {"SPARK_HOME": str(home), "SPARK_HISTORY_OPTS": options}
    command = [home / "bin/spark-class", "org.apache.spark.deploy.history.HistoryServer"]
    process = subprocess.Popen(command, env=environment)
    url = f"http://127.0.0.1:{port}"
    try:
        deadline = time.monotonic() + 120
        while (done := run("cluster", url)).returncode or len(json.loads(done.stdout)["applications"]) < 3:
            assert process.poll() is None and time.monotonic() < deadline, done.stderr
            time.sleep(1)
        yield url
    finally:
        process.terminate()
        process.wait()


@pytest.mark.parametrize("name", ["second", "alone"])
@pytest.mark.parametrize("page", ["history/{}/jobs/", "api/v1/applications/{}"])
def test_an_applications_page_gives_what_its_file_gives(server, name, page):
    local = answer("inspect", RECORDED / f"{name}.zstd")
    assert answer("inspect", f"{server}/{page.format(local['app_id'])}") == local


def test_the_server_is_limited_by_name_date_and_count(server):
    started = answer("inspect", RECORDED / "second.zstd")["start"]
    when = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(started // 1000))
    assert names(server) == ["first", "second", "alone"]
    assert names(f"{server}/?name=SEC") == ["second"]
    assert names(f"{server}/?since={when}") == ["second", "alone"]
    assert names(f"{server}/?until={when}") == ["first"]
    assert names(f"{server}/?limit=1") == ["alone"]
    assert "no application" in run("cluster", f"{server}/?name=absent").stderr


def test_refusals_name_their_remedy(server):
    assert "put a token in FORESHOCK_HISTORY_TOKEN" in run("cluster", server, token="").stderr
    wrong = run("cluster", server, token="not-the-token")
    assert wrong.returncode == 2 and "Check the token" in wrong.stderr and "not-the-token" not in wrong.stderr
    assert "does not know it" in run("inspect", f"{server}/history/absent").stderr
