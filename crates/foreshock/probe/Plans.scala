package org.apache.spark.sql.foreshock

import org.apache.spark.sql.catalyst.analysis.{ResolvedIdentifier, ResolvedNamespace, ResolvedTable}
import org.apache.spark.sql.catalyst.catalog.CatalogTable
import org.apache.spark.sql.catalyst.optimizer.Optimizer
import org.apache.spark.sql.catalyst.plans.logical.{Command, LogicalPlan}
import org.apache.spark.sql.connector.catalog.CatalogPlugin
import org.apache.spark.sql.execution.command.{CreateDataSourceTableAsSelectCommand, ExternalCommandExecutor}
import org.apache.spark.sql.execution.datasources._
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.sources.CreatableRelationProvider
import org.apache.spark.util.Utils

/** Checks each plan before it is optimised. A command that is not known to stay within the overlays is refused. */
object Plans {
  /** Commands of the session's own catalog, which work through the metastore and the file systems. */
  private val OwnPackages = Seq("execution.command.", "execution.datasources.", "execution.streaming.", "hive.execution.")
    .map("org.apache.spark.sql." + _)
  private val ChangesNoData = ("(Show|Describe|Cache|Uncache|Refresh|Explain).*|NoopCommand|SetCatalogAndNamespace|" +
    "(Create|Drop|Set)Variable|(Declare|Open|Fetch|Close)Cursor|CompoundBody").r
  /** Delta and Iceberg put these in Spark's own package. */
  private val OfFormats = (".*(Delta|Iceberg).*|(Add|Drop|Replace)PartitionField|(CreateOrReplace|Drop)(Branch|Tag)|" +
    "(Set|Drop)IdentifierFields|(Clone|Restore)TableStatement").r

  def entering(rules: AnyRef, tree: AnyRef): AnyRef = (rules, tree) match {
    case (_: Optimizer, save: SaveIntoDataSourceCommand) => diverted(save)
    case (_: Optimizer, plan: LogicalPlan) =>
      Sites.optimizing(plan)
      plan.foreach {
        case command: Command => check(command)
        case _ =>
      }
      plan
    case _ => tree
  }

  /** Spark 4's `Call` holds a `ResolvedProcedure`, which holds its catalog. */
  def calling(call: AnyRef): Unit = for {
    procedure <- call.asInstanceOf[LogicalPlan].children
    catalog <- procedure.productIterator.collectFirst { case catalog: CatalogPlugin => catalog }
    if !Sinks.isHarmless(catalog)
  } Rehearsal.refuse("CALL", catalog.name)

  private def diverted(save: SaveIntoDataSourceCommand): LogicalPlan = {
    val target = Sinks.targetOf(save.options, save.dataSource)
    if (Sinks.isHarmless(save.dataSource) || Rehearsal.isAllowed(target)) save
    else save.copy(dataSource = new Discard(target))
  }

  private def check(command: LogicalPlan): Unit = if (!Rehearsal.isAllowed(command.nodeName)) {
    def refuse(target: String): Unit = Rehearsal.refuse(command.nodeName, target)
    command match {
      case save: SaveIntoDataSourceCommand =>
        if (!Sinks.isHarmless(save.dataSource)) refuse(Sinks.targetOf(save.options, save.dataSource))
      case insert: InsertIntoDataSourceCommand =>
        val (relation, table) = (insert.logicalRelation.relation, insert.logicalRelation.catalogTable)
        if (!Sinks.isHarmless(relation)) refuse(table.fold(relation.getClass.getSimpleName)(name))
      case create: CreateDataSourceTableAsSelectCommand =>
        val provider = DataSource.lookupDataSource(create.table.provider.get, SQLConf.get).getConstructor().newInstance()
        if (provider.isInstanceOf[CreatableRelationProvider] && !Sinks.isHarmless(provider)) refuse(name(create.table))
      case _: ExternalCommandExecutor => refuse(command.nodeName)
      case _ if command.nodeName == "InsertIntoHiveTable" =>
        val tables = command.productIterator.collect { case table: CatalogTable => table }
        tables.filterNot(isHiveFiles).foreach(table => refuse(name(table)))
      case _ if OwnPackages.exists(command.getClass.getName.startsWith) || Sinks.isFormats(command) =>
      case _ if command.getClass.getName.startsWith("org.apache.spark.sql.catalyst.") =>
        command.nodeName match {
          case ChangesNoData(_*) | OfFormats(_*) =>
          case _ => unguardedTargets(command).foreach(refuse)
        }
      case _ => refuse(command.nodeName)
    }
  }

  private def name(table: CatalogTable): String = (table.identifier.database.toSeq :+ table.identifier.table).mkString(".")

  private def isHiveFiles(table: CatalogTable): Boolean = table.storage.outputFormat.forall { format =>
    format.startsWith("org.apache.hadoop.hive.ql.io.") || Sinks.writesFiles(Utils.classForName(format))
  }

  /** Each of Catalyst's commands has its target as the first plan among its fields. Iceberg's `Call` has a procedure. */
  private def unguardedTargets(command: LogicalPlan): Seq[String] = {
    def unless(isHarmless: Boolean, name: => String) = if (isHarmless) None else Some(name)
    def within(catalog: CatalogPlugin, names: Seq[String]) =
      unless(Sinks.isHarmless(catalog), (catalog.name +: names).mkString("."))
    command.productIterator.collectFirst { case target: LogicalPlan => target } match {
      case None => unless(command.productIterator.take(1).exists(Sinks.isFormats), command.nodeName).toSeq
      case Some(target) =>
        target.collectLeaves().flatMap {
          case relation: DataSourceV2Relation => unless(Sinks.isHarmless(relation.table), relation.table.name)
          case table: ResolvedTable => within(table.catalog, table.identifier.namespace.toSeq :+ table.identifier.name)
          case name: ResolvedIdentifier => within(name.catalog, name.identifier.namespace.toSeq :+ name.identifier.name)
          case namespace: ResolvedNamespace => within(namespace.catalog, namespace.namespace)
          case relation: LogicalRelation => unless(relation.relation.isInstanceOf[HadoopFsRelation], command.nodeName)
          case other =>
            val catalogs = other.productIterator.collect { case catalog: CatalogPlugin => catalog }.toList
            unless(catalogs.nonEmpty && catalogs.forall(Sinks.isHarmless), command.nodeName)
        }
    }
  }
}
