"""The probe's part in each Python process of a rehearsed job. Python imports a module of this name as it starts."""

from __future__ import annotations

import importlib.machinery
import importlib.util
import json
import sys
from pathlib import Path

HERE = Path(__file__).parent
CONNECT = "a Spark Connect server would run the job without the probe: use a master, such as local[*]"


def refuse_connect(*_arguments: object, **_options: object) -> None:
    with (HERE.parent / "reports.jsonl").open("a", encoding="utf-8") as reports:
        reports.write(json.dumps({"kind": "unguarded", "reason": CONNECT}) + "\n")
    raise RuntimeError(CONNECT)


class Watcher:
    """A client of Spark Connect starts no JVM, so it must be stopped here."""

    def find_spec(self, name: str, path: list[str] | None, _target: object = None) -> object:
        if name != "pyspark.sql.connect.client.core":
            return None
        spec = importlib.machinery.PathFinder.find_spec(name, path)
        if spec and spec.loader:
            spec.loader = Changing(spec.loader)  # type: ignore[assignment]
        return spec


class Changing:
    """A module's loader, which changes the module once it has run."""

    def __init__(self, loader: object) -> None:
        self.loader = loader

    def __getattr__(self, name: str) -> object:
        return getattr(self.loader, name)

    def exec_module(self, module: object) -> None:
        # The loader of zip files gained `exec_module` only in Python 3.10.
        exec(self.loader.get_code(module.__name__), vars(module))  # type: ignore[attr-defined]
        vars(module)["SparkConnectClient"].__init__ = refuse_connect

    def create_module(self, _spec: object) -> None:
        return None


def run_the_hidden_module() -> None:
    """This module takes the place of the installation's own, if it has one."""
    spec = importlib.machinery.PathFinder.find_spec(__name__, [entry for entry in sys.path if Path(entry) != HERE])
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


sys.meta_path.insert(0, Watcher())  # type: ignore[arg-type]
run_the_hidden_module()
