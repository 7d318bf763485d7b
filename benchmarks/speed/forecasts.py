"""Time forecasts of TPC-DS queries as their volume grows.

    forecasts.py FORESHOCK [DEV_LOG DEV_PROFILE]

Each job group of the log is forecast from a thousand to a hundred million times its rows, on a small and on a large
cluster. Without a log, the queries are those of the tests' recording. Times are CPU times, and include reading the log.
Exits 1 if a forecast takes a second.
"""

import json
import resource
import statistics
import subprocess
import sys
from pathlib import Path

RECORDINGS = Path(__file__).resolve().parents[2] / "crates/foreshock/tests/recordings"
SCALES = ("1k", "100k", "100M")
CLUSTERS = {
    "8 executors": "--executors=8 --cores=4 --memory=8g",
    "500 executors": "--executors=500 --cores=8 --memory=32g --conf=spark.sql.shuffle.partitions=4000",
}
MOST_SECONDS = 1.0


def forecast(tool: str, *words: str) -> str:
    done = subprocess.run([tool, "forecast", *words, "--format=json"], capture_output=True, text=True, timeout=120)
    if done.returncode not in (0, 1):
        sys.exit(done.stderr)
    return done.stdout


def cpu_seconds(tool: str, *words: str) -> float:
    def so_far() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    start = so_far()
    forecast(tool, *words)
    return so_far() - start


def main(tool: str, log: str, profile: str) -> bool:
    listed = json.loads(forecast(tool, log, "--each-job-group", "--scale=1"))["job_groups"]
    groups = [group["job_group"] for group in listed if not group["error"]]
    print(f"| {len(groups)} queries, median (slowest) | {' | '.join(f'{scale} times' for scale in SCALES)} |")
    print("|---" * (len(SCALES) + 1) + "|")
    slowest = 0.0
    for name, cluster in CLUSTERS.items():
        cells = []
        for scale in SCALES:
            flags = (log, f"--dev-profile={profile}", f"--scale={scale}", *cluster.split())
            times = {group: cpu_seconds(tool, *flags, f"--job-group={group}") for group in groups}
            worst = max(times, key=lambda group: times[group])
            cells.append(f"{statistics.median(times.values()):.2f} s ({times[worst]:.2f} s, {worst})")
            slowest = max(slowest, times[worst])
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    return slowest < MOST_SECONDS


if __name__ == "__main__":
    if len(sys.argv) not in (2, 4):
        sys.exit(__doc__)
    dev_log, dev_profile = sys.argv[2:] or (str(RECORDINGS / "star.dev.zstd"), str(RECORDINGS / "star.dev.json"))
    sys.exit(not main(sys.argv[1], dev_log, dev_profile))
