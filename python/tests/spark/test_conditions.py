"""The manual's table of error conditions, against the installed Spark's own list."""

import json
import re
import zipfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.spark
pyspark = pytest.importorskip("pyspark")


def test_short_the_table_has_every_condition_of_data_and_of_limits():
    jar = next((Path(pyspark.__file__).parent / "jars").glob("spark-common-utils_*"))
    with zipfile.ZipFile(jar) as files:
        name = max(name for name in files.namelist() if re.fullmatch(r"error/error-(conditions|classes)\.json", name))
        conditions = json.loads(files.read(name))
    wanted = {name for name, own in conditions.items() if own.get("sqlState", "")[:2] in {"21", "22", "23", "53", "54"}}
    listed = re.findall(r"`([A-Z_\d]{8,})`", (Path(__file__).parents[3] / "docs/failures.md").read_text())
    assert len(wanted) > 40 and wanted - set(listed) == set()
    assert len(listed) == len(set(listed))
