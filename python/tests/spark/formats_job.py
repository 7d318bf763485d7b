"""Writes tables of one format with Spark, and stores what Spark finds in them: formats_job.py KIND FOLDER"""

import json
import runpy
import subprocess
import sys
from pathlib import Path

import iceberg_tables
from iceberg_tables import counts
from pyspark.sql import SparkSession

from foreshock import executable

KIND, FOLDER = sys.argv[1], Path(sys.argv[2])
ROWS = """select id, if(id % 4 = 0, null, 'n' || id % 30) note, timestamp'2025-03-01' + interval 1 hour * id at,
    named_struct('zone', int(id % 7)) place, int(id % 2) part from range(0, 1000, 1, 1)"""
SETTINGS = {
    "iceberg": iceberg_tables.settings(FOLDER),
    "delta": {
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.databricks.delta.snapshotPartitions": "1",
    },
    "hudi": {"spark.serializer": "org.apache.spark.serializer.KryoSerializer"},
    "avro": {},
}
spark = SparkSession.builder.master("local[1]").config(map=iceberg_tables.SMALL | SETTINGS[KIND]).getOrCreate()


def command(*arguments):
    return subprocess.run(
        [executable(), *map(str, arguments), "--format=json"], check=True, stdout=subprocess.PIPE
    ).stdout


def engine(*arguments):
    """The answer of the command's job, which runs in this session."""
    job, answer = FOLDER / "job.py", FOLDER / "answer.json"
    command(*arguments, "--engine=spark", "--write-job", job, "--spark-result", answer.as_uri())
    runpy.run_path(str(job), run_name="__main__")
    found = json.loads(answer.read_text())
    job.unlink()
    answer.unlink()
    return found


def sampled(name, condition):
    account = json.loads(command("sample", FOLDER / "db" / name, "--rows=80", "--output", FOLDER / f"dev_{name}"))
    whole, own = spark.table(f"lake.db.{name}"), f"lake.dev_{name}.{name}"
    rows = spark.table(own).toJSON().collect()
    found = {
        "reported_rows": account["tables"][0]["rows"],
        "rows": len(rows),
        "has_same_schema": spark.table(own).schema == whole.schema,
        "foreign_rows": len(set(rows) - set(whole.toJSON().collect())),
        # Iceberg answers this one from the manifests' partitions.
        "filtered_rows": spark.table(own).where(condition).count(),
        "filtered_by_hand": sum(bool(row[0]) for row in spark.table(own).selectExpr(condition).collect()),
    }
    whole.limit(5).writeTo(own).append()
    return found | {"rows_after_append": spark.table(own).count()}


def iceberg():
    iceberg_tables.write_all(spark, FOLDER)
    conditions = {
        "evolved": "region = 'd%20'",
        "vectors": "kind = 'odd' and at >= '2025-03-02'",
        "migrated": "part = 1",
        "plain": "id > 9",
    }
    found = {
        name: {"counts": counts(spark.table(f"lake.db.{name}")), "sample": sampled(name, condition)}
        for name, condition in conditions.items()
    }
    by_folder = engine("profile", "--values", FOLDER / "db/vectors")
    return found | {"engine": by_folder, "catalog": engine("profile", "lake.db.plain", "--metadata")}


def delta():
    table = f"delta.`{FOLDER / 't'}`"
    properties = "'delta.enableDeletionVectors'='true', 'delta.columnMapping.mode'='name'"
    spark.sql(f"create table {table} using delta partitioned by (part) tblproperties ({properties}) as {ROWS}")
    spark.sql(f"delete from {table} where id < 100")
    spark.sql(f"alter table {table} rename column note to label")
    return {"counts": counts(spark.table(table)), "engine": engine("profile", "--values", FOLDER / "t")}


def through_spark():
    engine("sample", FOLDER / "t", "--rows=100", "--output", FOLDER / "dev")
    return {
        "counts": counts(spark.read.format(KIND).load(str(FOLDER / "t"))),
        "engine": engine("profile", "--values", FOLDER / "t"),
    }


def hudi():
    """Merge on read, with an update and a delete that are still in log files."""
    options = {
        "hoodie.table.name": "t",
        "hoodie.datasource.write.table.type": "MERGE_ON_READ",
        "hoodie.datasource.write.recordkey.field": "id",
        "hoodie.datasource.write.partitionpath.field": "part",
        "hoodie.metadata.enable": "false",
        "hoodie.embed.timeline.server": "false",
    }
    rows = spark.sql(ROWS)
    changed = rows.where("id % 3 = 0").withColumn("note", rows.id.cast("string"))
    for operation, frame in [("bulk_insert", rows), ("upsert", changed), ("delete", rows.where("id < 100"))]:
        writer = frame.write.format("hudi").options(**options).option("hoodie.datasource.write.operation", operation)
        writer.mode("append").save(str(FOLDER / "t"))
    return through_spark()


def avro():
    spark.sql(ROWS).write.format("avro").partitionBy("part").save(str(FOLDER / "t"))
    return through_spark()


(FOLDER / "found.json").write_text(json.dumps({job.__name__: job for job in (iceberg, delta, hudi, avro)}[KIND]()))
