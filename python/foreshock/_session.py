"""What is taken from a live Spark session: the plans of DataFrames, or a dev run. PySpark is imported only here, and
only once it is needed."""

import contextlib
import json
import os
import shutil
import subprocess
import tempfile
import time
import weakref
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, Protocol, TypeAlias, TypeGuard

from foreshock import _sites
from foreshock._errors import ForeshockError

Action: TypeAlias = Literal["write", "collect", "none"]
# How long Spark's listeners may take to catch up.
CATCH_UP_MS = 60_000


class DataFrame(Protocol):
    """PySpark's, classic or of Spark Connect."""

    @property
    def sparkSession(self) -> Any: ...


def is_frame(value: object) -> TypeGuard[DataFrame]:
    return hasattr(type(value), "sparkSession")


def write_concealed(path: Path, lines: Iterable[str], *flags: str) -> None:
    """The program has the one rule for secrets and constants, and writes the file whole or not at all."""
    from foreshock._command import executable

    with tempfile.TemporaryFile("w+", encoding="utf-8", newline="") as given:
        given.writelines(lines)
        given.seek(0)
        command = [os.fspath(executable()), "conceal", f"--output={path}", *flags]
        done = subprocess.run(command, stdin=given, capture_output=True, encoding="utf-8", check=False)
    if done.returncode:
        raise ForeshockError(done.stderr.strip().removeprefix("error: "))


def plan(
    *frames: DataFrame,
    output: str | os.PathLike[str],
    action: Action = "write",
    file_format: str = "parquet",
    partition_by: str | Sequence[str] = (),
) -> Path:
    """Store Spark's plans for DataFrames, and run none of them. A forecast takes the file for a dev log.

    `action` is what the job does with each one's rows: it writes them, collects them, or drops them.
    """
    from foreshock.spark._outputs import refuse, scanned_by
    from foreshock.spark._plan import plan_frames

    path = Path(output)
    if not frames or not all(map(is_frame, frames)):
        raise ForeshockError("give DataFrames alone: a plan stands in for the dev logs")
    if path.suffix.lower() != ".json":
        raise ForeshockError(f"a plan file's name ends in .json, and {path} does not")
    if path.is_file() and path.stat().st_size and b'"explain"' not in path.read_bytes():
        raise ForeshockError(f"{path} is no plan file, and would be lost: give another output")
    try:
        planned = plan_frames(
            frames, action, file_format, [partition_by] if isinstance(partition_by, str) else partition_by
        )
        scanned = [place for query in planned["queries"] for place in scanned_by(query["explain"])]
        refuse(path, [*scanned, *planned["locations"].values()])
    except ValueError as error:
        raise ForeshockError(str(error)) from None
    write_concealed(path, [json.dumps(planned | {"sites": _sites.of_frames(frames)})])
    return path


class Recording(os.PathLike[str]):
    """The event log of a `with record(spark)` block. Give it wherever a dev log goes."""

    def __init__(self, output: str | os.PathLike[str] | None) -> None:
        if output is None:
            folder = tempfile.mkdtemp(prefix="foreshock-")
            weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
            output = Path(folder, "dev.log")
        self.path = Path(output)
        self.has_ended = False

    def __fspath__(self) -> str:
        if not self.has_ended:
            raise ForeshockError("the recording is still running: use it after its `with` block")
        return str(self.path)

    def __repr__(self) -> str:
        return f"Recording({str(self.path)!r})"


@contextlib.contextmanager
def record(spark: Any, output: str | os.PathLike[str] | None = None) -> Iterator[Recording]:
    """Record what the session runs within the block, whether or not it keeps an event log of its own.

    Without `output`, the log lasts as long as the recording does.
    """
    if "connect" in type(spark).__module__:
        raise ForeshockError(
            "Spark Connect shows a client no events to record: call foreshock.forecast(df), which needs no dev run, "
            "or give the server's event log with job_group= or since="
        )
    recording, context, jvm = Recording(output), spark.sparkContext._jsc.sc(), spark._jvm
    if recording.path.exists() and not is_recording(recording.path):
        raise ForeshockError(f"{recording.path} is no event log, and would be lost: give another output")
    with tempfile.TemporaryDirectory(dir=recording.path.parent, prefix=".foreshock-") as folder:
        conf = context.getConf().set("spark.eventLog.compress", "false").set("spark.eventLog.rolling.enabled", "false")
        listener = jvm.org.apache.spark.scheduler.EventLoggingListener(
            context.applicationId(),
            jvm.scala.Option.empty(),
            jvm.java.net.URI(Path(folder).resolve().as_uri()),
            conf,
            context.hadoopConfiguration(),
        )
        opening = list(opening_events(spark))
        context.listenerBus().waitUntilEmpty(CATCH_UP_MS)
        listener.start()
        context.addSparkListener(listener)
        opening.append(event("ApplicationStart", App_Name=context.appName(), App_ID=context.applicationId()))
        try:
            with _sites.recording() as steps:
                yield recording
        finally:
            closing = event("ApplicationEnd")
            closing += json.dumps({"Event": "ForeshockProbe", "sites": _sites.of_steps(steps)}) + "\n"
            if not context.isStopped():
                context.listenerBus().waitUntilEmpty(CATCH_UP_MS)
                context.removeSparkListener(listener)
            listener.stop()
            (log,) = (path for path in Path(folder).iterdir() if not path.name.startswith("."))
            write_concealed(recording.path, whole_log(log, opening, closing), "--recording")
            recording.has_ended = True


def is_recording(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(9) in (b"", b'{"Event":')


def event(name: str, **fields: object) -> str:
    named = {key.replace("_", " "): value for key, value in fields.items()}
    stamped = {"Event": f"SparkListener{name}", "Timestamp": time.time_ns() // 10**6, **named}
    return json.dumps(stamped, separators=(",", ":")) + "\n"


def opening_events(spark: Any) -> Iterator[str]:
    """What the session's own log would have begun with: its settings and its executors."""
    from foreshock.spark._plan import session_settings

    context = spark.sparkContext
    at_start = dict(context.getConf().getAll())
    settings = {key: value for key, value in session_settings(spark).items() if key in at_start}
    java = {"Java Version": spark._jvm.java.lang.System.getProperty("java.version")}
    yield event("EnvironmentUpdate", Spark_Properties=settings, JVM_Information=java)
    executors = context._jsc.sc().statusStore().executorList(True).iterator()
    while executors.hasNext():
        executor = executors.next()
        manager = {"Executor ID": executor.id()}
        yield event("BlockManagerAdded", Block_Manager_ID=manager, Maximum_Memory=executor.maxMemory())
        if executor.totalCores():
            about = {"Host": executor.hostPort().rpartition(":")[0], "Total Cores": executor.totalCores()}
            yield event("ExecutorAdded", Executor_ID=executor.id(), Executor_Info=about)


def whole_log(log: Path, opening: list[str], closing: str) -> Iterator[str]:
    with log.open(encoding="utf-8") as lines:
        yield next(lines)
        yield from opening
        yield from lines
    yield closing
