"""The probe's part in each Python process of a rehearsed job. Python imports a module of this name as it starts."""

from __future__ import annotations

import contextlib
import importlib.machinery
import importlib.util
import json
import re
import sys
import threading
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

HERE = Path(__file__).parent
CONNECT = "a Spark Connect server would run the job without the probe: use a master, such as local[*]"
LIBRARY = re.compile(r"^<|[/\\](site-packages|dist-packages|pyspark|py4j|lib[/\\]python[\d.]+)[/\\]")


def report(**fields: object) -> None:
    with (HERE.parent / "reports.jsonl").open("a", encoding="utf-8") as reports:
        reports.write(json.dumps(fields) + "\n")


def meter_tasks(module: ModuleType) -> None:
    """Reports a worker's peak memory as each task ends. Only Linux tells it."""
    contexts = module.TaskContext
    set_context = contexts._setTaskContext.__func__

    def peaks() -> tuple[int, int]:
        sizes = dict(re.findall(r"(VmHWM|VmPeak):\s*(\d+) kB", Path("/proc/self/status").read_text()))
        return int(sizes["VmHWM"]) * 1024, int(sizes["VmPeak"]) * 1024

    def metered(owner: Any, context: object) -> None:
        if context is None and owner is contexts and owner.get():
            with contextlib.suppress(OSError, KeyError):
                own = peaks()
                # A worker is used again. What an earlier task left in it is not of a task that added nothing.
                resident, mapped = fresh if left and own[0] < left[-1] + (1 << 20) else own
                report(kind="worker", stage=owner.get().stageId(), resident=resident, mapped=mapped)
                Path("/proc/self/clear_refs").write_text("5")
                left[:] = peaks()[:1]
        set_context(owner, context)

    left: list[int] = []
    fresh = peaks() if Path("/proc/self/status").exists() else (0, 0)
    contexts._setTaskContext = classmethod(metered)


def refuse_connect(module: ModuleType) -> None:
    """A client of Spark Connect starts no JVM, so it must be stopped here."""

    def refuse(*_arguments: object, **_options: object) -> None:
        report(kind="unguarded", reason=CONNECT)
        raise RuntimeError(CONNECT)

    module.SparkConnectClient.__init__ = refuse


def tell_lines(module: ModuleType) -> None:
    """Before a call into the JVM, tells the probe which line of the user's code makes it."""
    call, thread = module.JavaMember.__call__, threading.local()

    def told(member: Any, *arguments: object) -> object:
        frame: FrameType | None = sys._getframe(1)
        while frame and (LIBRARY.search(frame.f_code.co_filename) or frame.f_code.co_filename == __file__):
            frame = frame.f_back
        site = frame and (frame.f_code.co_filename, frame.f_lineno)
        if site and site != getattr(thread, "site", None):
            thread.site = site
            at = module.JavaMember("at", None, "z:org.apache.spark.sql.foreshock.Sites", member.gateway_client)
            # The job may also talk to a JVM that is not Spark's.
            with contextlib.suppress(module.Py4JError):
                call(at, *site)
        return call(member, *arguments)

    module.JavaMember.__call__ = told


CHANGES = {
    "pyspark.sql.connect.client.core": refuse_connect,
    "py4j.java_gateway": tell_lines,
    "pyspark.worker": meter_tasks,
}


class Watcher:
    """Sees each import."""

    def find_spec(self, name: str, path: list[str] | None, _target: object = None) -> object:
        spec = importlib.machinery.PathFinder.find_spec(name, path) if name in CHANGES else None
        if spec and spec.loader:
            spec.loader = Changing(spec.loader)  # type: ignore[assignment]
        return spec


class Changing:
    """A module's loader, which changes the module once it has run."""

    def __init__(self, loader: Any) -> None:
        self.loader = loader

    def __getattr__(self, name: str) -> object:
        return getattr(self.loader, name)

    def exec_module(self, module: ModuleType) -> None:
        # The loader of zip files gained `exec_module` only in Python 3.10.
        exec(self.loader.get_code(module.__name__), vars(module))
        CHANGES[module.__name__](module)

    def create_module(self, _spec: object) -> None:
        return None


def run_the_hidden_module() -> None:
    """This module takes the place of the installation's own, if it has one."""
    spec = importlib.machinery.PathFinder.find_spec(__name__, [entry for entry in sys.path if Path(entry) != HERE])
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


sys.meta_path.insert(0, Watcher())  # type: ignore[arg-type]
run_the_hidden_module()
