"""Hold `check` and the fixes that were tried to what the daily jobs did on real Spark: score_daily.py FORESHOCK.

It needs only the recorded logs, and exits with 1 if a change is misjudged or a fix's time misses its mark.
"""

import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
sys.path[:0] = [str(HERE), str(HERE.parent / "accuracy")]

import daily_jobs as jobs  # noqa: E402
from answers import ask, miss  # noqa: E402

# A harmful change's fix, as the gate on that change gives it; and any fix by any command. The two runs of
# `native-function` differ by less than one job's runs do, and it misses most.
MOST_MISS_OF_A_CHANGES_FIX = 0.3
MOST_MISS = 0.5


def log(version: str, dataset: str) -> str:
    return str(HERE / "runs" / f"{version}.{dataset}.zstd")


def profile(version: str, dataset: str) -> str:
    return str(HERE / "runs" / f"{version.split('+')[0]}.{dataset}.json")


def seconds(tool: str, version: str) -> float:
    return float(ask(tool, "inspect", log(version, "prod"))["duration_ms"]) / 1000


def judges_changes(tool: str) -> bool:
    print("| Change | Before | After | Forecast | `check` |\n|---|--:|--:|--:|---|")
    right = []
    for version in jobs.CHANGES:
        job = version.split("+")[0]
        with tempfile.TemporaryDirectory() as folder:
            config = f"{folder}/foreshock.toml"
            gate = [f"--against={log(job, 'prod')}", f"--prod-profile={profile(job, 'prod')}", f"--output={config}"]
            subprocess.run([tool, "init", log(version, "dev"), *gate], check=True, capture_output=True)
            (judged,) = ask(tool, "check", f"--config={config}")["pipelines"]
        failed = [check["name"] for check in judged["checks"] if not check["ok"]]
        right.append(("slowdown" in failed) if "harmful" in version else not failed)
        times = [seconds(tool, job), seconds(tool, version), judged["duration_s"]["p50"]]
        said = ("stops it: " + ", ".join(failed) if failed else "passes") + ("" if right[-1] else " (wrong)")
        print(f"| {version} | " + " | ".join(f"{time:.0f} s" for time in times) + f" | {said} |")
    return all(right)


def after_fix(result: Any, kind: str) -> float | None:
    fixes = [fix for finding in result["findings"] for fix in finding["fixes"] if fix["kind"] == kind]
    return float(fixes[0]["duration_s"]) if fixes else None


def times_fixes(tool: str) -> bool:
    print("\n| Fix | Before | After | `forecast` | `--against` | `inspect` |\n|---|--:|--:|--:|--:|--:|")
    misses: dict[str, list[float]] = {"forecast": [], "--against": [], "inspect": []}
    wrong = []
    for kind, before, after in jobs.FIXES:
        flags = [f"--{dataset}-profile={profile(before, dataset)}" for dataset in ("dev", "prod")]
        results = {
            "forecast": ask(tool, "forecast", log(before, "dev"), *flags, f"--prod-conf={HERE / 'prod.conf'}"),
            "--against": ask(
                tool, "forecast", log(before, "dev"), *flags, f"--against={log(before.split('+')[0], 'prod')}"
            ),
            "inspect": ask(tool, "inspect", log(before, "prod"), f"--profile={profile(before, 'prod')}"),
        }
        real, cells = seconds(tool, after), []
        for command, result in results.items():
            time = after_fix(result, kind)
            misses[command] += [miss(time, real)] if time else []
            cells.append(f"{time:.0f} s ({time / real - 1:+.0%})" if time else "not offered")
        was = "failed" if results["inspect"]["failure"] else f"{seconds(tool, before):.0f} s"
        time = after_fix(results["--against"], kind) or 1e9
        is_off = before in jobs.CHANGES and miss(time, real) > MOST_MISS_OF_A_CHANGES_FIX
        wrong += [kind] if is_off or set(cells) == {"not offered"} else []
        print(f"| {kind} | {was} | {real:.0f} s | {' | '.join(cells)} |")
    for command, own in misses.items():
        print(f"\n`{command}` offers {len(own)}: median miss {statistics.median(own):.0%}, worst {max(own):.0%}.")
    return not wrong and all(one <= MOST_MISS for own in misses.values() for one in own)


if __name__ == "__main__":
    held = [judges_changes(sys.argv[1]), times_fixes(sys.argv[1])]
    sys.exit(not all(held))
