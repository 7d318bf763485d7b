"""Hold the forecasts of the rehearsed jobs to their runs on all the rows: score_code.py FORESHOCK.

It exits with 1 on a failure that was not foreseen, a false alarm, or a worker's peak that misses its mark.
"""

import json
import statistics
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "accuracy"))

from answers import ask, miss  # noqa: E402

MOST_MISS_OF_A_PEAK = 0.3
MOST_MEDIAN_MISS_OF_TIME = 0.3
MIB = 1 << 20


def main(tool: str) -> None:
    print("| Job | On Spark | Verdict | Time | Forecast | Worker's peak | Forecast |\n|---|---|---|--:|--:|--:|--:|")
    wrong, times = [], []
    for folder in sorted((HERE / "runs").iterdir()):
        flags = [f"--{side}-profile={folder}/{side}.json" for side in ("dev", "prod")] + [
            f"--prod-conf={folder}/prod.conf"
        ]
        forecast = ask(tool, "forecast", *map(str, folder.glob("dev-*")), *flags)
        real, run = json.loads((folder / "outcome.json").read_text()), ask(tool, "inspect", f"{folder}/prod.zstd")
        cells = [folder.name, "passes" if real["passed"] else run["failure"]["kind"], forecast["verdict"]]
        if real["passed"] == (forecast["verdict"] == "fail"):
            wrong.append(folder.name)
        if real["passed"]:
            seconds = [run["duration_ms"] / 1000, forecast["duration_s"]["p50"]]
            times.append(miss(*seconds))
            cells += [f"{own:.0f} s" for own in seconds]
        if real["passed"] and real["worker_bytes"]:
            peaks = [real["worker_bytes"], max(stage.get("python_worker_bytes") or 1 for stage in forecast["stages"])]
            wrong += [folder.name] if miss(*peaks) > MOST_MISS_OF_A_PEAK else []
            cells += [f"{own / MIB:.0f} MiB" for own in peaks]
        print("| " + " | ".join(cells + [""] * (7 - len(cells))) + " |")
    print(f"\nMedian miss of time: {statistics.median(times):.0%}. Wrong: {', '.join(wrong) or 'none'}.")
    sys.exit(bool(wrong) or statistics.median(times) > MOST_MEDIAN_MISS_OF_TIME)


if __name__ == "__main__":
    main(sys.argv[1])
