"""A session on the production that lies in a folder: files, a Hive metastore, Delta, Iceberg and a database."""

from pyspark.sql import SparkSession

SETTINGS = {
    "spark.ui.enabled": "false",
    "spark.sql.shuffle.partitions": "1",
    "spark.databricks.delta.snapshotPartitions": "1",
    "spark.sql.codegen.wholeStage": "false",
    "spark.hadoop.hive.exec.dynamic.partition.mode": "nonstrict",
    # Iceberg opens the embedded metastore with a client of its own.
    "spark.hadoop.datanucleus.connectionPoolingType": "DBCP",
    "spark.hadoop.hive.metastore.schema.verification": "false",
    "spark.hadoop.iceberg.engine.hive.lock-enabled": "false",
    # Each of these would have removed a guard that stood on settings.
    "spark.eventLog.enabled": "false",
    "spark.plugins.defaultList": "",
    "spark.hadoop.fs.file.impl": "org.apache.hadoop.fs.RawLocalFileSystem",
    "spark.hadoop.fs.AbstractFileSystem.file.impl": "org.apache.hadoop.fs.local.RawLocalFs",
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension,"
    "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    "spark.sql.catalog.ice": "org.apache.iceberg.spark.SparkCatalog",
    "spark.sql.catalog.ice.type": "hadoop",
    "spark.sql.catalog.served": "org.apache.iceberg.spark.SparkCatalog",
    "spark.sql.catalog.served.type": "hive",
    "spark.sql.catalog.crm": "org.apache.spark.sql.execution.datasources.v2.jdbc.JDBCTableCatalog",
}


def start(root: str) -> SparkSession:
    places = {
        "spark.sql.warehouse.dir": f"{root}/lake/warehouse",
        "spark.sql.catalog.ice.warehouse": f"{root}/lake/ice",
        "spark.sql.catalog.crm.url": f"jdbc:derby:{root}/crm;create=true",
        "spark.hadoop.javax.jdo.option.ConnectionURL": f"jdbc:derby:{root}/metastore;create=true",
    }
    return SparkSession.builder.config(map=SETTINGS | places).enableHiveSupport().getOrCreate()
