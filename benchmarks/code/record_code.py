"""Rehearse each job of python_jobs.py and Jobs.scala, and then run it on all the rows. Do it on an idle machine.

record_code.py --tool FORESHOCK --data DIR --spark 4.1.4=VENV
"""

import argparse
import contextlib
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "accuracy"))

import record  # noqa: E402
from suite import batches, parquet, text  # noqa: E402

ROWS = 6_000_000
HEAP = {"spark.master": "local[2]", "spark.driver.memory": "1g", "spark.sql.shuffle.partitions": "16"}
# A worker may map this, over `spark.executor.cores`. pandas and Arrow map over a gigabyte before they hold a row.
PANDAS = HEAP | {"spark.executor.pyspark.memory": "2g"}
PYTHON = PANDAS | {"spark.executor.cores": "2"}
CASES = {
    "pandas-hot-group": PANDAS,
    "pandas-even-groups": PANDAS,
    "python-one-partition": PYTHON,
    "python-each-split": PYTHON,
    "python-words": PYTHON,
    "scala-group": HEAP,
    "scala-reduce": HEAP,
    "scala-collect": HEAP | {"spark.driver.maxResultSize": "0"},
    "scala-collect-few": HEAP | {"spark.driver.maxResultSize": "0"},
    "scala-passes": HEAP,
}


def trades(rng: Any, ids: Any) -> Any:
    import pyarrow as pa

    size = len(ids)
    trader = rng.integers(0, 40, size)
    trader[rng.random(size) < 0.7] = 7
    note = text("lot-", rng.integers(0, 10**9, size), "-venue-", rng.integers(0, 10**9, size))
    columns = {"id": ids, "trader": trader, "amount": rng.integers(1, 10**7, size), "note": note}
    return pa.table(columns | {"desk": rng.integers(0, 12, size)})


def write_tables(folder: Path) -> None:
    import pyarrow.csv

    for table in "trades", "ticks":
        (folder / table).mkdir(parents=True)
    parquet(trades, ROWS, 1_000_000)(folder / "trades")
    options = pyarrow.csv.WriteOptions(quoting_style="none", quoting_header="none")
    for index, part in enumerate(batches(trades, ROWS, 500_000)):
        pyarrow.csv.write_csv(part, folder / "ticks" / f"part-{index:02}.csv", options)


def compile_scala(home: Path, jar: Path) -> None:
    compiler = ["java", "-cp", f"{home}/jars/*", "scala.tools.nsc.Main", "-usejavacp", "-nowarn"]
    subprocess.run([*compiler, "-d", jar, HERE / "Jobs.scala"], check=True)


def workers_peak(group: int) -> int:
    """The most that a Python worker of this session has had in memory."""
    peaks = [0]
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if b"pyspark.daemon" in (process / "cmdline").read_bytes() and os.getsid(int(process.name)) == group:
                peaks += [int(size) * 1024 for size in re.findall(r"VmHWM:\s*(\d+)", (process / "status").read_text())]
    return max(peaks)


def record_case(args: argparse.Namespace, name: str, scratch: Path) -> dict[str, Any]:
    (venv,) = args.spark.values()
    home, folder = next(venv.glob("lib/python*/site-packages/pyspark")), HERE / "runs" / name
    local = {scratch: "/scratch", args.data: "/corpus", home: "/spark", venv: "/venv", HERE: "/app"}
    env = {"PATH": f"{venv}/bin:/usr/bin:/bin", "HOME": str(args.data), "SPARK_LOCAL_IP": "127.0.0.1"}
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "prod.conf").write_text(record.conf_text(CASES[name]))
    job = ["--class=Jobs", args.data / "jobs.jar"] if name.startswith("scala") else [HERE / "python_jobs.py"]
    submit = ["spark-submit", f"--properties-file={folder}/prod.conf", "--conf=spark.ui.enabled=false"]
    job += [name, args.data / "tables", scratch / "output"]
    rehearse = [args.tool, "rehearse", f"--name={name}", f"--work-dir={args.data}/work", "--restart", "--format=json"]
    done = subprocess.run([*rehearse, "--", *submit, *job], env=env, cwd=scratch, capture_output=True, text=True)
    if done.returncode > 1:
        sys.exit(done.stderr)
    for log in scratch.glob(f".foreshock/jobs/{name}/dev-*.log"):
        record.keep(log, folder / f"{log.stem}.zstd", local)
    print(name, json.loads(done.stdout).get("verdict"), flush=True)
    for side in "dev", "prod":
        record.keep(scratch / ".foreshock" / "jobs" / name / f"{side}-profile.json", folder / f"{side}.json", local)
    logging = {"enabled": "true", "dir": scratch / "events", "compress": "false", "rolling.enabled": "false"}
    (scratch / "events").mkdir()
    submit += [f"--conf=spark.eventLog.{key}={value}" for key, value in logging.items()]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    app, peak = subprocess.Popen([*submit, *job], env=env, cwd=scratch, start_new_session=True, **quiet), 0  # type: ignore[call-overload]
    while app.poll() is None:
        peak = max(peak, workers_peak(app.pid))
        time.sleep(0.25)
    record.keep(next((scratch / "events").glob("[!.]*")), folder / "prod.zstd", local)
    return {"passed": app.returncode == 0, "worker_bytes": peak}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tool", required=True)
    args = record.parse_with_spark(parser)
    if not (args.data / "tables").exists():
        write_tables(args.data / "tables")
    compile_scala(next(next(iter(args.spark.values())).glob("lib/*/site-packages/pyspark")), args.data / "jobs.jar")
    for name in (name for name in CASES if not (HERE / "runs" / name / "outcome.json").exists()):
        with tempfile.TemporaryDirectory() as scratch:
            outcome = record_case(args, name, Path(scratch))
        (HERE / "runs" / name / "outcome.json").write_text(json.dumps(outcome) + "\n")
        print(name, outcome, flush=True)


if __name__ == "__main__":
    main()
