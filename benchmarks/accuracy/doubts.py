"""Fit how far an operator's rows may be from their estimate, and write `doubts.json`.

    doubts.py [--tool target/release/examples/guess_misses]

Each guess in the recorded suites is held against production's own count. Its spread is chance, and three weighted
reasons for doubt, added as squares. The weights are those under which 80% of the misses lie within their spreads at the
least cost, by the pinball loss. The share that it prints is of suites left out of the fit.
"""

import argparse
import itertools
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from profiles import unpack
from run import CORPORA, HERE
from truth import read_run

Floats = NDArray[np.float64]
ROOT = HERE.parents[1]
DOUBTS = ROOT / "crates/foreshock-model/src/prices/doubts.json"
KINDS, REASONS = ("share", "matches", "groups"), ("distance", "miss", "departure")
WEIGHTS = (0, 0.005, 0.01, 0.02, 0.04, 0.07, 0.1, 0.15, 0.2, 0.3, 0.5, 0.7, 1)
INSIDE = 0.8
# Sketches count within this, so a smaller miss is none.
EXACT = 0.02


def misses_of(tool: Path, suite: str) -> list[tuple[str, bool, list[float]]]:
    """Each guess's kind, whether it was profiled, and its miss, its chance and its reasons."""
    found, seen = [], set()
    with tempfile.TemporaryDirectory() as data:
        profiles = unpack(HERE / suite, Path(data))
        for case in json.loads((HERE / suite / "cases.json").read_text()).values():
            logs = [HERE / suite / log for log in (case["dev_logs"][0], case["prod_log"])]
            if case.get("flags") or (logs[0], case["prod_data"]) in seen or read_run(logs[1]).failure:
                continue
            seen.add((logs[0], case["prod_data"]))
            names = (f"{name}.{'+'.join(case['tables'])}.json" for name in (case["dev_data"][0], case["prod_data"]))
            lines = subprocess.check_output([tool, *logs, *(profiles / name for name in names)], text=True)
            for guess in map(json.loads, lines.splitlines()):
                doubt = guess["doubt"]
                figures = [max(abs(guess["miss"]) - EXACT, 0), *(doubt[key] for key in ("chance", *REASONS))]
                found.append((doubt["kind"], doubt["is_profiled"], figures))
    return found


def spreads(figures: Floats, weights: Floats) -> Floats:
    found: Floats = np.sqrt(figures[:, 1:2] ** 2 + figures[:, 2:] ** 2 @ np.atleast_2d(weights).T ** 2)
    return found


def fit(figures: Floats) -> Floats:
    tried = np.array(list(itertools.product(WEIGHTS, repeat=len(REASONS))))
    beyond = figures[:, :1] - spreads(figures, tried)
    best: Floats = tried[np.maximum(INSIDE * beyond, (INSIDE - 1) * beyond).sum(axis=0).argmin()]
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tool", type=Path, default=ROOT / "target/release/examples/guess_misses")
    tool = parser.parse_args().tool
    guesses = [(suite, *guess) for suite in CORPORA for guess in misses_of(tool, suite)]
    fitted: dict[str, dict[str, list[float]]] = {kind: {} for kind in KINDS}
    for kind, name in itertools.product(KINDS, ("profiled", "unprofiled")):
        own = [guess for guess in guesses if guess[1:3] == (kind, name == "profiled")]
        suites, figures = np.array([guess[0] for guess in own]), np.array([guess[3] for guess in own])
        inside = sum(
            int((figures[out, :1] <= spreads(figures[out], fit(figures[~out]))).sum())
            for out in (suites == suite for suite in set(suites))
        )
        fitted[kind][name] = fit(figures).tolist()
        print(f"{kind}, {name}: {inside} of {len(own)} inside, with weights {fitted[kind][name]}")
    rows = (f' "{kind}": {json.dumps(weights)}' for kind, weights in fitted.items())
    DOUBTS.write_text("{\n" + ",\n".join(rows) + "\n}\n")


if __name__ == "__main__":
    main()
