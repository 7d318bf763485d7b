"""Forecast every recorded case with its values and without, and fail if the two forecasts differ much.

    concealed.py FORESHOCK [--tpcds FOLDER]

The stored profiles and plans hold values and constants. `foreshock conceal` makes of them what the defaults write.
"""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import zstandard
from clusters import tables_by_group
from profiles import unpack
from run import CORPORA, HERE
from score import QUANTITIES as FLOORS
from score import miss

Json = dict[str, Any]
# A case's name, the arguments of its forecast, and the files among them that hold values.
Case = tuple[str, list[str | Path], list[Path]]
QUANTITIES = {"duration_s": 1.0, **FLOORS}
CLOSE, MOST = 0.02, 0.25


def recorded(corpus: Path, folder: Path) -> Iterator[Case]:
    profiles = unpack(corpus, folder)
    for name, case in json.loads((corpus / "cases.json").read_text()).items():
        sets = (case["dev_data"][0], case["prod_data"])
        dev, prod = (profiles / f"{dataset}.{'+'.join(case['tables'])}.json" for dataset in sets)
        cluster = [
            "--prod-conf",
            corpus / case["prod_conf"],
            "--prod-spark",
            case["prod_spark"],
            *case.get("flags", []),
        ]
        yield name, [corpus / case["dev_logs"][0], "--dev-profile", dev, "--prod-profile", prod, *cluster], [dev, prod]


def planned(folder: Path) -> Iterator[Case]:
    """The corpus's cases again, from Spark's plans in the place of dev runs."""
    stored = json.loads(zstandard.decompress((HERE / "plans/spark-4.1.4.json.zstd").read_bytes()))
    for name, arguments, (_, prod) in recorded(HERE / "corpus", folder):
        if text := stored.get(f"corpus/{name}"):
            plan = folder / f"{name}.plan.json"
            plan.write_text(text)
            yield name, [plan, *arguments[3:]], [plan, prod]


def tpcds(suite: Path, folder: Path) -> Iterator[Case]:
    profile = folder / "dev-profile.json"
    profile.write_bytes((suite / "dev-profile.json").read_bytes())
    sizes = {row["table"]: row["sf1000"] for row in csv.DictReader((suite / "rows.csv").read_text().splitlines())}
    read = set().union(*tables_by_group(suite / "dev.zstd", list(sizes)).values())
    rows = [f"--rows={table}={sizes[table]}" for table in sorted(read)]
    cluster: list[str | Path] = ["--prod-conf", suite / "published/eks-sf1000.conf"]
    yield "", [suite / "dev.zstd", "--each-job-group", "--dev-profile", profile, *rows, *cluster], [profile]


def forecasts(tool: Path, name: str, arguments: list[str | Path]) -> dict[str, Json]:
    done = subprocess.run([tool, "forecast", "--format=json", *arguments], capture_output=True, text=True, check=False)
    if done.returncode == 2:
        sys.exit(f"{name}: {done.stderr}")
    result = json.loads(done.stdout)
    return {group["job_group"]: group for group in result["job_groups"]} if "job_groups" in result else {name: result}


def both(tool: Path, case: Case) -> list[tuple[str, Json, Json]]:
    name, arguments, files = case
    with tempfile.TemporaryDirectory() as folder:
        copies: dict[str | Path, Path] = {file: Path(folder, file.name) for file in files}
        for file, copy in copies.items():
            subprocess.run([tool, "conceal", file, "--output", copy], check=True, capture_output=True)
        without = forecasts(tool, name, [copies.get(word, word) for word in arguments])
    return [(name, forecast, without[name]) for name, forecast in forecasts(tool, name, arguments).items()]


def outcome(forecast: Json) -> tuple[str, str | None]:
    return forecast["verdict"], forecast["failure"] and forecast["failure"]["kind"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tool", type=lambda path: Path(path).resolve())
    parser.add_argument("--tpcds", type=Path, help="the folder that clusters.py describes")
    args = parser.parse_args()
    suites = {name: lambda folder, name=name: recorded(HERE / name, folder) for name in CORPORA} | {"plans": planned}
    suites |= {"TPC-DS": lambda folder: tpcds(args.tpcds, folder)} if args.tpcds else {}
    print(f"| Suite | Cases | Same verdict and failure | Every median within {CLOSE:.0%} | Largest difference |")
    print("|---" * 5 + "|")
    problems = []
    for suite, cases in suites.items():
        with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(2) as pool:
            pairs = [
                pair for some in pool.map(lambda case: both(args.tool, case), cases(Path(folder))) for pair in some
            ]
        gaps = [
            max((miss(a[key]["p50"], b[key]["p50"], floor), name, key) for key, floor in QUANTITIES.items())
            for name, a, b in pairs
        ]
        changed = [f"{name}: {outcome(a)} became {outcome(b)}" for name, a, b in pairs if outcome(a) != outcome(b)]
        problems += changed + [f"{name}: {key} moved by {gap:.0%}" for gap, name, key in gaps if gap > MOST]
        close, (gap, name, key) = sum(gap <= CLOSE for gap, _, _ in gaps), max(gaps)
        largest = f"{gap:.1%} ({name}, `{key}`)" if gap else "none"
        print(f"| {suite} | {len(pairs)} | {len(pairs) - len(changed)} | {close} | {largest} |", flush=True)
    sys.exit("\n".join(["Without values, forecasts differ:", *problems]) if problems else 0)


if __name__ == "__main__":
    main()
