"""Secrets and personal values are planted, everything that writes or prints is run, and none of them is found."""

import json
import os
import re
import shlex
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import foreshock

pytestmark = pytest.mark.spark
# Every planted text holds this word. Every planted number ends in these digits.
WORD, DIGITS = "PLANTED", "7319"
PLANTED = re.compile(rf"(?i){WORD}|{WORD.encode().hex()}|\b\d{{2,4}}{DIGITS}(\.0)?\b(?!\.)|4111.?1111")
SECRETS = {
    "spark.hadoop.fs.s3a.secret.key": f"{WORD}01xxxx",
    "spark.sql.catalog.lake.header.X-Tenant": f"{WORD}02xxxx",
    "spark.myapp.apiKey": f"{WORD}03xxxx",
    "spark.myapp.innocent": f"{WORD}04xxxx",
    "spark.myapp.pin": f"88{DIGITS}",
    "spark.myapp.oracle.url": f"jdbc:oracle:thin:scott/{WORD}05xxxx@localhost:1521/x",
    "spark.executorEnv.SENTRY_DSN": f"{WORD}06xxxx@localhost/1",
    "spark.executor.extraJavaOptions": f"-Dacme.code={WORD}07xxxx",
}
SMALL = {"spark.ui.enabled": "false", "spark.sql.shuffle.partitions": "2", "spark.driver.host": "127.0.0.1"}
SUBMIT = ["spark-submit", "--master=local[2]", "--conf", "spark.ui.enabled=false"]
HOT = f"hot.{WORD}@example.com"
QUERY = f"""
    SELECT email, name, salary, cast(amount AS double) AS amount, aes_encrypt(email, '{WORD}37aeskey1'),
           sha2(concat(email, '{WORD}salt'), 256) AS hashed, if(qty > 4, 'Ann {WORD}', '{WORD}, Bo') AS buyer,
           row_number() OVER (PARTITION BY email ORDER BY order_id) AS place, 100 / qty AS share,
           cast(concat(amount, 'x{WORD}') AS string) AS tagged
    FROM orders LEFT JOIN customers USING (email)
    WHERE email <> 'const.{WORD}@example.com' AND email NOT IN ('a{WORD}', 'b{WORD}') AND email NOT LIKE '%{WORD}_x%'
      AND order_id <> 4111111111111111"""
# These read nothing of the user's.
WITHOUT_INPUT = {"demo", "explain", "schema", "completions", "man"}
FORMATS = ["--report=out/{}.md", "--report=out/{}.html", "--report=out/{}.json"]


def write_tables(folder, rows, is_dirty):
    rng = np.random.default_rng(1)
    people = np.array([f"{WORD}{n}@example.com" for n in range(800)], dtype=object)
    email, amount = rng.choice(people, rows), rng.integers(1, 999, rows).astype(str).astype(object)
    if is_dirty:
        email[rng.random(rows) < 0.4] = HOT
        amount[[7, 7000]] = f"call {WORD}", "4111-1111-1111-1111"
    salary = np.arange(100, 900) * 10_000 + int(DIGITS)
    tables = {
        "orders": {"order_id": np.arange(rows), "email": email, "amount": amount, "qty": rng.integers(1, 9, rows)},
        "customers": {"email": people, "name": [f"{WORD}, Given{n}" for n in range(800)], "salary": salary},
    }
    for name, columns in tables.items():
        (folder / name).mkdir(parents=True)
        pq.write_table(pa.table(columns), folder / name / "0.parquet")


class Session:
    """Runs commands and calls, and keeps all that they print. What they write goes to `out`."""

    def __init__(self):
        self.printed, self.commands, self.calls = {}, set(), set()

    def run(self, line, *more, reports=True, status=(0, 1)):
        words = [*shlex.split(line), *map(str, more)]
        flags = [flag.format(f"{words[0]}-{len(self.printed)}") for flag in FORMATS if reports]
        done = subprocess.run(
            [foreshock.executable(), words[0], *flags, *words[1:]], capture_output=True, text=True, check=False
        )
        assert done.returncode in status, f"{line}: {done.stderr}"
        self.commands.add(words[0])
        self.printed[f"{len(self.printed)}: {line}"] = done.stdout + done.stderr
        return done.stdout

    def call(self, function, *arguments, **options):
        with warnings.catch_warnings(record=True) as warned:
            warnings.simplefilter("always")
            result = function(*arguments, **options)
        shown = vars(result) if isinstance(result, foreshock.Report) else result
        self.calls.add(function)
        self.printed[f"{len(self.printed)}: {function.__name__}"] = repr([shown, [one.message for one in warned]])
        return result

    def leaks(self):
        written = {str(path): path.read_text(errors="replace") for path in Path("out").rglob("*") if path.is_file()}
        found = ((name, text, PLANTED.search(text)) for name, text in (self.printed | written).items())
        return {name: text[max(at.start() - 150, 0) : at.end() + 30] for name, text, at in found if at}


@pytest.fixture(scope="module")
def spark(on_loopback, tmp_path_factory):
    from pyspark.sql import SparkSession

    folder, before = tmp_path_factory.mktemp("shop"), Path.cwd()
    os.chdir(folder)
    write_tables(folder / "dev", 5_000, is_dirty=False)
    write_tables(folder / "prod", 100_000, is_dirty=True)
    (folder / "out").mkdir()
    (folder / "logs").mkdir()
    logged = {"spark.eventLog.enabled": "true", "spark.eventLog.dir": str(folder / "logs")}
    own = {"spark.sql.warehouse.dir": str(folder / "warehouse"), "spark.sql.ansi.enabled": "true"}
    session = SparkSession.builder.master("local[2]").config(map=SMALL | SECRETS | logged | own).getOrCreate()
    yield session
    session.stop()
    os.chdir(before)


def frame(spark, data):
    for name in ("orders", "customers"):
        spark.read.parquet(f"{data}/{name}").createOrReplaceTempView(name)
    return spark.sql(QUERY)


def test_spark_and_the_program_conceal_a_profile_alike(spark):
    from foreshock.spark import profile

    kinds = "id % 7 = 0 AS flag", "date_add(date'2025-01-01', int(id % 40)) AS day", "id % 9 / 4 AS price"
    more = "timestamp_seconds(id % 30 * 86400.5) AS at", "decimal(id % 5) * 1.50 AS cost", "int(id % 11) AS code"
    tables = {name: spark.read.parquet(f"prod/{name}") for name in ("orders", "customers")}
    tables["kinds"] = spark.range(3000).selectExpr(*kinds, *more, "exp(id / 100) - 50 AS wide", "'é' || id % 3 AS word")
    stored = profile(tables, keys={"kinds": [["flag", "code"]]}, values=True, output="values.json")
    subprocess.run([foreshock.executable(), "conceal", "values.json", "--output=theirs.json"], check=True)
    ours = foreshock.spark._conceal.disclosed(stored, values=False, no_values=False)

    def figures(table):
        casts = [cast.get("patterns") for column in table["columns"] for cast in column.get("casts", [])]
        return casts, [(one["top"], one.get("quantiles", [])) for one in table["columns"] + table.get("keys", [])]

    for own, other in zip(ours["tables"], json.loads(Path("theirs.json").read_text())["tables"], strict=True):
        assert figures(own) == figures(other)
    (hot, *_), (row,) = (
        ours["tables"][0]["columns"][1]["top"],
        spark.sql(f"select crc32('{HOT}'), hash('{HOT}')").take(1),
    )
    assert (hot["value"], hot["fingerprint"], hot["hash"]) == (None, *row)


def use_the_session(spark, user):
    from pyspark.errors import PySparkException
    from pyspark.sql import functions as F

    import foreshock.spark

    user.call(foreshock.plan, frame(spark, "prod"), output="out/query.plan.json")
    user.call(foreshock.forecast, frame(spark, "prod"), save_plan="out/saved.plan.json")
    tables = {name: spark.read.parquet(f"prod/{name}") for name in ("orders", "customers")}
    user.call(foreshock.spark.profile, tables, output="out/notebook.json")
    user.call(foreshock.spark.sample, tables, rows=500, output="notebook-sample")
    tables["customers"].write.saveAsTable("people")
    spark.sql("ANALYZE TABLE people COMPUTE STATISTICS FOR ALL COLUMNS")
    user.call(foreshock.spark.metadata, spark, ["people"], output="out/catalog.json")
    user.call(foreshock.plan, spark.table("people"), output="out/catalog.plan.json")
    spark.conf.set("spark.myapp.later", f"{WORD}08xxxx")
    # A recording is an event log, whose constants `profile --for` needs. It holds no secret.
    with foreshock.record(spark, "out/plain.log"):
        spark.range(10).count()
    user.calls.add(foreshock.record)
    spark.sparkContext.setJobGroup("export", f"export for desc.{WORD}@example.com")
    with foreshock.record(spark, "dev.log"):
        frame(spark, "dev").cache().write.parquet("written")
    spark.sparkContext.setJobDescription(QUERY)
    with foreshock.record(spark, "prod.log"), pytest.raises(Exception, match="CAST_INVALID_INPUT"):
        frame(spark, "prod").write.parquet("failed")
    with foreshock.record(spark, "udf.log"), pytest.raises(PySparkException):
        tables["customers"].select(F.udf(lambda name: {}[name])("name")).collect()
    spark.stop()


def use_the_commands(user, root):
    Path("prod.conf").write_text("".join(f"{key} {value}\n" for key, value in SECRETS.items()))
    Path("query.sql").write_text(f"SET spark.myapp.other={WORD}09xxxx; SET fs.s3a.secret.key={WORD}10xxxx;{QUERY}")
    (log,) = Path("logs").iterdir()
    tables, submit = "prod/orders prod/customers", shlex.join([*SUBMIT, "--properties-file=prod.conf"])
    user.run("profile dev/orders dev/customers --for dev.log -o out/dev.json")
    user.run(f"profile {tables} --for dev.log -o out/prod.json")
    user.run(f"profile {tables} --for out/query.plan.json -o out/for-plan.json")
    user.run(f"profile {tables} --metadata -o out/metadata.json")
    for flags in ("", "--no-values"):
        user.run(f"profile prod/orders --for dev.log {flags} -o out/slice.json --where", f"email = '{HOT}'")
    user.run(
        f"profile {tables} --for dev.log --engine spark -o out/spark.json --spark-result",
        Path("out/result.json").absolute().as_uri(),
        "--spark-submit",
        submit,
    )
    user.run(f"sample {tables} --for dev.log --rows 1000 -o sample")
    user.run("shape out/dev.json out/prod.json --for dev.log")
    for one in (log, "dev.log", "prod.log", "udf.log"):
        user.run("inspect --plans", one)
        user.run("inspect --list", one)
    given = "--dev-profile out/dev.json --prod-profile out/prod.json --prod-conf prod.conf --rows orders=300M"
    assert "shaped like" in user.run(f"forecast dev.log {given} --why -o out/forecast.json")
    user.run("forecast prod.log --scale 100")
    user.run("forecast dev.log --scale 100 --each-job-group")
    user.run("forecast dev.log --against prod.log", status=(0, 1, 2))
    user.run("forecast out/query.plan.json --prod-profile out/for-plan.json --why")
    views = "--view orders=prod/orders --view customers=prod/customers"
    user.run(f"forecast query.sql {views} --save-plan out/sql.plan.json --spark-submit", submit)
    user.run("tune dev.log --scale 1000 -o out/tuned.conf")
    user.run(f"tune dev.log {given}")
    user.run("verify out/forecast.json prod.log")
    user.run("compare dev.log prod.log")
    user.run("drift dev.log prod.conf --all")
    user.run("cluster logs")
    user.run("calibrate dev.log -o out/calibration.json", reports=False, status=(0, 2))
    user.run("outlook dev.log prod.log udf.log --growth 5%/month --cache out/cache.json", status=(0, 1, 2))
    project = root / "benchmarks/accuracy/project"
    user.run("dbt --scale 10 --prod-conf prod.conf --manifest", project / "manifest.json", project / "dev.full.zstd")
    inline = f"spark-submit --conf spark.myapp.innocent={WORD}11xxxx job.py"
    user.run("init dev.log --scale 10 -o out/refused.toml --prod-conf", inline, reports=False, status=(2,))

    # Someone who asks for values gets them, and `check` still posts none.
    subprocess.run([foreshock.executable(), "profile", *tables.split(), "--values", "-o", "kept.json"], check=True)
    assert HOT in Path("kept.json").read_text()
    user.run("conceal kept.json -o out/concealed.json", reports=False)
    user.run(
        "init dev.log --name night --rows orders=300M --prod-profile kept.json -o out/foreshock.toml", reports=False
    )
    for style in ("text", "github", "junit"):
        user.run(f"check --config out/foreshock.toml --update-baseline --junit out/junit.xml --format {style}")
    job = [
        Path(__file__).with_name("job.py"),
        "{data}",
        "{output}",
        "select sum(cast(amount as int)) total from orders",
    ]
    conf = [f"--conf={key}={value}" for key, value in (SECRETS | {"spark.sql.ansi.enabled": "true"}).items()]
    user.run("rehearse prod/orders --", *SUBMIT, *conf, *job, status=(1,))


def use_the_package(user, root):
    given = {"dev_profile": "out/dev.json", "prod_profile": "out/prod.json", "prod_conf": "prod.conf"}
    user.call(foreshock.inspect, "prod.log", plans=True)
    user.call(foreshock.forecast, "dev.log", output="out/python.json", **given)
    user.call(foreshock.forecast_each_job_group, "dev.log", **given)
    user.call(foreshock.tune, "dev.log", **given)
    user.call(foreshock.outlook, "dev.log", growth="5%/month")
    project = root / "benchmarks/accuracy/project"
    user.call(
        foreshock.dbt, project / "dev.full.zstd", manifest=project / "manifest.json", scale=10, prod_conf="prod.conf"
    )
    user.call(foreshock.verify, "out/python.json", "prod.log")
    user.call(foreshock.compare, "dev.log", "prod.log")
    user.call(foreshock.drift, "dev.log", "prod.conf", all=True)
    user.call(foreshock.profile, "prod/orders", "prod/customers", output="out/python-profile.json")
    user.call(foreshock.shape, "out/dev.json", "out/python-profile.json")
    user.call(foreshock.sample, "prod/orders", rows=500, output="python-sample")
    user.call(foreshock.check, config="out/foreshock.toml")


def test_short_nothing_that_was_planted_is_written_or_printed(spark, root):
    user = Session()
    use_the_session(spark, user)
    use_the_commands(user, root)
    use_the_package(user, root)
    assert user.leaks() == {}

    page = subprocess.run([foreshock.executable(), "--help"], capture_output=True, text=True, check=True).stdout
    assert user.commands == set(re.findall(r"(?m)^  ([a-z]+)  ", page)) - WITHOUT_INPUT
    public = [
        getattr(package, name) for package in (foreshock, sys.modules["foreshock.spark"]) for name in package.__all__
    ]
    assert {one for one in public if not isinstance(one, type)} - user.calls == {foreshock.executable}
    for kept in ("kept.json", "dev.log", "prod.conf"):
        assert PLANTED.search(Path(kept).read_text())
