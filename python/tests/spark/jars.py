"""Other projects' jars, which Maven fetches into `.venvs/jars`."""

import subprocess
from pathlib import Path

JARS = Path(__file__).parents[3] / ".venvs/jars"


def jar(artifact: str) -> str:
    _, name, version = artifact.split(":")
    path = JARS / f"{name}-{version}.jar"
    if not path.exists():
        fetch = ["mvn", "--quiet", "--batch-mode", "dependency:copy", f"-Dartifact={artifact}"]
        subprocess.run([*fetch, f"-DoutputDirectory={JARS}"], check=True)
    return str(path)
