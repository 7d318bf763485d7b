"""A change, growth and the bill, from Python."""

import pytest

import foreshock


def test_a_change_has_a_direction_and_a_price(root):
    runs = root / "benchmarks/changes/runs"
    forecast = foreshock.forecast(
        runs / "udf.dev.zstd", against=runs / "nightly.prod.zstd", prices=root / "examples/prices.toml"
    )
    assert forecast.change["direction"] == "slower"
    assert forecast.cost["month"]["p50"] > forecast.change["cost_before"]["month"]["p50"] > 0
    assert "This change slows production" in forecast.markdown


def test_an_outlook_is_false_if_a_job_breaks_soon(root):
    log = root / "benchmarks/growth/past/hashed.218100.zstd"
    assert foreshock.outlook(log, growth={"events": "2x/year"}, today="2026-04-02", within="1y")
    outlook = foreshock.outlook(log, growth="10x/year", today="2026-04-02", within="1y")
    assert not outlook
    assert outlook.data["jobs"][0]["fails"]["date"]["p50"].startswith("2026")
    assert "<polyline" in outlook.html
    with pytest.raises(foreshock.ForeshockError, match="write a growth with its period"):
        foreshock.outlook(log, growth="6%")


def test_a_keyword_that_python_keeps_takes_an_underscore(tmp_path, dwell):
    (tmp_path / "clicks.csv").write_text("user_id,other\n1,2\n")
    table = foreshock.profile(tmp_path / "clicks.csv", for_=dwell / "dev.zstd", output=tmp_path / "p.json").data[
        "tables"
    ][0]
    assert table["unmeasured"] == ["other"]
