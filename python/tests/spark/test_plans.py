"""Forecasts without a dev run, and dev runs recorded from a live session, on classic Spark and on Spark Connect."""

import json
import os
import random
import shlex
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import foreshock

pytestmark = pytest.mark.spark
EVENTS, USERS = 200_000, 5_000
SMALL = {
    "spark.ui.enabled": "false",
    "spark.sql.shuffle.partitions": "2",
    "spark.driver.host": "127.0.0.1",
    "spark.hadoop.fs.azure.account.key.lake": "hunter2hunter2",
}
SCRIPT = """\ufeff-- Spending by segment; runs nightly.\r
SET spark.sql.autoBroadcastJoinThreshold = -1;\r
DROP TABLE IF EXISTS kept;
create or replace temp view buys as select * from events where note <> 'a;b' and user < 2500;
CREATE TABLE default.spent USING parquet PARTITIONED BY (segment) AS
  SELECT user, sum(price) AS total, segment FROM buys JOIN users USING (user) GROUP BY user, segment;
CREATE TABLE tops (who BIGINT COMMENT 'a, b', amount DOUBLE) USING parquet;
INSERT INTO tops SELECT user, total FROM default.spent;
INSERT INTO kept SELECT who FROM tops;
CACHE TABLE tops;
/* the report; */ SELECT max(amount) FROM tops;;
VACUUM kept
"""


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("lake"), np.random.default_rng(1)
    ids = np.arange(EVENTS)
    events = {"id": ids, "user": rng.integers(0, USERS, EVENTS), "price": rng.random(EVENTS), "note": ids.astype(str)}
    pq.write_to_dataset(pa.table(events | {"day": ids % 4}), folder / "events", partition_cols=["day"])
    users = {"user": np.arange(USERS), "segment": rng.choice(["new", "loyal"], USERS)}
    pq.write_to_dataset(pa.table(users), folder / "users")
    return folder


def settings(warehouse):
    return SMALL | {"spark.sql.warehouse.dir": str(warehouse)}


@pytest.fixture(scope="module")
def classic(on_loopback, tmp_path_factory):
    from pyspark.sql import SparkSession

    builder = SparkSession.builder.master("local[2]").config(map=settings(tmp_path_factory.mktemp("warehouse")))
    session = builder.getOrCreate()
    yield session
    session.stop()


@pytest.fixture(scope="module")
def connect(on_loopback, tmp_path_factory):
    import pyspark

    if int(pyspark.__version__.split(".")[0]) < 4:
        pytest.skip("before Spark 4, PySpark ships no Connect server")
    from pyspark.sql.connect.session import SparkSession

    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    bound = {"spark.connect.grpc.binding.address": "127.0.0.1", "spark.connect.grpc.binding.port": port}
    flags = [f"--conf={key}={value}" for key, value in (settings(tmp_path_factory.mktemp("warehouse")) | bound).items()]
    server = "--class=org.apache.spark.sql.connect.service.SparkConnectServer"
    home = Path(pyspark.__file__).parent
    command = [home / "bin/spark-submit", "--master=local[2]", *flags, server, "spark-internal"]
    with subprocess.Popen(command, env=os.environ | {"SPARK_HOME": str(home)}, stderr=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.5)
            assert process.poll() is None
            session = SparkSession(f"sc://127.0.0.1:{port}")
            session.url = f"sc://127.0.0.1:{port}"
            yield session
            session.stop()
        finally:
            process.terminate()


@pytest.fixture(params=["classic", "connect"])
def spark(request):
    return request.getfixturevalue(request.param)


def spending(spark, lake):
    events, users = (spark.read.parquet(str(lake / name)) for name in ("events", "users"))
    return events.where("day = 1").join(users, "user").groupBy("user", "segment").sum("price")


def rows_of(forecast):
    return {one["table"]: (one["rows"], one["source"]) for one in forecast.data["inputs"]}


def test_a_dataframe_is_forecast_and_not_run(spark, lake, tmp_path):
    before = sorted(spark.sql("SET").collect())
    fatal = spending(spark, lake).selectExpr("*", "raise_error('it ran') AS error")
    forecast = foreshock.forecast(fatal, save_plan=tmp_path / "plan.json")
    assert rows_of(forecast) == {"events": (EVENTS, "profile"), "users": (USERS, "profile")}
    assert forecast.input_records.p50 == pytest.approx(EVENTS / 4 + USERS, rel=0.01)
    assert (forecast.data["dev"], forecast.data["target"]["cores"]) == (None, 2)
    assert "No query was run" in forecast.text
    assert "hunter2" not in (tmp_path / "plan.json").read_text()
    assert sorted(spark.sql("SET").collect()) == before
    assert foreshock.forecast(tmp_path / "plan.json").duration_s == forecast.duration_s


def test_what_the_job_does_with_the_rows_decides_how_it_fails(spark, lake):
    events = spark.read.parquet(str(lake / "events"))
    assert foreshock.forecast(events, rows="500M").failure is None
    assert foreshock.forecast(events, rows="500M", action="collect").failure is not None
    plain, parted = (foreshock.forecast(events.repartition(3), partition_by=by) for by in ((), "day"))
    assert (plain.output_files.p50, parted.output_files.p50) == (3, 12)


def test_rows_that_the_program_makes_are_counted_in_the_plan(spark):
    forecast = foreshock.forecast(spark.range(0, 10**9, 4).selectExpr("id % 7 AS k").groupBy("k").count())
    assert rows_of(forecast) == {"input1": (250_000_000, "the plan")}


def test_the_catalogs_statistics_stand_in_for_files_without_metadata(spark):
    spark.range(3000).selectExpr("id", "id % 10 AS k").write.format("json").saveAsTable("lines")
    frame = spark.table("lines").groupBy("k").count()
    assert rows_of(foreshock.forecast(frame))["default.lines"][1] == "guessed from its size"
    spark.sql("ANALYZE TABLE lines COMPUTE STATISTICS FOR ALL COLUMNS")
    assert rows_of(foreshock.forecast(spark.table("lines")))["default.lines"] == (3000, "profile")


def test_several_folders_of_a_table_are_only_those(classic, lake):
    frame = classic.read.parquet(*(str(lake / f"events/day={day}") for day in (0, 2)))
    assert rows_of(foreshock.forecast(frame)) == {"events": (EVENTS // 2, "profile")}


def test_a_size_that_nothing_knows_is_asked_for(classic):
    frame = classic.createDataFrame([(1,)], "a int").distinct()
    with pytest.raises(foreshock.ForeshockError, match="--rows input1=N"):
        foreshock.forecast(frame)
    assert rows_of(foreshock.forecast(frame, rows={"input1": 50})) == {"input1": (50, "--rows")}


def test_a_script_changes_no_table(spark, lake):
    from foreshock.spark._statements import plan_script

    spark.range(5).write.mode("overwrite").saveAsTable("kept")
    for name in ("events", "users"):
        spark.read.parquet(str(lake / name)).createOrReplaceTempView(name)
    try:
        planned = plan_script(spark, {"name": "job.sql", "sql": SCRIPT[1:], "action": "collect"})
    finally:
        spark.conf.unset("spark.sql.autoBroadcastJoinThreshold")
    assert [query["description"].split()[1] for query in planned["queries"]] == ["5", "8", "9", "11"]
    assert planned["left_out"] == [{"line": 12, "statement": "VACUUM"}]
    assert spark.table("kept").count() == 5
    assert not {"spent", "tops"} & {table.name for table in spark.catalog.listTables() if not table.isTemporary}


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("select 1;\nselect * from absent", "line 2.*absent"),
        ("selec 1", "nothing to forecast"),
        ("select from where (", "line 1.*Syntax error"),
        ("declare most = (select max(id) from range(9))", "would run a query"),
        ("select 1;\rselect '${run_date}'", r"line 2.*\$\{run_date\} has no value"),
        ("select '{{ ds }}'", "line 1.*placeholder"),
        ("select 1;\n/* a /* b */ select 2", r"line 2.*/\* is never closed"),
        ("begin select 1; select 2; end", "BEGIN"),
    ],
)
def test_a_statement_that_cannot_be_planned_is_named(spark, sql, message):
    from foreshock.spark._statements import plan_script

    with pytest.raises(ValueError, match=message):
        plan_script(spark, {"name": "job.sql", "sql": sql, "action": "write"})


@pytest.mark.parametrize("way", ["spark-submit", "connect"])
def test_a_sql_file_is_forecast_step_by_step(way, lake, tmp_path, request, monkeypatch):
    monkeypatch.chdir(tmp_path)
    submit = ["spark-submit", "--master=local[2]", *(f"--conf={key}={value}" for key, value in SMALL.items())]
    if way == "connect":
        monkeypatch.setenv("SPARK_REMOTE", request.getfixturevalue("connect").url)
        submit = [sys.executable]
    Path("job.sql").write_text(SCRIPT.replace("INSERT INTO kept SELECT who FROM tops;", ""), encoding="utf-8")
    views = {name: str(lake / name) for name in ("events", "users")}
    with pytest.warns(UserWarning, match="VACUUM"):
        forecast = foreshock.forecast("job.sql", view=views, spark_submit=shlex.join(submit), save_plan="plan.json")
    made = {one["name"]: one["rows"] for one in forecast.data["data_sets"]}
    assert made["events"] == EVENTS
    assert made["tops"] == made["spent"] == pytest.approx(USERS / 2, rel=0.2)
    assert "SortMergeJoin" in json.loads(Path("plan.json").read_text())["queries"][0]["explain"]


def test_a_recording_holds_its_block_alone_and_checks_the_plans_forecast(classic, lake, tmp_path):
    frame = spending(classic, lake)
    planned = foreshock.forecast(frame, output=tmp_path / "forecast.json")
    classic.range(77).count()
    with foreshock.record(classic) as run:
        frame.write.parquet(str(tmp_path / "out"))
        with pytest.raises(foreshock.ForeshockError, match="still running"):
            foreshock.inspect(run)
    classic.range(77).count()
    again = foreshock.forecast(run, scale=1)
    assert again.input_records.p50 == EVENTS / 4 + USERS
    assert again.data["target"]["cores"] == 2
    assert planned.shuffle_write_bytes.p50 == pytest.approx(again.data["dev"]["shuffle_write_bytes"], rel=0.3)
    assert "hunter2" not in run.path.read_text()
    assert foreshock.verify(tmp_path / "forecast.json", run).data


def test_a_recording_outlasts_an_error_and_overwrites_only_a_log(classic, tmp_path):
    with pytest.raises(Exception, match="it ran"), foreshock.record(classic, tmp_path / "dev.log") as run:
        classic.range(9).selectExpr("raise_error('it ran')").collect()
    assert foreshock.inspect(run).data["failure"]
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(foreshock.ForeshockError, match="would be lost"), foreshock.record(classic, tmp_path / "notes"):
        pass


def test_spark_connect_has_nothing_to_record(connect):
    with pytest.raises(foreshock.ForeshockError, match=r"forecast\(df\)"), foreshock.record(connect):
        pass


TOTALS = "SELECT user, count(*) n FROM events GROUP BY user"


def script_of(spark, lake, sql):
    from foreshock.spark._statements import plan_script

    spark.read.parquet(str(lake / "events")).createOrReplaceTempView("events")
    return plan_script(spark, {"name": "job.sql", "sql": sql, "action": "none"})


@pytest.mark.parametrize(
    "create",
    [
        f"CREATE MATERIALIZED VIEW totals AS {TOTALS}",
        f"CREATE TEMPORARY TABLE totals AS {TOTALS}",
        f"CREATE OR REFRESH LIVE TABLE totals COMMENT 'as select' AS {TOTALS}",
        f"CREATE TABLE totals USING parquet {TOTALS}",
        f"CREATE TABLE totals USING parquet ({TOTALS})",
        f"create table totals with own as ({TOTALS}) select * from own",
        f"REPLACE TABLE totals SELECT user AS user, n FROM ({TOTALS})",
        f"CREATE TABLE fresh AS {TOTALS}; ALTER TABLE fresh RENAME TO totals",
    ],
)
def test_each_way_to_make_a_table_of_a_query_is_planned(classic, lake, create):
    classic.catalog.dropTempView("totals")
    planned = script_of(classic, lake, f"{create}; SELECT max(n) FROM totals")
    made, read = planned["queries"]
    assert ("events" in made["explain"], planned["left_out"]) == (True, [])
    assert made["write"]["mark"] in read["explain"]


def test_what_may_move_rows_and_has_no_plan_is_named(classic, lake):
    named = {
        "CREATE TABLE copy DEEP CLONE events": "CREATE TABLE",
        "CREATE FLOW f AS INSERT INTO t BY NAME SELECT 1": "CREATE FLOW",
        "REFRESH MATERIALIZED VIEW totals": "REFRESH MATERIALIZED",
        "ALTER TABLE events ADD CONSTRAINT paid CHECK (price > 0)": "ALTER TABLE",
        "EXECUTE IMMEDIATE 'SELECT 1'": "EXECUTE IMMEDIATE",
        "-- MAGIC %python": "%PYTHON",
    }
    silent = ["CREATE SCHEMA s", "GRANT SELECT ON t TO u", "REFRESH TABLE t", "CREATE TABLE c SHALLOW CLONE t"]
    planned = script_of(classic, lake, "\n-- COMMAND ----------\n".join([*named, *silent, TOTALS]))
    assert planned["left_out"] == [{"line": 2 * at + 1, "statement": word} for at, word in enumerate(named.values())]
    assert len(planned["queries"]) == 1


def test_variables_and_uncaching_shape_the_plans(classic, lake):
    sql = "SET of_day=3; CACHE TABLE events; SELECT * FROM events; UNCACHE TABLE events;"
    cached, plain = script_of(classic, lake, f"{sql} SELECT id FROM events WHERE day = ${{of_day}}")["queries"]
    assert "InMemoryRelation" in cached["explain"] and "InMemoryRelation" not in plain["explain"]
    assert "= 3)" in plain["explain"]


def test_no_call_writes_into_a_table_that_it_reads(spark, lake, monkeypatch):
    from foreshock.spark import metadata, profile, sample

    # This process has both kinds of session, and PySpark's functions follow this variable.
    if "connect" in type(spark).__module__:
        monkeypatch.setenv("SPARK_CONNECT_MODE_ENABLED", "1")
    before, events = sorted(lake.rglob("*")), lake / "events"
    whole, day = (spark.read.parquet(str(path)) for path in (events, events / "day=1"))
    spark.sql(f"CREATE TABLE IF NOT EXISTS listed USING parquet LOCATION '{lake / 'users'}'")
    for call in [
        lambda: profile({"events": whole}, output=events / "p.json"),
        lambda: profile({"events": day}, output=lake / "users/../events/p.json"),
        lambda: profile({"users": spark.table("listed")}, output=lake / "users/p.json"),
        lambda: metadata(spark, ["listed"], output=lake / "users/p.json"),
        lambda: sample({"events": whole}, rows=10, output=f"file://{events}/s"),
        lambda: foreshock.plan(whole, output=events / "plan.json"),
        lambda: foreshock.forecast(whole, output=events / "forecast.json"),
    ]:
        with pytest.raises((ValueError, foreshock.ForeshockError), match="lies inside the table"):
            call()
    assert sorted(lake.rglob("*")) == before


def test_a_table_that_is_given_as_sql_is_never_a_command(classic):
    from foreshock.spark._open import open_table

    classic.range(5).write.mode("overwrite").saveAsTable("kept")
    spec = {"name": "t", "kind": "sql", "options": {}}
    for command in ("DROP TABLE kept", "WITH none AS (SELECT 1) INSERT OVERWRITE kept SELECT * FROM none"):
        with pytest.raises(ValueError, match="must be one query"):
            open_table(classic, spec | {"source": command})
    assert open_table(classic, spec | {"source": "/* all */ FROM kept SELECT id;"}).source.count() == 5


def test_statements_are_cut_where_sparks_lexer_cuts_them(classic):
    """Each made-up statement is one that Spark parses whole, with semicolons hidden in all that can hide one."""
    from foreshock.spark._sql_text import statements

    comments = ["/* ; */", "/* /* ; */ '; */", "/* /*+ ; */", "-- '; \n", "-- ; \r", "-- a\\\n;b\n", "/*;--*/", " "]
    values = ["';'", '";"', "'\\';'", "r'\\'", 'R";\\"', "'--;'", "'/*;'", "1 AS `;``'`", "'\"'", "'a'';'"]
    rng = random.Random(1)
    made = [f"SELECT {rng.choice(comments)}{rng.choice(values)} {rng.choice(comments)}, {at}" for at in range(60)]
    found = [statement.text for statement in statements("".join(f"{rng.choice(comments)}{one};" for one in made))]
    assert found == [one.replace("\r", "\n") for one in made]
    for one in made:
        assert len(classic.sql(one).columns) == 2, one
