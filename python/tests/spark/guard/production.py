"""production.py ROOT OUT: makes production if it is not there, and writes what its catalogs and its database hold."""

import json
import sys
from pathlib import Path

from session import start

root, out = sys.argv[1:]
is_new = not Path(root, "metastore").exists()
spark = start(root)
if is_new:
    spark.range(0, 10, 1, 1).selectExpr("id", "int(id % 2) day").createOrReplaceTempView("ten")
    spark.table("ten").write.format("delta").save(f"{root}/lake/delta")
    for statement in [
        "create database sales",
        "create table sales.dropped using parquet as select * from ten",
        "create table sales.days using parquet partitioned by (day) as select * from ten",
        "create table sales.serde stored as parquet partitioned by (day) as select * from ten",
        "create table ice.db.t using iceberg as select * from ten",
        "create table served.sales.berg using iceberg as select * from ten",
        "create table crm.USERS (id bigint, d int)",
        "insert into crm.USERS select * from ten",
        f"create table sales.remote using jdbc options (url 'jdbc:derby:{root}/crm', dbtable 'users')",
    ]:
        spark.sql(statement)
catalog = spark._jsparkSession.sharedState().externalCatalog()
names = [row.tableName for row in spark.sql("show tables in sales").collect() if not row.isTemporary]
state = {
    "databases": catalog.listDatabases().toString(),
    "functions": catalog.listFunctions("sales", "*").toString(),
    "tables": {name: catalog.getTable("sales", name).toString() for name in names},
    "partitions": [str(spark.sql(f"show partitions sales.{name}").collect()) for name in ("days", "serde")],
    "crm": [str(spark.sql("show tables in crm").collect()), spark.table("crm.USERS").count()],
}
Path(out).write_text(json.dumps(state))
spark.stop()
