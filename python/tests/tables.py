"""Running the commands on tables that other libraries write."""

import json
import subprocess

import pyarrow.parquet as pq

from foreshock._command import executable


def run(*args, status=0):
    done = subprocess.run([executable(), *map(str, args)], capture_output=True, text=True, check=False)
    assert status in (None, done.returncode), done.stderr
    assert "panicked" not in done.stderr
    return done


def result(*args):
    return json.loads(run(*args, "--format", "json").stdout)


def profile(*args):
    """The first table's profile, with its values, and its columns by name."""
    table = result("profile", "--values", *args)["tables"][0]
    return table | {"columns": {column["name"]: column for column in table["columns"]}}


def write(folder, table, files=1):
    folder.mkdir(parents=True)
    rows = -(-len(table) // files)
    for index in range(files):
        pq.write_table(table.slice(index * rows, rows), folder / f"part-{index:03}.parquet")
    return folder


def counted(table):
    """The figures of a profile that `spark/iceberg_tables.py` has Spark count."""

    def figures(column):
        ends = column.get("quantiles", [])
        found = {"nulls": column["nulls"], "distinct": column["distinct"], "range": ends[:1] + ends[-1:] or None}
        return {key: figure for key, figure in found.items() if figure is not None}

    return {"rows": table["rows"], "columns": {name: figures(column) for name, column in table["columns"].items()}}
