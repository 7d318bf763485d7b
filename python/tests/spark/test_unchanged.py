"""`foreshock rehearse` on jobs as they are: no table is named, and there is no placeholder."""

import json
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from test_guard import HOME, SUBMIT, contents

import foreshock

pytestmark = pytest.mark.spark
MAILING = Path(__file__).with_name("unchanged") / "mailing.py"
EXAMPLES = HOME / "examples/src/main/python"
USERS, VISITS_A_DAY = 50_000, 500_000


def rehearse(folder: Path, *job: object, status: int) -> tuple[Any, str]:
    command = [foreshock.executable(), "rehearse", "--format=json", "--share=1%", "--", *SUBMIT, *job]
    before = contents(folder / "lake")
    done = subprocess.run(list(map(str, command)), cwd=folder, capture_output=True, text=True, check=False)
    assert contents(folder / "lake") == before
    assert done.returncode == status, done.stdout[:3000] + done.stderr
    return json.loads(done.stdout), done.stderr


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def test_short_one_row_in_a_million_is_found_with_its_line(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    lake, rng = tmp_path / "lake", np.random.default_rng(1)
    for day in range(4):
        users = rng.integers(0, USERS, VISITS_A_DAY)
        emails = [f"u{user}@host{user % 3}.org" for user in users]
        # Neither the longest nor the first of its column, and only the last of these days is read.
        if day in (0, 3):
            emails[400_000] = "u123.host1.org"
        (lake / f"visits/day={day}").mkdir(parents=True)
        pq.write_table(pa.table({"user": users, "email": emails}), lake / f"visits/day={day}/0.parquet")
    write(lake / "users.csv", "user;country\n" + "".join(f"{user};c{user % 2}\n" for user in range(USERS)))
    for day in (1, 2, 3):
        write(lake / f"rates/2026-01-0{day}/0.json", json.dumps({"country": f"c{day - 1}", "rate": day}))
    write(lake / "totals/yesterday.txt", "kept")

    failed, _ = rehearse(tmp_path, MAILING, status=1)
    line = next(number for number, text in enumerate(MAILING.read_text().splitlines(), 1) if "# breaks" in text)
    assert (failed["verdict"], failed["failure"]["location"]) == ("fail", {"file": str(MAILING), "line": line})
    assert sorted(failed["rehearsal"]["tables"]) == ["rates", "users", "visits"]

    monkeypatch.setenv("MENDED", "yes")
    passed, notes = rehearse(tmp_path, MAILING, status=0)
    assert "Reusing the sample" in notes and passed["rehearsal"]["limited"] == []
    rows = {one["table"]: one["rows"] for one in passed["inputs"]}
    assert (rows["visits"], rows["users"], rows["rates"]) == (2 * VISITS_A_DAY, USERS, 2)


def test_short_sparks_word_count_is_read_with_a_limit_and_named(tmp_path: Path) -> None:
    write(tmp_path / "lake/book.txt", "to be or not\n" * 30_000)
    result, notes = rehearse(tmp_path, EXAMPLES / "wordcount.py", "lake/book.txt", status=0)
    assert (result["verdict"], result["rehearsal"]["limited"]) == ("unknown", [str(tmp_path / "lake/book.txt")])
    assert "text cannot be sampled" in notes
    assert "be: 10000" in (tmp_path / ".foreshock/rehearsal/runs/0/console.txt").read_text()


def test_sparks_pi_reads_no_table(tmp_path: Path) -> None:
    result, _ = rehearse(tmp_path, EXAMPLES / "pi.py", status=0)
    assert (result["rehearsal"]["stopped"], len(result["rehearsal"]["runs"])) == ("no-tables", 1)
