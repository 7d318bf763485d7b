"""Ask Foreshock a question, and say how far its answer is off."""

import json
import subprocess
import sys
from typing import Any


def ask(tool: str, *words: str) -> Any:
    done = subprocess.run([tool, *words, "--format=json"], capture_output=True, text=True, check=False)
    if done.returncode > 1:
        sys.exit(done.stderr)
    return json.loads(done.stdout)


def miss(foreseen: float, actual: float) -> float:
    return max(foreseen, actual) / min(foreseen, actual) - 1
