package com.acme
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.functions._

object Payments {
  def main(args: Array[String]): Unit = {
    val spark = SparkSession.builder.appName("payments").getOrCreate()
    val pay = spark.read.parquet("lake/payments")
    val cust = spark.read.parquet("lake/customers")
    val joined = pay.join(cust, Seq("customer_id"))
    val typed = joined
      .withColumn("quantity", col("qty").cast("int"))
      .withColumn("amount", col("cents").cast("long")) // breaks
      .drop("qty", "cents")
    typed.write.mode("overwrite").partitionBy("country").parquet("lake/payments_clean")
    spark.stop()
  }
}
