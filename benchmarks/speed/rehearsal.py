"""Time a rehearsal of a table of 30M rows, and what the probe adds to a run.

    rehearsal.py FORESHOCK

Run it on an idle machine, with PySpark, NumPy and PyArrow installed and `spark-submit` on the path. The probe's cost is
the job's time on the rehearsal's largest sample, over that of the same job on the same files with a plain event log.
Exits 1 if the probe adds 10%, or if the first answer takes two minutes.
"""

import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

FILES, ROWS_A_FILE, USERS, RUNS = 15, 2_000_000, 1_000_000, 3
MOST_OVERHEAD, MOST_FIRST_ANSWER_S = 0.1, 120
SUBMIT = ["spark-submit", "--master", "local[2]", "--conf", "spark.ui.enabled=false"]
JOB = """
from pyspark.sql import SparkSession, functions as F
spark = SparkSession.builder.getOrCreate()
events, users = spark.read.parquet("lake/events"), spark.read.parquet("lake/users")
spent = events.join(users, "user").groupBy("user", "country").agg(F.sum(F.col("amount").cast("double")).alias("spent"))
spent.write.mode("overwrite").parquet("lake/spent")
spark.stop()
"""


def write_lake(lake: Path) -> None:
    rng = np.random.default_rng(1)
    for name in ("events", "users"):
        (lake / name).mkdir(parents=True)
    for number in range(FILES):
        amounts = pa.array(rng.integers(1, 100_000, ROWS_A_FILE)).cast(pa.string())
        events = pa.table({"user": rng.integers(0, USERS, ROWS_A_FILE), "amount": amounts})
        pq.write_table(events, lake / f"events/{number}.parquet")
    users = pa.table({"user": np.arange(USERS), "country": rng.integers(0, 50, USERS)})
    pq.write_table(users, lake / "users/0.parquet")


def rehearse(tool: str, folder: Path) -> tuple[float, float, list[dict[str, str | float]]]:
    """The seconds until the first answer and until the last, and the runs on samples."""
    start = time.monotonic()
    command = [
        tool,
        "rehearse",
        "--restart",
        "--narrow=1",
        "--format=json",
        "--report=result.json",
        "--",
        *SUBMIT,
        "job.py",
    ]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        answers = [time.monotonic() - start for line in process.stderr or [] if line.startswith("After ")]
    if process.returncode:
        sys.exit("the rehearsal failed")
    return answers[0], time.monotonic() - start, json.loads((folder / "result.json").read_text())["rehearsal"]["runs"]


def plain_seconds(sample: Path) -> float:
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(sample, Path(folder, "lake"))
        Path(folder, "job.py").write_text(JOB)
        logging = ["--conf", "spark.eventLog.enabled=true", "--conf", f"spark.eventLog.dir={folder}"]
        start = time.monotonic()
        subprocess.run([*SUBMIT, *logging, "job.py"], cwd=folder, check=True, capture_output=True)
        return time.monotonic() - start


def main(tool: str) -> bool:
    firsts, wholes, ratios = [], [], []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_lake(folder / "lake")
        (folder / "job.py").write_text(JOB)
        for _ in range(RUNS):
            first, whole, runs = rehearse(tool, folder)
            plain = plain_seconds(Path(str(runs[-1]["log"])).parents[1] / "data")
            print(f"first answer {first:.0f} s, all {whole:.0f} s; {runs[-1]['duration_s']} s against {plain:.1f} s")
            firsts.append(first)
            wholes.append(whole)
            ratios.append(float(runs[-1]["duration_s"]) / plain)
    first, overhead = statistics.median(firsts), statistics.median(ratios) - 1
    print(f"Medians: first answer {first:.0f} s, all {statistics.median(wholes):.0f} s; the probe adds {overhead:.0%}")
    return overhead < MOST_OVERHEAD and first < MOST_FIRST_ANSWER_S


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sys.exit(not main(str(Path(sys.argv[1]).resolve())))
