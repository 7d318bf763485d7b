"""Record the daily jobs on real Spark, on an idle machine, and profile their tables. Runs that exist are kept.

record_daily.py --tool FORESHOCK --data DIR --spark 4.1.4=VENV
"""

import argparse
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path[:0] = [str(HERE), str(HERE.parent / "accuracy")]

import daily_jobs as jobs  # noqa: E402
import record  # noqa: E402
from suite import LAPTOP, ensure_table  # noqa: E402

SPARK = "4.1.4"
PRODUCTION = {"spark.master": "local[2]", "spark.driver.memory": "1g", "spark.sql.shuffle.partitions": "32"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tool", required=True)
    args = record.parse_with_spark(parser)
    args.suite, args.out = HERE / "daily_jobs.py", HERE
    (HERE / "runs").mkdir(exist_ok=True)
    (HERE / "prod.conf").write_text(record.conf_text(PRODUCTION))
    for dataset, conf, versions in [("dev", LAPTOP, jobs.IN_DEV), ("prod", PRODUCTION, jobs.PIPELINES)]:
        for job, tables in jobs.TABLES.items():
            folders = [ensure_table(jobs, args.data, dataset, table) for table in tables]
            for version in (version for version in versions if version.split("+")[0] == job):
                record.record(args, f"{version}.{dataset}", version, dataset, conf, SPARK, 0)
            logs = [f"--for={log}" for log in sorted(HERE.glob(f"runs/{job}*.dev.zstd"))]
            output = f"--output={HERE}/runs/{job}.{dataset}.json"
            subprocess.run([args.tool, "profile", *folders, *logs, output], check=True, capture_output=True)


if __name__ == "__main__":
    main()
