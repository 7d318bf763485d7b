"""Forecast a Spark pipeline's first production run from a small dev run.

Each function runs the `foreshock` command of the same name. Further keyword arguments become its flags:
`prod_conf="prod.conf"` is `--prod-conf=prod.conf`, `True` is a bare flag, a list repeats the flag, and a dict
repeats it with `KEY=VALUE`.
"""

from collections.abc import Mapping, Sequence

from foreshock import _sites
from foreshock._command import Option, Source, executable, execute
from foreshock._errors import ForeshockError
from foreshock._report import Finding, Forecast, Interval, Report, Unknown
from foreshock._session import DataFrame, Recording, plan, record

__all__ = [
    "Finding",
    "Forecast",
    "ForeshockError",
    "Interval",
    "Recording",
    "Report",
    "Unknown",
    "check",
    "compare",
    "dbt",
    "drift",
    "executable",
    "forecast",
    "forecast_each_job_group",
    "inspect",
    "outlook",
    "plan",
    "profile",
    "record",
    "sample",
    "shape",
    "tune",
    "verify",
]

_sites.start()


def inspect(log: Source, **options: Option) -> Report:
    """What a run did, and what is already wrong with it."""
    return execute(Report, "inspect", [log], options)


def forecast(
    *dev_logs: Source | DataFrame,
    scale: float | None = None,
    rows: int | str | Mapping[str, int | str] | None = None,
    rounds: int | None = None,
    dev_profile: Source | None = None,
    prod_profile: Source | None = None,
    prod_conf: Source | None = None,
    prod_spark: str | None = None,
    history: Sequence[Source] = (),
    against: Source | None = None,
    prices: Source | None = None,
    output: Source | None = None,
    **options: Option,
) -> Forecast:
    """Forecast the production run from one or more dev runs.

    `against` is a production log of the code before a change, and `prices` a file of prices. The result then has a
    `change`, or a `cost`.

    Without a dev run, give DataFrames on production's own tables, a SQL file or a plan file: no query is run.
    DataFrames take the options of `plan` too.
    """
    options |= {
        "scale": scale,
        "rows": rows,
        "rounds": rounds,
        "dev_profile": dev_profile,
        "prod_profile": prod_profile,
        "prod_conf": prod_conf,
        "prod_spark": prod_spark,
        "history": history,
        "against": against,
        "prices": prices,
        "output": output,
    }
    return execute(Forecast, "forecast", dev_logs, options)


def forecast_each_job_group(*dev_logs: Source, **options: Option) -> Report:
    """Forecast each job group by itself, into `data["job_groups"]`. It takes the options of `forecast`."""
    return execute(Report, "forecast", dev_logs, options | {"each_job_group": True})


def tune(*dev_logs: Source | DataFrame, **options: Option) -> Report:
    """Find settings under which the run passes. It takes the options of `forecast` too."""
    return execute(Report, "tune", dev_logs, options)


def outlook(
    *logs: Source,
    growth: str | Mapping[str, str] | None = None,
    deadline: str | Mapping[str, str] | None = None,
    cache: Source | None = None,
    **options: Option,
) -> Report:
    """When each recurring job of these logs spills, misses its deadline and fails: `data["jobs"]`, soonest first."""
    return execute(Report, "outlook", logs, options | {"growth": growth, "deadline": deadline, "cache": cache})


def dbt(
    *dev_logs: Source,
    manifest: Source | None = None,
    new: str | Mapping[str, int | str] | None = None,
    threads: int | None = None,
    **options: Option,
) -> Report:
    """Forecast a dbt project model by model: `data["daily"]` and `data["full_refresh"]`.

    It takes the options of `forecast` too.
    """
    return execute(Report, "dbt", dev_logs, options | {"manifest": manifest, "new": new, "threads": threads})


def verify(forecast_file: Source, prod_log: Source | None = None, **options: Option) -> Report:
    """Hold a stored forecast, or that of a rehearsed job, against the real run."""
    return execute(Report, "verify", [forecast_file, *([prod_log] if prod_log else [])], options)


def compare(first_log: Source, second_log: Source, **options: Option) -> Report:
    """Split the gap between two runs by cause."""
    return execute(Report, "compare", [first_log, second_log], options)


def drift(dev: Source, prod: Source, **options: Option) -> Report:
    """Which settings differ between two logs or settings files, and which of those matter."""
    return execute(Report, "drift", [dev, prod], options)


def profile(*tables: Source, output: Source, **options: Option) -> Report:
    """Measure the volume and shape of tables, and store the profile in `output`."""
    return execute(Report, "profile", tables, options | {"output": output})


def shape(dev_profile: Source, prod_profile: Source, **options: Option) -> Report:
    """What production's data holds that dev's does not."""
    return execute(Report, "shape", [dev_profile, prod_profile], options)


def sample(*tables: Source, rows: int | str, output: Source, **options: Option) -> Report:
    """Write a dev data set that keeps the tables' shape, with `rows` rows in the largest."""
    return execute(Report, "sample", tables, options | {"rows": rows, "output": output})


def check(*pipelines: str, **options: Option) -> Report:
    """Hold the pipelines of foreshock.toml to their budgets."""
    return execute(Report, "check", pipelines, options)
