"""Score TPC-DS against published runs on real clusters, and fail if accuracy has fallen.

    tpcds.py FORESHOCK TPCDS [--accept]

TPCDS is the folder that `clusters.py` describes, with its `score.py`. Prints the table of docs/accuracy.md,
where a miss is given as its median, its 90th percentile and its worst.
"""

import argparse
import csv
import json
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from run import markdown

Scores = dict[str, float]
# A query's forecast, and its published figures.
Pair = tuple[dict[str, Any], dict[str, str]]
HERE = Path(__file__).resolve().parent
ACCEPTED = HERE / "accepted-tpcds.json"
# The CERN runs' shuffle blocks have the size of Zstandard frames, though their published settings name no codec.
MODES = {
    "CERN": ("cern-sf10000", []),
    "CERN, Zstandard": ("cern-sf10000", ["--", "--conf=spark.io.compression.codec=zstd"]),
    "CERN, no profile": ("cern-sf10000", ["--no-profile"]),
    "EKS": ("eks-sf1000", []),
    "EKS, no profile": ("eks-sf1000", ["--no-profile"]),
}
MISSES = {
    "Records read": "input_records",
    "Bytes read": "input_bytes",
    "Tasks": "tasks",
    "Shuffle": "shuffle_write_bytes",
    "Task time": "executor_run_time_s",
    "Time": "duration_s",
    "Spill": "disk_spill_bytes",
}
# A refit moves every figure a little.
SLACK = 0.03
# Less spill than this is none, as in score.py.
LEAST_SPILL_BYTES = 2**30
# These have nothing to score once no spill is forecast where there was none.
MAY_BE_ABSENT = {f"disk_spill_bytes_{part}" for part in ("miss_median", "miss_p90", "miss_worst", "scatter")}
HIGHER_IS_BETTER = {"queries", "spills_foreseen", "interval_coverage", "narrower_coverage", "wider_coverage"}
# A wider interval is no worse where less is known, and the count of spills is the published runs'.
NOT_HELD = {"wider_ratio_median", "spills"}


def miss(pair: Pair) -> float:
    low, high = sorted((float(pair[0]["duration_s"]["p50"]), float(pair[1]["duration_s"])))
    return high / low - 1


def width(pair: Pair) -> float:
    return float(pair[0]["duration_s"]["p90"] / pair[0]["duration_s"]["p10"])


def verdicts(pairs: list[Pair]) -> Scores:
    """Every published query passed."""
    said = [forecast["verdict"] for forecast, _ in pairs]
    return {
        "false_alarms": said.count("fail"),
        "unknown_share": said.count("unknown") / len(said),
        "pass_miss_worst": max((miss(pair) for pair in pairs if pair[0]["verdict"] == "pass"), default=0),
    }


def halves(pairs: list[Pair]) -> Scores:
    """One width for all can cover a whole suite, but not the narrower and the wider half apart."""
    by_width, scores = sorted(pairs, key=width), {}
    for name, half in (("narrower", by_width[: len(pairs) // 2]), ("wider", by_width[len(pairs) // 2 :])):
        spans = [(forecast["duration_s"], float(run["duration_s"])) for forecast, run in half]
        scores[f"{name}_coverage"] = statistics.fmean(span["p10"] <= real <= span["p90"] for span, real in spans)
        scores[f"{name}_ratio_median"] = statistics.median(map(width, half))
    return scores


def spills(pairs: list[Pair]) -> Scores:
    both = [
        (forecast["disk_spill_bytes"]["p50"] > LEAST_SPILL_BYTES, float(run["disk_spill_bytes"]) > LEAST_SPILL_BYTES)
        for forecast, run in pairs
        if run["disk_spill_bytes"]
    ]
    foreseen = both.count((True, True))
    scores = {"spills": foreseen + both.count((False, True)), "spills_foreseen": foreseen}
    return {**scores, "false_spills": both.count((True, False))} if both else {}


def score(tool: Path, folder: Path, cluster: str, flags: list[str]) -> Scores:
    published = folder / "published" / f"{cluster}.csv"
    with tempfile.TemporaryDirectory() as kept:
        command: list[str | Path] = [sys.executable, "-B", folder / "score.py", folder / "dev.zstd", published]
        command += ["--tool", tool, "--keep", kept, *flags]
        lines = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()
        runs = {run["query"]: run for run in csv.DictReader(published.read_text().splitlines())}
        pairs = [(json.loads(path.read_text()), runs[path.stem]) for path in sorted(Path(kept).iterdir())]
    scores = json.loads(lines[-1]) | verdicts(pairs) | halves(pairs) | spills(pairs)
    # A bias may move either way, the seconds are the machine's, and verdicts are scored here.
    left_out = ("_bias", "seconds", "unknown", "sure_miss_worst")
    return {key: round(value, 3) for key, value in scores.items() if not key.endswith(left_out)}


def table(modes: dict[str, Scores]) -> str:
    cells = {
        "Queries": "{queries}",
        "False alarms": "{false_alarms}",
        "Unknown": "{unknown_share:.0%}",
        "Worst miss of time among `pass`": "{pass_miss_worst:.0%}",
        **{
            name: f"{{{key}_miss_median:.0%}} ({{{key}_miss_p90:.0%}}; {{{key}_miss_worst:.0%}})"
            for name, key in MISSES.items()
        },
        "Spills foreseen": "{spills_foreseen} of {spills}",
        "Spills foreseen wrongly": "{false_spills}",
        "Narrower half: p90 over p10, runs inside": "{narrower_ratio_median:.2f}, {narrower_coverage:.0%}",
        "Wider half: p90 over p10, runs inside": "{wider_ratio_median:.2f}, {wider_coverage:.0%}",
    }

    def cell(form: str, scores: Scores) -> str:
        try:
            return form.format(**scores)
        except KeyError:  # It was not published.
            return ""

    rows = [[name, *(cell(form, scores) for scores in modes.values())] for name, form in cells.items()]
    return markdown(["TPC-DS", *modes], rows)


def has_fallen(key: str, accepted: float | None, now: float | None) -> bool:
    """A figure that was never accepted, or has vanished, has fallen too."""
    if accepted is None or now is None:
        return now is not None or key not in MAY_BE_ABSENT
    if key in HIGHER_IS_BETTER:
        return now < accepted - SLACK
    return key not in NOT_HELD and now > accepted + SLACK * max(accepted, 1)


def fallen(accepted: dict[str, Scores], scored: dict[str, Scores]) -> Iterator[str]:
    for name in accepted | scored:
        before, after = accepted.get(name, {}), scored.get(name, {})
        keys = (key for key in before | after if has_fallen(key, before.get(key), after.get(key)))
        yield from (f"{name}: {key} went from {before.get(key)} to {after.get(key)}" for key in keys)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tool", type=lambda path: Path(path).resolve())
    parser.add_argument("folder", type=Path)
    parser.add_argument("--accept", action="store_true")
    args = parser.parse_args()
    scored = {name: score(args.tool, args.folder, *mode) for name, mode in MODES.items()}
    print(table(scored))
    if args.accept:
        ACCEPTED.write_text(json.dumps(scored, indent=1) + "\n")
    lines = list(fallen(json.loads(ACCEPTED.read_text()), scored))
    sys.exit("\n".join(["Accuracy has fallen:", *lines]) if lines else 0)


if __name__ == "__main__":
    main()
