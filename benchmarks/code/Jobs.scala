import org.apache.spark.sql.SparkSession

/** Scala code that no plan explains: Jobs NAME TABLES OUTPUT. */
object Jobs {
  def main(arguments: Array[String]): Unit = {
    val Array(name, tables, output) = arguments
    val spark = SparkSession.builder().appName(name).getOrCreate()
    val lines = spark.sparkContext.textFile(s"$tables/ticks")
    val byTrader = lines.map(_.split(",")).filter(_(0) != "id").map(fields => (fields(1), fields))
    name match {
      case "scala-group" => byTrader.groupByKey(8).mapValues(_.map(_(2)).max).saveAsTextFile(output)
      case "scala-reduce" => byTrader.mapValues(_(2)).reduceByKey((a, b) => Seq(a, b).max, 8).saveAsTextFile(output)
      case "scala-collect" => println(lines.map(line => line + line.reverse).collect().length)
      case "scala-collect-few" => println(lines.filter(_.hashCode % 500 == 0).collect().length)
      case "scala-passes" =>
        val parsed = byTrader.values.cache()
        (1 to 4).foreach(pass => println(parsed.map(_(3).count(_ == '0' + pass).toLong).sum()))
    }
    spark.stop()
  }
}
