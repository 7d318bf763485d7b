"""Hold `forecast --against` to what changes to a job did on real Spark.

    against.py score --tool FORESHOCK
    against.py record --tool FORESHOCK --data DIR --spark 4.1.4=VENV

`score` needs only the recorded logs. It exits with 1 if the changes in nightly.py, or the accuracy benchmark's
rewrites, miss their marks, or if one of that benchmark's unchanged jobs is said to have moved. Record on an otherwise
idle machine. Production runs each version three times, and the log of its median run is kept.
"""

import argparse
import json
import statistics
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
sys.path[:0] = [str(HERE), str(HERE.parent / "accuracy")]

import nightly  # noqa: E402
from answers import ask, miss  # noqa: E402
from suite import LAPTOP, ensure_table  # noqa: E402
from truth import read_run  # noqa: E402

SPARK = "4.1.4"
PRODUCTION = {"spark.master": "local[2]", "spark.driver.memory": "2g", "spark.sql.shuffle.partitions": "32"}
TODAY = "nightly"
CHANGES = [name for name in nightly.PIPELINES if name != TODAY]
# Production's log cannot show a table that only the change reads.
NEW_TABLES = {"added-join": (f"--rows=users={nightly.PROD_EVENTS // 10}",)}
# Two runs of one job differ by up to this much, so `same` is right within it.
NOISE = 0.13
ROUNDS = 3
SUITES = ("corpus", "extra", "steps", "field", "breaks")


def record(args: argparse.Namespace) -> None:
    import record as recorder

    for dataset in nightly.DATASETS:
        for table in nightly.TABLES:
            ensure_table(nightly, args.data, dataset, table)
    args.suite, args.out = HERE / "nightly.py", HERE
    args.spark = {SPARK: Path(args.spark.removeprefix(f"{SPARK}=")).resolve()}
    (HERE / "runs").mkdir(exist_ok=True)
    for name in CHANGES:
        recorder.record(args, f"{name}.dev", name, "dev", LAPTOP, SPARK, 0)
    # Each version runs once in a round, so that a slow minute of the host's falls on all alike.
    tries: dict[str, list[Path]] = {name: [] for name in nightly.PIPELINES}
    for turn in range(ROUNDS):
        for name, logs in tries.items():
            logs.append(HERE / recorder.record(args, f"{name}.{turn}", name, "prod", PRODUCTION, SPARK, 0))
    for name, logs in tries.items():
        logs.sort(key=lambda path: seconds(args.tool, str(path)))
        print(name, *(f"{seconds(args.tool, str(path)):.1f} s" for path in logs))
        logs.pop(ROUNDS // 2).replace(log(f"{name}.prod"))
        for other in logs:
            other.unlink()


def seconds(tool: str, log: str) -> float:
    return float(ask(tool, "inspect", log)["duration_ms"]) / 1000


def log(run: str) -> str:
    return str(HERE / "runs" / f"{run}.zstd")


@dataclass(frozen=True)
class Change:
    """The logs of one change."""

    name: str
    dev: str
    before: str
    after: str
    flags: tuple[str, ...] = ()


@dataclass(frozen=True)
class Marks:
    """The most that a set of changes may get wrong."""

    directions: int
    median_miss: float
    worst_miss: float


OWN_MARKS = Marks(directions=0, median_miss=0.15, worst_miss=0.25)
# No log shows what a moving window frame costs, so that rewrite's undoing is missed.
REWRITES_MARKS = Marks(directions=1, median_miss=0.2, worst_miss=0.4)


def judge(tool: str, changes: list[Change], marks: Marks) -> bool:
    print("| Change | Before | After | Forecast (80% interval) | Direction | Miss |")
    print("|---|--:|--:|--:|---|--:|")
    misses, unchanged, right, inside = [], [], 0, 0
    for change in changes:
        forecast = ask(tool, "forecast", change.dev, f"--against={change.before}", *change.flags)
        time, said = forecast["duration_s"], forecast["change"]["direction"]
        before, after = seconds(tool, change.before), seconds(tool, change.after)
        is_right = miss(before, after) <= NOISE if said == "same" else (said == "slower") == (after > before)
        misses.append(miss(time["p50"], after))
        unchanged.append(miss(before, after))
        right += is_right
        inside += time["p10"] <= after <= time["p90"]
        shown = "{p50:.1f} s ({p10:.1f} to {p90:.1f})".format(**time)
        verdict = said if is_right else f"{said}: wrong"
        print(f"| {change.name} | {before:.1f} s | {after:.1f} s | {shown} | {verdict} | {misses[-1]:.0%} |")
    median = statistics.median(misses)
    print(f"\nOf {len(changes)}, the direction is right in {right}, and the time is inside the interval in {inside}.")
    print(f"The median miss is {median:.0%}, and the worst {max(misses):.0%}.")
    print(f"Guessing no change would miss by {statistics.median(unchanged):.0%}.")
    held = len(changes) - right <= marks.directions and median <= marks.median_miss and max(misses) <= marks.worst_miss
    print("" if held else f"That is past {marks}.\n")
    return held


def recorded_cases() -> dict[str, Any]:
    """The accuracy benchmark's cases that passed in production, with their logs' whole paths."""
    cases = {}
    for suite in SUITES:
        folder = HERE.parent / "accuracy" / suite
        for name, case in json.loads((folder / "cases.json").read_text()).items():
            logs = {"dev": str(folder / case["dev_logs"][-1]), "prod": str(folder / case["prod_log"])}
            if not read_run(Path(logs["prod"])).failure:
                cases[f"{suite}/{name}"] = case | logs
    return cases


def rewrites(cases: dict[str, Any]) -> list[Change]:
    """Each slow job whose rewrite was recorded too: that rewrite, and its undoing."""
    changes = []
    for name, slow in cases.items():
        if fixed := cases.get(f"{name}_fixed"):
            changes.append(Change(f"{name}, rewritten", fixed["dev"], slow["prod"], fixed["prod"]))
            changes.append(Change(f"{name}, undone", slow["dev"], fixed["prod"], slow["prod"]))
    return changes


def false_alarms(tool: str, cases: dict[str, Any]) -> int:
    """Hold each job's dev run against production's run of the same code."""
    alarms = 0
    for name, case in cases.items():
        forecast = ask(tool, "forecast", case["dev"], f"--against={case['prod']}")
        change = forecast["change"]
        warnings = [finding["rule"] for finding in change["new_findings"] if finding["severity"] != "note"]
        if change["direction"] != "same" or forecast["failure"] or warnings:
            alarms += 1
            print(f"{name}: {change['time_ratio']['p50']:.2f} times as long, {warnings}, {change['plan']}")
    print(f"Of {len(cases)} jobs whose code did not change, {alarms} are said to be slower, faster or at risk.")
    return alarms


def score(tool: str) -> bool:
    today = log(f"{TODAY}.prod")
    own = [Change(name, log(f"{name}.dev"), today, log(f"{name}.prod"), NEW_TABLES.get(name, ())) for name in CHANGES]
    cases = recorded_cases()
    held = [judge(tool, own, OWN_MARKS), judge(tool, rewrites(cases), REWRITES_MARKS)]
    return false_alarms(tool, cases) == 0 and all(held)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("score").add_argument("--tool", required=True)
    recording = commands.add_parser("record")
    recording.add_argument("--data", type=lambda path: Path(path).resolve(), required=True)
    recording.add_argument("--spark", required=True, metavar=f"{SPARK}=VENV")
    recording.add_argument("--tool", required=True)
    args = parser.parse_args()
    if args.command == "record":
        record(args)
    else:
        sys.exit(not score(args.tool))


if __name__ == "__main__":
    main()
