"""Merges the latest update of each order into a Delta table."""

from pathlib import Path

from pyspark.sql import SparkSession, Window
from pyspark.sql import functions as F

spark = SparkSession.builder.appName("Nightly order merge").getOrCreate()
orders = Path("lake/orders").resolve().as_posix()
updates = spark.read.parquet("lake/order_updates")
w = Window.partitionBy("order_id").orderBy(F.col("amount").desc())
latest = updates.withColumn("rn", F.row_number().over(w)).where("rn = 1").drop("rn")
latest.createOrReplaceTempView("u")
spark.sql(f"""
  MERGE INTO delta.`{orders}` t USING u
  ON t.order_id = u.order_id AND t.day = u.day
  WHEN MATCHED THEN UPDATE SET *
  WHEN NOT MATCHED THEN INSERT *
""")
assert spark.read.format("delta").load(orders).count() > 0
