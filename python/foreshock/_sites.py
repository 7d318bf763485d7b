"""The line of the user's code that makes each operator of a DataFrame, for `record` and for plans.

Each new DataFrame notes its line and the DataFrames that it came from. Spark is asked nothing until a plan is wanted.
"""

from __future__ import annotations

import contextlib
import importlib.machinery
import itertools
import re
import sys
import weakref
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

# Where Spark 4 and Spark 3 define the class.
MODULES = ("pyspark.sql.classic.dataframe", "pyspark.sql.dataframe")
LIBRARY = re.compile(r"^<|[/\\](site-packages|dist-packages|pyspark|py4j|lib[/\\]python[\d.]+)[/\\]")
# These bound the memory and the time that a generated plan takes.
MOST_STEPS, MOST_NODES = 1000, 5000
COLUMN = re.compile(r"(\w+)#\d+")
CALL = re.compile(r"([\w<>]+)\((?=(\w+)#\d+)")
PYTHON_UDF = re.compile(r"([\w<>]+)\(((?:[^()]|\([^()]*\))*)\)#\d+")
# By a logical operator's name: its family, and the method that gives its keys.
OPERATORS = {
    "Join": ("join", "expressions"),
    "Window": ("window", "partitionSpec"),
    "Aggregate": ("aggregate", "groupingExpressions"),
    "Deduplicate": ("aggregate", "keys"),
    "Repartition": ("exchange", "expressions"),
    "RepartitionByExpression": ("exchange", "expressions"),
    "LogicalRelation": ("scan", "output"),
    **{name: (name.lower(), "expressions") for name in ("Sort", "Generate", "Expand", "Filter")},
}


@dataclass(eq=False)
class Step:
    """One call that made a DataFrame."""

    file: str
    line: int
    dataset: Any
    parents: list[Step]
    depth: int
    order: int = field(default_factory=itertools.count().__next__)


steps_of: weakref.WeakKeyDictionary[Any, Step] = weakref.WeakKeyDictionary()
recordings: list[list[Step]] = []


def note(made: Any) -> None:
    frame: FrameType | None = sys._getframe(2)
    given: list[Any] = []
    while frame and (LIBRARY.search(frame.f_code.co_filename) or frame.f_code.co_filename == __file__):
        # A checkpoint is there to let go of what came before it.
        if "checkpoint" not in frame.f_code.co_name.lower():
            given += [frame.f_locals.get(name) for name in ("self", "other")]
        frame = frame.f_back
    if frame and "_jdf" in vars(made):
        given += [getattr(one, "__dict__", {}).get("_df") for one in given]
        parents = [steps_of[one] for one in given if type(one) is type(made) and one is not made and one in steps_of]
        parents = [parent for parent in parents if parent.depth < MOST_STEPS]
        depth = max((parent.depth + 1 for parent in parents), default=0)
        step = steps_of[made] = Step(frame.f_code.co_filename, frame.f_lineno, made._jdf, parents, depth)
        for kept in recordings:
            kept += [step] * (len(kept) < MOST_STEPS)


def watch(module: ModuleType) -> None:
    make = module.DataFrame.__init__

    def noted(self: Any, *arguments: object, **options: object) -> None:
        make(self, *arguments, **options)
        note(self)

    module.DataFrame.__init__ = noted


class Watcher:
    """Sees PySpark being imported."""

    def find_spec(self, name: str, path: list[str] | None, _target: object = None) -> object:
        spec = importlib.machinery.PathFinder.find_spec(name, path) if name in MODULES else None
        if spec and spec.loader:
            spec.loader = Watching(spec.loader)  # type: ignore[assignment]
        return spec


class Watching:
    """A module's loader, which watches the module once it has run."""

    def __init__(self, loader: Any) -> None:
        self.loader = loader

    def __getattr__(self, name: str) -> object:
        return getattr(self.loader, name)

    def exec_module(self, module: ModuleType) -> None:
        self.loader.exec_module(module)
        watch(module)


def start() -> None:
    for name in MODULES:
        if name in sys.modules:
            watch(sys.modules[name])
    sys.meta_path.insert(0, Watcher())  # type: ignore[arg-type]


@contextlib.contextmanager
def recording() -> Iterator[list[Step]]:
    """The steps of the DataFrames that exist now, and of those made within the block."""
    kept = list(steps_of.values())[-MOST_STEPS // 2 :]
    recordings.append(kept)
    try:
        yield kept
    finally:
        recordings[:] = [other for other in recordings if other is not kept]


def of_frames(frames: Iterable[Any]) -> dict[str, object]:
    return of_steps(steps_of[frame] for frame in frames if frame in steps_of)


def of_steps(last: Iterable[Step]) -> dict[str, object]:
    """What a DataFrame's plan has that no earlier one had, its line made."""
    steps, pending = set(), list(last)
    while pending:
        if (step := pending.pop()) not in steps:
            steps.add(step)
            pending += step.parents
    seen: set[int] = set()
    operators: dict[tuple[object, ...], dict[str, object]] = {}
    for step in sorted(steps, key=lambda step: step.order):
        # The session may have been stopped, and a line is never worth an error.
        with contextlib.suppress(Exception):
            for operator, name, text in (site for node in new_nodes(step.dataset, seen) for site in sites_in(node)):
                about = {"operator": operator, "name": name, "columns": list(dict.fromkeys(COLUMN.findall(text)))}
                operators.setdefault((operator, name, text), about | {"file": step.file, "line": step.line})
    return {"operators": list(operators.values())}


def new_nodes(dataset: Any, seen: set[int]) -> Iterator[Any]:
    identity = sys.modules["pyspark"].SparkContext._jvm.java.lang.System.identityHashCode
    pending = [dataset.queryExecution().analyzed()]
    while pending and len(seen) < MOST_NODES:
        node = pending.pop()
        # A view's operators were made by another line than the one that reads it.
        if (key := identity(node)) not in seen and node.nodeName() != "View":
            seen.add(key)
            yield node
            children = node.children()
            pending += [children.apply(place) for place in range(children.size())]


def sites_in(node: Any) -> Iterator[tuple[str, str | None, str]]:
    """Each one's family, its name, and its keys or arguments as Spark prints them."""
    if known := OPERATORS.get(node.nodeName()):
        family, keys = known
        yield family, table_of(node) if family == "scan" else None, getattr(node, keys)().toString()
    expressions = node.expressions().toString()
    for name, arguments in PYTHON_UDF.findall(expressions):
        yield "udf", name, arguments
    for name, column in CALL.findall(expressions.partition("(")[2]):
        yield name.removeprefix("try_"), None, f"{column}#0"


def table_of(relation: Any) -> str | None:
    if relation.catalogTable().isDefined():
        return str(relation.catalogTable().get().identifier().table())
    files = relation.relation()
    is_files = files.getClass().getSimpleName() == "HadoopFsRelation"
    return Path(files.location().rootPaths().head().toString()).name if is_files else None
