import org.apache.hadoop.fs.Path
import org.apache.spark.sql.SparkSession

/** Careless LAKE DATA: a jar that overwrites, saves and deletes in LAKE, and fails unless it then sees all that. */
object Careless {
  def main(arguments: Array[String]): Unit = {
    val Array(lake, data) = arguments
    val spark = SparkSession.builder().config("spark.eventLog.enabled", "false").getOrCreate()
    val files = new Path(lake).getFileSystem(spark.sparkContext.hadoopConfiguration)
    assert(spark.read.parquet(s"$lake/context").count() == 10)
    spark.read.parquet(s"$data/orders").limit(3).write.mode("overwrite").parquet(s"$lake/overwritten")
    spark.range(3).write.mode("append").parquet(s"$lake/appended")
    spark.range(3).write.csv(s"$lake/csv")
    spark.sparkContext.parallelize(1 to 3, 1).saveAsTextFile(s"$lake/rdd")
    spark.sparkContext.parallelize(Seq(lake), 1).foreach { lake =>
      val conf = org.apache.spark.SparkEnv.get.conf.getAllWithPrefix("spark.hadoop.")
      val hadoop = new org.apache.hadoop.conf.Configuration
      conf.foreach { case (key, value) => hadoop.set(key, value) }
      new Path(lake).getFileSystem(hadoop).delete(new Path(s"$lake/context"), true)
    }
    assert(files.rename(new Path(s"$lake/appended"), new Path(s"$lake/moved")))
    assert(!files.exists(new Path(s"$lake/context")) && !files.exists(new Path(s"$lake/appended")))
    val counts = Seq(
      spark.read.parquet(s"$lake/overwritten"), spark.read.parquet(s"$lake/moved"), spark.read.text(s"$lake/rdd"))
    assert(counts.map(_.count()) == Seq(3, 13, 3))
    spark.stop()
  }
}
