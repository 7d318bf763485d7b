package org.apache.spark.sql.foreshock

import java.lang.reflect.{InvocationHandler, InvocationTargetException, Method, Proxy}

import scala.collection.mutable

import org.apache.spark.SparkContext
import org.apache.spark.sql.catalyst.catalog._

/** Lays a catalog in memory over the session's metastore. */
object Metastore {
  def over(real: ExternalCatalog): ExternalCatalog = real match {
    case _: InMemoryCatalog => real
    case _ =>
      val kinds = Array[Class[_]](classOf[ExternalCatalog])
      Proxy.newProxyInstance(getClass.getClassLoader, kinds, new Metastore(real)).asInstanceOf[ExternalCatalog]
  }

  /** Spark casts the catalog to Hive's to reach its client, which refuses every change. */
  def under(catalog: ExternalCatalog): ExternalCatalog =
    if (Proxy.isProxyClass(catalog.getClass)) Proxy.getInvocationHandler(catalog).asInstanceOf[Metastore].real else catalog

  def runningHiveSql(statement: String): Unit =
    if (!statement.trim.matches("(?is)(add|set|reset|show|describe|use)\\b.*")) Rehearsal.refuse("a statement", "HiveClientImpl")
}

/**
 * A database, table or function is copied into memory when the job first changes it, and is read from there ever
 * after. The real catalog gets only calls that read.
 */
private class Metastore(val real: ExternalCatalog) extends InvocationHandler {
  private val Reads = "(get|list).*|.*Exists|toString|hashCode|equals"

  private lazy val own = {
    val context = SparkContext.getActive.get
    new InMemoryCatalog(context.getConf, context.hadoopConfiguration)
  }
  private val databases = mutable.Set[String]()
  /** Databases that were dropped, so that what the real ones hold is gone too. */
  private val dropped = mutable.Set[String]()
  private val tables = mutable.Set[(String, String)]()
  private val functions = mutable.Set[(String, String)]()

  override def invoke(proxy: AnyRef, method: Method, passed: Array[AnyRef]): AnyRef = synchronized {
    val arguments = Option(passed).getOrElse(Array.empty[AnyRef])
    def call(catalog: ExternalCatalog): AnyRef =
      try method.invoke(catalog, arguments: _*) catch { case error: InvocationTargetException => throw error.getCause }
    val names = arguments.toList match {
      case (table: CatalogTable) :: _ => List(table.database, table.identifier.table)
      case (database: CatalogDatabase) :: _ => List(database.name)
      case (database: String) :: (function: CatalogFunction) :: _ => List(database, function.identifier.funcName)
      case all => all.takeWhile(_.isInstanceOf[String]).map(_.toString)
    }
    val name = method.getName
    val owned = if (name.toLowerCase.contains("function")) functions else tables
    def isOwn(database: String, member: String) = dropped(database) || owned(database -> member)
    def listed(catalog: ExternalCatalog) = call(catalog).asInstanceOf[Seq[String]]

    (name, names) match {
      case ("listDatabases", _) => (listed(real).filterNot(databases) ++ listed(own)).sorted
      case ("listTables" | "listViews" | "listFunctions", database :: _) if databases(database) =>
        val kept = if (isReal(database)) listed(real).filterNot(isOwn(database, _)) else Nil
        (kept ++ listed(own)).sorted
      case ("getTablesByName", database :: _) if databases(database) =>
        val (changed, kept) = arguments(1).asInstanceOf[Seq[String]].partition(isOwn(database, _))
        changed.filter(own.tableExists(database, _)).map(own.getTable(database, _)) ++
          (if (isReal(database)) real.getTablesByName(database, kept) else Nil)
      case ("getDatabase" | "databaseExists" | "setCurrentDatabase", database :: _) =>
        call(if (databases(database)) own else real)
      case (_, database :: member :: _) if name.matches(Reads) =>
        call(if (isOwn(database, member) || databases(database) && !isReal(database)) own else real)
      case _ if name.matches(Reads) => call(real)
      case ("dropDatabase", database :: _) =>
        copyDatabase(database)
        if (isReal(database)) real.listTables(database).foreach(copyTable(database, _))
        val result = call(own)
        dropped += database
        result
      case (_, database :: members) =>
        copyDatabase(database)
        val changed = members.take(if (name.matches("rename(Table|Function)")) 2 else 1)
        changed.foreach(if (owned eq functions) copyFunction(database, _) else copyTable(database, _))
        if (name.startsWith("load")) new HiveLoad(own, database, members.head).run(name, arguments.drop(2)) else call(own)
      case _ => throw new Refused(s"A rehearsal cannot send the metastore's $name to scratch")
    }
  }

  private def isReal(database: String): Boolean = !dropped(database) && real.databaseExists(database)

  private def copyDatabase(database: String): Unit = if (!databases(database)) {
    if (isReal(database)) own.createDatabase(real.getDatabase(database), ignoreIfExists = false)
    databases += database
  }

  private def copyTable(database: String, name: String): Unit = if (!tables(database -> name)) {
    if (isReal(database) && real.tableExists(database, name)) {
      val table = real.getTable(database, name)
      own.createTable(table, ignoreIfExists = false)
      if (table.partitionColumnNames.nonEmpty && table.tracksPartitionsInCatalog) {
        own.createPartitions(database, name, real.listPartitions(database, name), ignoreIfExists = false)
      }
    }
    tables += database -> name
  }

  private def copyFunction(database: String, name: String): Unit = if (!functions(database -> name)) {
    if (isReal(database) && real.functionExists(database, name)) {
      own.createFunction(database, real.getFunction(database, name))
    }
    functions += database -> name
  }
}
