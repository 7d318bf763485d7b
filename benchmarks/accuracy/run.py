"""Score every recorded case from its stored profiles, and fail if accuracy has fallen.

    run.py FORESHOCK [--accept]

Prints the tables of docs/accuracy.md. `--accept` makes these scores the ones that later runs must keep.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from profiles import unpack

Scores = dict[str, float]
HERE = Path(__file__).resolve().parent
ACCEPTED = HERE / "accepted.json"
CORPORA = {
    "corpus": "shop.py",
    "extra": "shop.py",
    "field": "field.py",
    "steps": "steps.py",
    "breaks": "breaks.py",
    "lake": "lake.py",
}
MODES = {
    "all dev runs, profiles": [],
    "smallest dev run, profiles": ["--dev-runs", "1"],
    "smallest dev run alone": ["--dev-runs", "1", "--no-profiles"],
}
MISSES = {
    "Time": "duration",
    "Task time": "executor_run_time_s",
    "Shuffle": "shuffle_write_bytes",
    "Largest task's records": "largest_task_records",
    "Peak task memory": "peak_task_memory_bytes",
    "Spill": "disk_spill_bytes",
    "Files rewritten": "rewritten_files",
}
# A refit moves every figure a little.
SLACK = 0.03
MOST_UNKNOWN, LEAST_INSIDE = 0.1, 0.7


class Span(NamedTuple):
    """A run's interval of time."""

    width: float  # p90 over p10
    is_inside: bool


def score(tool: str, corpus: str, mode: str) -> tuple[Scores, list[Span]]:
    with tempfile.TemporaryDirectory() as data:
        unpack(HERE / corpus, Path(data))
        command = [sys.executable, "score.py", CORPORA[corpus], corpus, "--data", data, "--tool", tool, *MODES[mode]]
        lines = subprocess.run(command, cwd=HERE, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()
    scores = json.loads(lines[-1])
    return scores, [Span(*span) for span in scores.pop("intervals")]


def overall(suites: list[Scores], spans: list[Span]) -> Scores:
    """One width for all can cover a whole suite, but not the narrower and the wider half apart."""
    counts = ("cases", "failures", "failures_foreseen", "false_passes", "false_alarms", "unknown_though_passed")
    scores = {key: sum(suite[key] for suite in suites) for key in counts}
    scores["duration_miss_worst"] = max(suite["duration_miss_worst"] for suite in suites)
    spans = sorted(spans, key=lambda span: span.width)
    for name, half in (("narrower", spans[: len(spans) // 2]), ("wider", spans[len(spans) // 2 :])):
        scores[f"{name}_ratio_median"] = round(statistics.median(span.width for span in half), 3)
        scores[f"{name}_coverage"] = round(statistics.fmean(span.is_inside for span in half), 3)
    return scores


def markdown(header: list[str], rows: list[list[str]]) -> str:
    head, *body = (f"| {' | '.join(line)} |" for line in [header, *rows])
    return "\n".join([head, "|---" * len(header) + "|", *body, ""])


def verdicts_table(modes: dict[str, Scores]) -> str:
    cells = {
        "False passes": "{false_passes} of {failures}",
        "False alarms": "{false_alarms}",
        "Failures foreseen; the others are `unknown`": "{failures_foreseen} of {failures}",
        "`unknown`, of the runs that passed": "{unknown_though_passed} of {passed}",
        "Worst miss of time": "{duration_miss_worst:.0%}",
        "Narrower half: p90 over p10, runs inside": "{narrower_ratio_median:.2f}, {narrower_coverage:.0%}",
        "Wider half: p90 over p10, runs inside": "{wider_ratio_median:.2f}, {wider_coverage:.0%}",
    }
    columns = [scores | {"passed": scores["cases"] - scores["failures"]} for scores in modes.values()]
    return markdown(["", *modes], [[name, *(cell.format(**own) for own in columns)] for name, cell in cells.items()])


def misses_table(scored: dict[str, dict[str, Scores]]) -> str:
    def miss(scores: Scores, key: str) -> str:
        median, tail = (scores.get(f"{key}_miss_{part}") for part in ("median", "p90"))
        return "" if median is None else f"{median:.0%} ({tail:.0%})"

    rows = [
        [f"`{name}`, {scored[name][mode]['cases']}", mode, *(miss(scored[name][mode], key) for key in MISSES.values())]
        for name in CORPORA
        for mode in MODES
    ]
    return markdown(["Suite, cases", "From", *MISSES], rows)


def has_fallen(key: str, accepted: float, now: float | None) -> bool:
    if now is None:
        return True
    if key in ("cases", "failures", "failures_foreseen") or key.endswith("coverage"):
        return now < accepted - SLACK
    # A wider interval is no worse where less is known.
    return key != "wider_ratio_median" and now > accepted + SLACK * max(accepted, 1)


def unmet_aims(mode: str, scores: Scores) -> list[str]:
    """These hold whatever was accepted."""
    passed = scores["cases"] - scores["failures"]
    aims = {
        "a run that failed got `pass`": scores["false_passes"] == 0,
        "too many are `unknown`": "profiles" not in mode or scores["unknown_though_passed"] <= MOST_UNKNOWN * passed,
        "too few are inside": min(scores["narrower_coverage"], scores["wider_coverage"]) >= LEAST_INSIDE,
    }
    return [f"{mode}: {fault}" for fault, is_met in aims.items() if not is_met]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tool", type=lambda path: str(Path(path).resolve()))
    parser.add_argument("--accept", action="store_true")
    args = parser.parse_args()
    with ThreadPoolExecutor(2) as pool:
        running = {name: {mode: pool.submit(score, args.tool, name, mode) for mode in MODES} for name in CORPORA}
    scored = {name: {mode: run.result()[0] for mode, run in modes.items()} for name, modes in running.items()}
    scored["all"] = {
        mode: overall(
            [scored[name][mode] for name in CORPORA],
            [span for name in CORPORA for span in running[name][mode].result()[1]],
        )
        for mode in MODES
    }
    print(verdicts_table(scored["all"]), misses_table(scored), sep="\n")
    if args.accept:
        ACCEPTED.write_text(json.dumps(scored, indent=1) + "\n")
    fallen = [
        f"{name}, {mode}: {key} went from {accepted} to {scored[name][mode].get(key)}"
        for name, modes in json.loads(ACCEPTED.read_text()).items()
        for mode, scores in modes.items()
        for key, accepted in scores.items()
        if has_fallen(key, accepted, scored[name][mode].get(key))
    ]
    fallen += [fault for mode, scores in scored["all"].items() for fault in unmet_aims(mode, scores)]
    sys.exit("\n".join(["Accuracy has fallen:", *fallen]) if fallen else 0)


if __name__ == "__main__":
    main()
