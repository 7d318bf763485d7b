"""Running the `foreshock` program."""

import json
import os
import subprocess
import tempfile
import warnings
from collections.abc import Iterator, Mapping, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from foreshock._errors import ForeshockError
from foreshock._report import Report
from foreshock._session import DataFrame, is_frame, plan

Source: TypeAlias = str | os.PathLike[str]
Option: TypeAlias = Source | float | bool | Sequence[Source] | Mapping[str, str | float] | None
R = TypeVar("R", bound=Report)
OF_A_PLAN = ("action", "file_format", "partition_by", "save_plan")


def executable() -> Path:
    """The program that came with this package, or the one that `FORESHOCK_BIN` names."""
    if chosen := os.environ.get("FORESHOCK_BIN"):
        return Path(chosen)
    for file in metadata.files("foreshock") or []:
        if file.name in ("foreshock", "foreshock.exe"):
            return Path(file.locate()).resolve()
    raise ForeshockError("the package has no foreshock program: install it again, or set FORESHOCK_BIN")


def flags(options: Mapping[str, Option]) -> Iterator[str]:
    for name, value in options.items():
        flag = "--" + name.rstrip("_").replace("_", "-")
        if value is True:
            yield flag
        elif isinstance(value, Mapping):
            yield from (f"{flag}={key}={item}" for key, item in value.items())
        elif isinstance(value, Sequence) and not isinstance(value, str):
            yield from (f"{flag}={os.fspath(item)}" for item in value)
        elif value is not None and value is not False:
            yield f"{flag}={os.fspath(value) if isinstance(value, os.PathLike) else value}"


def as_files(
    command: str, inputs: Sequence[Source | DataFrame], options: Mapping[str, Option], folder: str
) -> tuple[Sequence[Any], Mapping[str, Option]]:
    """DataFrames become one plan file, which takes the options that say what the job does with them."""
    if is_frame(frame := options.get("for_")):
        options = {**options, "for_": plan(frame, output=Path(folder, "for.json"))}
    if not any(map(is_frame, inputs)):
        return inputs, options
    if command in ("profile", "sample"):
        raise ForeshockError(f"{command} takes the paths of tables: for a DataFrame, use foreshock.spark.{command}")
    given: dict[str, Any] = {name: options[name] for name in OF_A_PLAN if options.get(name) is not None}
    frames: Sequence[Any] = inputs
    path = plan(*frames, output=given.pop("save_plan", Path(folder, "plan.json")), **given)
    return [path], {name: value for name, value in options.items() if name not in OF_A_PLAN}


def execute(kind: type[R], command: str, inputs: Sequence[Source | DataFrame], options: Mapping[str, Option]) -> R:
    """Run a command once, and keep its result in every format."""
    with tempfile.TemporaryDirectory() as folder:
        paths, options = as_files(command, inputs, options, folder)
        files = [Path(folder, f"report.{extension}") for extension in ("txt", "md", "html")]
        arguments = [command, *flags(options), *flags({"format": "json", "report": files}), "--", *paths]
        done = subprocess.run([executable(), *arguments], capture_output=True, encoding="utf-8", check=False)
        if done.returncode not in (0, 1):
            message = done.stderr.strip().removeprefix("error: ")
            raise ForeshockError(message or f"foreshock {command} ended with status {done.returncode}")
        text, markdown, page = (file.read_text(encoding="utf-8") for file in files)
    for line in done.stderr.splitlines():
        if line.startswith("warning: "):
            warnings.warn(line.removeprefix("warning: "), stacklevel=3)
    return kind(ok=done.returncode == 0, data=json.loads(done.stdout), text=text, markdown=markdown, html=page)
