"""A job with fixed paths, as it runs in production from the lake's parent folder."""

import os

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

spark = SparkSession.builder.appName("mailing").config("spark.sql.shuffle.partitions", 2).getOrCreate()


@F.udf("string")
def domain(email: str) -> str:
    return email.split("@")[-1 if os.environ.get("MENDED") else 1]  # breaks


visits = spark.read.parquet("lake/visits").where("day >= 2")
users = spark.read.csv("lake/users.csv", header=True, sep=";", schema="user long, country string")
rates = spark.read.json(["lake/rates/2026-01-01", "lake/rates/2026-01-02"])
joined = visits.join(users, "user").join(rates, "country").withColumn("domain", domain("email"))
joined.groupBy("domain").agg(F.sum("rate").alias("rate")).write.mode("overwrite").parquet("lake/totals")
assert spark.read.parquet("lake/totals").count() == 4
spark.stop()
