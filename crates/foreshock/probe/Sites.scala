package org.apache.spark.sql.foreshock

import java.util.{Collections, IdentityHashMap}

import scala.collection.JavaConverters._
import scala.util.Try

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.logical._
import org.apache.spark.sql.execution.QueryExecution
import org.apache.spark.sql.execution.datasources.{HadoopFsRelation, LogicalRelation}
import org.apache.spark.sql.types.StringType

/** Tells Foreshock the line of the user's code that makes each operator, expression and query. */
object Sites {
  private final case class Site(file: String, line: Int)

  private val Libraries = "(org\\.apache\\.(spark\\.(?!examples)|iceberg\\.|hadoop\\.)|io\\.delta\\.|scala\\.|py4j\\.|" +
    "javax?\\.|jdk\\.|sun\\.|com\\.(sun|google|databricks)\\.|org\\.sparkproject\\.).*"
  private val FileAndLine = "(.+):(\\d+)".r
  /** This bounds the memory and the time that a generated plan takes. */
  private val MostSeen = 100000

  private val inPython = new ThreadLocal[Site]
  private val statement = new ThreadLocal[Site]
  private val seen = Collections.newSetFromMap(new IdentityHashMap[LogicalPlan, java.lang.Boolean])
  private val reported = new java.util.HashSet[(String, Seq[Long])]

  /** Python calls this before its first call from each line. */
  def at(file: String, line: Int): Unit = inPython.set(Site(file, line))

  def executing(query: Long): Unit =
    current.foreach(site => Rehearsal.report("query", "id" -> query, "file" -> site.file, "line" -> site.line))

  /** What a new DataFrame's plan has that no earlier one had, its line made. A line number is never worth an error. */
  def made(query: QueryExecution): Unit =
    for (site <- current if SqlFile.running.isEmpty; plan <- Try(query.analyzed)) synchronized {
      if (seen.size < MostSeen) Try(visit(plan, site))
    }

  /** A statement of `spark-sql` has no caller, and may make no DataFrame. Its first line stands for the action. */
  def optimizing(plan: LogicalPlan): Unit = if (SqlFile.running.isDefined) synchronized {
    for (site <- Try(plan.collect { case node => inSql(node.origin) }.flatten).getOrElse(Nil).sortBy(_.line).headOption) {
      statement.set(site)
      // A query has its id before it is optimised.
      Option(org.apache.spark.SparkContext.getActive.get.getLocalProperty("spark.sql.execution.id")).map(_.toLong).foreach(executing)
      if (seen.size < MostSeen) Try(visit(plan, site))
    }
  }

  private def inSql(origin: org.apache.spark.sql.catalyst.trees.Origin): Option[Site] =
    for (file <- SqlFile.running; line <- file.lineOf(origin)) yield Site(file.path, line)

  private def current: Option[Site] = Option(inPython.get).orElse(Option(statement.get)).orElse(firstOfUser(new Throwable().getStackTrace))

  private def firstOfUser(frames: Array[StackTraceElement]): Option[Site] =
    frames.find(frame => frame.getLineNumber > 0 && frame.getFileName != null && !frame.getClassName.matches(Libraries))
      .map(frame => Site(frame.getFileName, frame.getLineNumber))

  private def visit(plan: LogicalPlan, caller: Site): Unit = if (seen.add(plan)) {
    // A command such as CREATE TABLE AS holds its query apart from its children.
    val queries = plan.innerChildren.collect { case query: LogicalPlan => query }
    (plan.children ++ plan.subqueries ++ queries).foreach(visit(_, caller))
    val site = inSql(plan.origin).getOrElse(caller)
    plan match {
      case join: Join => report("join", join.condition.toSeq, site)
      case window: Window => report("window", window.partitionSpec, site)
      case aggregate: Aggregate => report("aggregate", aggregate.groupingExpressions, site)
      case distinct: Deduplicate => report("aggregate", distinct.keys, site)
      case _: Sort | _: Generate | _: Expand | _: Filter => report(plan.nodeName.toLowerCase, plan.expressions, site)
      case _: RepartitionOperation => report("exchange", plan.expressions, site)
      case _: LeafNode => report("scan", plan.output, site, tableOf(plan))
      case _ =>
    }
    plan.expressions.foreach(_.foreach {
      case _: LeafExpression | _: Alias | _: SortOrder | _: Predicate =>
      case cast: Cast if cast.child.dataType != StringType =>
      case udf: PythonUDF => report("udf", udf.children, site, Some(udf.name))
      case udf: ScalaUDF => report("udf", udf.children, site, udf.udfName)
      case other => report(other.prettyName, other.children, inSql(other.origin).orElse(origin(other)).getOrElse(site))
    })
  }

  private def tableOf(leaf: LogicalPlan): Option[String] = Some(leaf).collect {
    case relation: LogicalRelation => relation.catalogTable.map(_.identifier.table).orElse(Some(relation.relation).collect {
      case files: HadoopFsRelation if files.location.rootPaths.nonEmpty => files.location.rootPaths.head.getName
    })
  }.flatten

  /** Spark 4 knows the line that made a column, which may be far from the line that uses it. */
  private def origin(expression: Expression): Option[Site] = expression.origin.productIterator.collectFirst {
    case Some((_, FileAndLineOf(site))) => Some(site)
    case Some(frames: Array[StackTraceElement]) if inPython.get == null => firstOfUser(frames)
  }.flatten

  private object FileAndLineOf {
    def unapply(text: Any): Option[Site] =
      Some(String.valueOf(text)).collect { case FileAndLine(file, line) => Site(file, line.toInt) }
  }

  private def report(operator: String, inputs: Seq[Expression], site: Site, name: Option[String] = None): Unit = {
    val columns = inputs.flatMap(_.references.toSeq)
    if (reported.add((operator + name, columns.map(_.exprId.id)))) {
      Rehearsal.report(
        "site", "operator" -> operator, "name" -> name.orNull, "columns" -> columns.map(_.name).distinct.asJava,
        "file" -> site.file, "line" -> site.line)
    }
  }
}
