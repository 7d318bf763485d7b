package org.apache.spark.sql.foreshock

import scala.util.Try

import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.Path
import org.apache.hadoop.{mapred, mapreduce}
import org.apache.spark.sql.{DataFrame, SaveMode, SQLContext}
import org.apache.spark.sql.connector.catalog.Table
import org.apache.spark.sql.connector.write.RowLevelOperationTable
import org.apache.spark.sql.sources.{BaseRelation, CreatableRelationProvider}
import org.apache.spark.sql.types.StructType

/** Tells what writes only through Hadoop's file systems and the metastore, which have overlays, from what does not. */
object Sinks {
  /** Iceberg and Delta have hooks of their own where they leave the file systems. */
  private val Formats = Seq("org.apache.iceberg.", "org.apache.spark.sql.delta.", "io.delta.")
  private val Harmless = Formats ++
    Seq("noop.", "v2.V2SessionCatalog", "v2.parquet.", "v2.orc.", "v2.csv.", "v2.json.", "v2.text.")
      .map("org.apache.spark.sql.execution.datasources." + _) ++
    Seq("connector.catalog.V1Table", "v2.avro.", "execution.streaming.").map("org.apache.spark.sql." + _)

  def isFormats(value: Any): Boolean = Formats.exists(value.getClass.getName.startsWith)

  /** For a table, a catalog, a procedure, a provider or a stream's sink. */
  def isHarmless(value: Any): Boolean = value match {
    case rewritten: RowLevelOperationTable => isHarmless(rewritten.table)
    case _ => Harmless.exists(value.getClass.getName.startsWith)
  }

  def writesFiles(format: Class[_]): Boolean = Seq(
    classOf[mapred.FileOutputFormat[_, _]], classOf[mapred.lib.NullOutputFormat[_, _]],
    classOf[mapreduce.lib.output.FileOutputFormat[_, _]], classOf[mapreduce.lib.output.NullOutputFormat[_, _]]
  ).exists(_.isAssignableFrom(format))

  def savingRdd(conf: Configuration): Unit = {
    val keys = Seq("mapreduce.job.outputformat.class", "mapred.output.format.class")
    val inner = Seq("mapreduce.output.lazyoutputformat.outputformat", "mapred.lazy.output.format")
    for (key <- keys ++ inner; format <- Option(conf.getClass(key, null))) {
      val isLazy = format.getName.matches("org\\.apache\\.hadoop\\..*\\.LazyOutputFormat")
      if (!writesFiles(format) && !isLazy) Rehearsal.refuse("an RDD's save", format.getName)
    }
  }

  /** A JDBC reader's `sessionInitStatement` may be any SQL. One that sets an option of the session changes no data. */
  def initializingSession(statement: Option[String]): Unit =
    if (statement.exists(!_.matches("(?is)\\s*((SET(?!\\s+(GLOBAL|PERSIST|PASSWORD))|USE|ALTER\\s+SESSION)\\s[^;]*(;\\s*|$))+"))) {
      Rehearsal.refuse("a JDBC reader's SQL", "sessionInitStatement")
    }

  def streamingTo(sink: Table): Unit = if (!isHarmless(sink)) Rehearsal.refuse("a stream", sink.name)

  /**
   * A call to a catalog's or a store's own client. One that names a path is allowed only with that path: a real commit
   * of files that lie in scratch would break the table.
   */
  def changingService(client: AnyRef, method: String, arguments: Array[AnyRef]): Unit = {
    val name = client.getClass.getSimpleName
    def pathIn(argument: AnyRef): Option[String] = argument match {
      case null => None
      case _: String | _: Path => Some(argument.toString).filter(_.contains('/'))
      case _ =>
        val getter = argument.getClass.getMethods.find(one => Seq("location", "getLogPath").contains(one.getName))
        getter.filter(_.getParameterCount == 0).flatMap(one => Try(one.invoke(argument).toString).toOption)
    }
    arguments.flatMap(pathIn).lastOption match {
      case Some(path) => if (!Rehearsal.isWritable(path)) Rehearsal.refuse(s"$name.$method", path)
      case None => Rehearsal.refuse(method, name)
    }
  }

  /** What a save's options call its target. */
  def targetOf(options: Map[String, String], provider: AnyRef): String = {
    val named = Seq("dbtable", "table", "topic", "collection", "path")
      .flatMap(name => options.collectFirst { case (key, value) if key.equalsIgnoreCase(name) => value })
    named.headOption.getOrElse(provider.getClass.getSimpleName)
  }
}

/** Stands in for JDBC, Kafka and other such sinks: the rows are computed, and dropped. */
final class Discard(target: String) extends CreatableRelationProvider {
  override def createRelation(context: SQLContext, mode: SaveMode, options: Map[String, String], rows: DataFrame): BaseRelation = {
    Rehearsal.report("discarded", "target" -> target)
    rows.write.format("noop").mode(SaveMode.Append).save()
    new BaseRelation {
      override def sqlContext: SQLContext = context
      override def schema: StructType = rows.schema
    }
  }
}
