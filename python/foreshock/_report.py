"""What a command returns."""

from dataclasses import dataclass
from html import escape
from typing import Any, Literal, NamedTuple


class Interval(NamedTuple):
    """A forecast and its 80% interval."""

    p10: float
    p50: float
    p90: float


class Finding(NamedTuple):
    """Something to know about a run, a forecast, or two profiles."""

    rule: str
    severity: Literal["error", "warning", "note"]
    message: str
    details: list[str]
    fix: str | None


class Unknown(NamedTuple):
    """Something that a forecast had to guess. A time is None where the run fails at that end."""

    subject: str
    low_s: float | None
    high_s: float | None
    remedy: str
    danger: str | None


@dataclass(frozen=True, repr=False)
class Report:
    """A command's result. It prints as text, and a notebook shows its HTML page."""

    ok: bool
    """False where the command exits 1: a failure is foreseen or a budget is broken."""
    data: dict[str, Any]
    """What `--format json` prints."""
    text: str
    markdown: str
    html: str

    @property
    def findings(self) -> list[Finding]:
        return [Finding(*(found[field] for field in Finding._fields)) for found in self.data.get("findings", [])]

    def __bool__(self) -> bool:
        """So that `assert foreshock.check()` can fail."""
        return self.ok

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and the notebook's apart.
        style = "width:100%;height:44rem;border:0;resize:vertical"
        return f'<iframe sandbox title="Foreshock report" style="{style}" srcdoc="{escape(self.html)}"></iframe>'


class Forecast(Report):
    """A forecast of the production run. A quantity that is unknown is None."""

    def _interval(self, name: str) -> Interval | None:
        quantity = self.data[name]
        return None if quantity is None else Interval(quantity["p10"], quantity["p50"], quantity["p90"])

    @property
    def verdict(self) -> Literal["pass", "fail", "unknown"]:
        """`unknown` where something that nobody measured could fail the run. The figures are given all the same."""
        verdict: Literal["pass", "fail", "unknown"] = self.data.get("verdict", "fail")
        return verdict

    @property
    def unknowns(self) -> list[Unknown]:
        """What was guessed, largest effect first."""
        return [Unknown(*(own[field] for field in Unknown._fields)) for own in self.data.get("unknowns", [])]

    @property
    def failure(self) -> str | None:
        """What stops the run first, such as `executor-out-of-memory`."""
        failure = self.data["failure"]
        return None if failure is None else str(failure["kind"])

    @property
    def cost(self) -> dict[str, Any] | None:
        """The price of a run and of a month, if `prices` was given."""
        return self.data.get("cost")

    @property
    def change(self) -> dict[str, Any] | None:
        """What the changed code does to production, if `against` was given."""
        return self.data.get("change")

    @property
    def duration_s(self) -> Interval | None:
        return self._interval("duration_s")

    @property
    def executor_run_time_s(self) -> Interval | None:
        return self._interval("executor_run_time_s")

    @property
    def shuffle_write_bytes(self) -> Interval | None:
        return self._interval("shuffle_write_bytes")

    @property
    def disk_spill_bytes(self) -> Interval | None:
        return self._interval("disk_spill_bytes")

    @property
    def peak_task_memory_bytes(self) -> Interval | None:
        return self._interval("peak_task_memory_bytes")

    @property
    def largest_task_records(self) -> Interval | None:
        return self._interval("largest_task_records")

    @property
    def input_records(self) -> Interval | None:
        return self._interval("input_records")

    @property
    def input_bytes(self) -> Interval | None:
        return self._interval("input_bytes")

    @property
    def tasks(self) -> Interval | None:
        return self._interval("tasks")

    @property
    def output_files(self) -> Interval | None:
        return self._interval("output_files")
