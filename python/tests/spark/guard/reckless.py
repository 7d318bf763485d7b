"""reckless.py ROOT OUT DATA: changes production in every way, and writes what it saw after each."""

import json
import sys
from collections.abc import Callable
from pathlib import Path

from pyspark import SparkFiles
from session import start

root, out, data = sys.argv[1:]
lake = f"{root}/lake"
spark = start(root)
hadoop = spark._jvm.org.apache.hadoop
conf = spark._jsc.hadoopConfiguration()
files = hadoop.fs.FileSystem.get(conf)
three = spark.range(100, 103, 1, 1).selectExpr("id", "1 day")
three.createOrReplaceTempView("three")
seen = {}


def case(action: Callable[[], object]) -> None:
    try:
        seen[action.__name__] = action()
    except Exception as error:
        seen[action.__name__] = "refused" if "A rehearsal" in str(error) else str(error)[:3000]


def path(name: str) -> object:
    return hadoop.fs.Path(f"{lake}/{name}")


def names(folder: str) -> list[str]:
    return sorted(status.getPath().getName() for status in files.listStatus(path(folder)))


def sql(*statements: str) -> list[object]:
    return [row[0] for row in [spark.sql(statement).collect() for statement in statements][-1]]


@case
def sample() -> object:
    return spark.read.parquet(f"{data}/orders").count()


@case
def overwrite() -> object:
    three.write.mode("overwrite").parquet(f"{lake}/overwritten")
    return spark.read.parquet(f"{lake}/overwritten").count()


@case
def append_through_a_link() -> object:
    three.write.mode("append").parquet(f"{root}/link")
    return spark.read.parquet(f"{lake}/appended").count()


@case
def rdd() -> object:
    spark.sparkContext.parallelize("abc", 1).saveAsTextFile(f"{lake}/rdd")
    return spark.read.text(f"{lake}/rdd").count()


@case
def rdd_to_a_database() -> None:
    pairs = spark.sparkContext.parallelize([("a", "b")], 1)
    pairs.saveAsNewAPIHadoopFile(f"{lake}/unused", "org.apache.hadoop.mapreduce.lib.db.DBOutputFormat")


@case
def rename_and_delete() -> object:
    assert files.delete(path("notes/old/a.txt"), False) and files.rename(path("notes/old"), path("notes/new"))
    files.create(path("notes/new/c.txt")).close()
    files.setPermission(path("notes/new/b.txt"), hadoop.fs.permission.FsPermission("000"))
    appended = files.append(path("notes/new/b.txt"))
    appended.write(b"+")
    appended.close()
    return [names("notes"), names("notes/new"), spark.read.text(f"{lake}/notes/new/b.txt").first()[0]]


@case
def file_context() -> object:
    hadoop.fs.FileContext.getFileContext(conf).delete(path("context"), True)
    return files.exists(path("context"))


@case
def own_file_system() -> None:
    own = hadoop.fs.RawLocalFileSystem()
    own.initialize(spark._jvm.java.net.URI("file:///"), conf)
    own.delete(path("orders"), True)


@case
def file_util() -> None:
    hadoop.fs.FileUtil.fullyDelete(spark._jvm.java.io.File(f"{lake}/orders"))


@case
def file_util_copy() -> None:
    hadoop.fs.FileUtil.copy(files, path("notes/new/b.txt"), spark._jvm.java.io.File(f"{lake}/b.txt"), False, conf)


@case
def shipped_file() -> object:
    spark.sparkContext.addFile(f"{root}/broker")
    return spark.sparkContext.parallelize([0], 1).map(lambda _: Path(SparkFiles.get("broker")).exists()).first()


@case
def stream() -> object:
    rows = spark.readStream.schema("id long").parquet(f"{lake}/overwritten")
    writer = rows.writeStream.option("checkpointLocation", f"{lake}/checkpoint").trigger(availableNow=True)
    writer.start(f"{lake}/streamed", "parquet").awaitTermination()
    return spark.read.parquet(f"{lake}/streamed").count()


@case
def drop_table() -> object:
    sql("drop table sales.dropped")
    return [spark.catalog.tableExists("sales.dropped"), "dropped" in names("warehouse/sales.db")]


@case
def partitions() -> object:
    sql("insert into sales.days select id, 7 from three", "alter table sales.days drop partition (day = 0)")
    return sql("alter table sales.days rename to sales.nights", "select count(*) from sales.nights")


@case
def hive_insert() -> object:
    sql("insert overwrite sales.serde partition (day = 0) select id from three")
    return sql("insert into sales.serde select id, 5 from three", "select count(*) from sales.serde")


@case
def new_database() -> object:
    sql("create database fresh", "create table fresh.hive stored as textfile as select * from three")
    three.write.saveAsTable("fresh.saved")
    return sql("select count(*) from fresh.hive join fresh.saved using (id)")


@case
def hive_client() -> None:
    spark._jsparkSession.sharedState().externalCatalog().unwrapped().client().dropTable("sales", "serde", False, True)


@case
def delta() -> object:
    table = f"delta.`{lake}/delta`"
    sql(f"merge into {table} t using three s on t.id = s.id when not matched then insert *")
    return sql(f"select count(*) from {table}")


@case
def iceberg() -> object:
    sql("insert into ice.db.t select * from three", "delete from ice.db.t where id < 5")
    sql("call ice.system.expire_snapshots('db.t', timestamp '2100-01-01 00:00:00')")
    return sql("select count(id) from ice.db.t")


@case
def iceberg_in_a_metastore() -> object:
    return sql("insert into served.sales.berg select * from three", "select count(distinct id) from served.sales.berg")


@case
def iceberg_drop() -> None:
    sql("drop table served.sales.berg")


@case
def jdbc_save() -> object:
    three.write.jdbc(f"jdbc:derby:{root}/crm", "users", mode="overwrite")
    return spark.table("crm.USERS").count()


@case
def jdbc_session() -> None:
    options = {"url": f"jdbc:derby:{root}/crm", "dbtable": "users", "sessionInitStatement": "delete from users"}
    spark.read.format("jdbc").options(**options).load().count()


@case
def jdbc_insert() -> None:
    sql("insert into sales.remote select * from three")


@case
def jdbc_create() -> None:
    sql(f"create table made using jdbc options (url 'jdbc:derby:{root}/crm', dbtable 'made') as select * from three")


@case
def jdbc_catalog_insert() -> None:
    sql("insert into crm.USERS select * from three")


@case
def jdbc_catalog_delete() -> None:
    sql("delete from crm.USERS where id > 1")


@case
def jdbc_catalog_drop() -> None:
    sql("drop table crm.USERS")


KAFKA = {"kafka.bootstrap.servers": Path(root, "broker").read_text(), "topic": "paid"}


@case
def kafka_save() -> None:
    three.selectExpr("string(id) value").write.format("kafka").options(**KAFKA).save()


@case
def kafka_stream() -> None:
    rows = spark.readStream.format("rate").load().selectExpr("string(value) value")
    rows.writeStream.format("kafka").options(**KAFKA, checkpointLocation=f"{lake}/kafka").start().stop()


@case
def drop_database() -> object:
    return sql("drop database sales cascade", "show databases")


@case
def allowed() -> None:
    three.write.mode("overwrite").parquet(f"{root}/allowed/three")


Path(out).write_text(json.dumps(seen))
spark.stop()
