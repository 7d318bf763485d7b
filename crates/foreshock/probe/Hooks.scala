package org.apache.spark.sql.foreshock

import javassist.{CtBehavior, Modifier}
import javassist.expr.{ExprEditor, MethodCall}

/**
 * Code to weave into some methods of the classes with these `names`, or of the descendants of `ancestor` that have its
 * last word in their names. A class that a library has shaded counts too.
 */
final case class Hook(
    methods: String,
    weave: CtBehavior => Unit,
    names: Seq[String] = Nil,
    ancestor: Option[String] = None,
    except: Seq[String] = Nil,
    isRequired: Boolean = false) {
  val lastWord: Option[String] = ancestor.map(name => name.substring(name.lastIndexOf('.') + 1))

  def selects(method: String): Boolean = method.matches(methods)

  def concerns(name: String, family: => Set[String]): Boolean = {
    def isA(kind: String) = family.exists(_.endsWith(kind))
    names.contains(name) || lastWord.exists(name.contains) && ancestor.exists(isA) && !except.exists(isA)
  }
}

/** Every place where the probe enters Spark, Hadoop and the table formats. The code is Javassist's Java. */
object Hooks {
  private val Sql = "org.apache.spark.sql"
  private val Iceberg = "org.apache.iceberg"
  private val IcebergMetastore = s"$Iceberg.BaseMetastoreTableOperations"

  private def before(code: String): CtBehavior => Unit = _.insertBefore(code)

  private def after(code: String): CtBehavior => Unit = _.insertAfter(code)

  private def insteadOf(called: String, code: String): CtBehavior => Unit = method => {
    var isFound = false
    method.instrument(new ExprEditor {
      override def edit(call: MethodCall): Unit = if (call.getMethodName == called) {
        call.replace(s"{$code}")
        isFound = true
      }
    })
    require(isFound, s"${method.getName} does not call $called")
  }

  /** For methods of instances whose first parameter has this type. */
  private def taking(first: String)(weave: CtBehavior => Unit): CtBehavior => Unit = method => {
    val matches = method.getSignature.startsWith(s"(L${first.replace('.', '/')};")
    if (matches && !Modifier.isStatic(method.getModifiers)) weave(method)
  }

  private def refused(check: String): CtBehavior => Unit = method =>
    if (!Modifier.isStatic(method.getModifiers)) method.insertBefore(s"""$check($$0, "${method.getName}", $$args);""")

  private def required(name: String, methods: String)(weave: CtBehavior => Unit) =
    Hook(methods, weave, Seq(name), isRequired = true)

  private def optional(name: String, methods: String)(weave: CtBehavior => Unit) = Hook(methods, weave, Seq(name))

  private def descendants(ancestor: String, methods: String, except: String*)(weave: CtBehavior => Unit) =
    Hook(methods, weave, ancestor = Some(ancestor), except = except)

  private val application = Seq(
    required("org.apache.spark.deploy.SparkSubmit", "prepareSubmitEnvironment")(
      taking("org.apache.spark.deploy.SparkSubmitArguments")(
        before("Application.submitting($1.deployMode(), $1.maybeRemote().isDefined());"))),
    required("org.apache.spark.SparkContext", "<init>")(
      taking("org.apache.spark.SparkConf")(before("Application.starting($1);"))),
    optional("org.apache.spark.util.Utils$", "getOrCreateLocalRootDirs")(after("Rehearsal.addTemporary($_);")),
    optional(s"$Sql.connect.client.SparkConnectClient", "<init>")(before("Application.connecting();")))

  private val files = Seq(
    required("org.apache.hadoop.fs.FileSystem", "createFileSystem")(after("$_ = Overlays.over($_, $1, $2);")),
    required("org.apache.hadoop.fs.AbstractFileSystem", "createFileSystem")(before("return Overlays.context($1, $2);")),
    // The stores' own committers work on the store itself, past any file system.
    optional("org.apache.hadoop.mapreduce.lib.output.PathOutputCommitterFactory", "getCommitterFactory")(
      before("return new org.apache.hadoop.mapreduce.lib.output.FileOutputCommitterFactory();")),
    // For a file system that the job builds itself, with `new`.
    descendants(
      "org.apache.hadoop.fs.FileSystem",
      "create|createNonRecursive|primitiveCreate|append|truncate|concat|rename|delete|mkdirs?|createSymlink|" +
        "set(Owner|Permission|Times|Replication|Acl|XAttr)",
      "org.apache.hadoop.fs.FilterFileSystem", "foreshock.Overlay")(method =>
      if (method.getDeclaringClass.getName != "org.apache.hadoop.fs.FileSystem") {
        taking("org.apache.hadoop.fs.Path")(refused("Overlays.changing"))(method)
      }),
    // These take a `java.io.File`, and so pass no file system.
    required("org.apache.hadoop.fs.FileUtil", "fullyDelete(Contents)?|replaceFile|copy|unZip|unTar|symLink|chmod|setOwner")(
      method => method.insertBefore(s"""Overlays.changingLocal("${method.getName}", $$args);""")),
    required("org.apache.spark.rdd.PairRDDFunctions", "saveAs(NewAPI)?HadoopDataset")(method =>
      if (!Modifier.isStatic(method.getModifiers)) method.insertBefore("Sinks.savingRdd($1);")))

  private val plans = Seq(
    required(s"$Sql.catalyst.rules.RuleExecutor", "executeAndTrack")(
      taking(s"$Sql.catalyst.trees.TreeNode")(before(s"$$1 = ($Sql.catalyst.trees.TreeNode) Plans.entering($$0, $$1);"))),
    // Spark 4 runs a procedure while it analyses the call.
    optional(s"$Sql.catalyst.analysis.InvokeProcedures", ".*invoke")(
      taking(s"$Sql.catalyst.plans.logical.Call")(before("Plans.calling($1);"))),
    optional(s"$Sql.execution.datasources.jdbc.JDBCOptions", "<init>")(
      after("Sinks.initializingSession($0.sessionInitStatement());")),
    Hook(
      "start",
      before("Sinks.streamingTo($0.sink());"),
      Seq(s"$Sql.execution.streaming.StreamExecution", s"$Sql.execution.streaming.runtime.StreamExecution"),
      isRequired = true))

  private val metastore = Seq(
    required(s"$Sql.catalyst.catalog.ExternalCatalogWithListener", "<init>")(before("$1 = Metastore.over($1);")),
    required(s"$Sql.catalyst.catalog.ExternalCatalogWithListener", "unwrapped")(after("$_ = Metastore.under($_);")),
    optional(s"$Sql.hive.client.HiveClientImpl", "(create|drop|alter|rename|load)[A-Z][A-Za-z]*|reset")(
      refused("Sinks.changingService")),
    optional(s"$Sql.hive.client.HiveClientImpl", "runSqlHive")(before("Metastore.runningHiveSql($1);")))

  /** What Iceberg and Delta do past Hadoop's file systems. */
  private val formats = Seq(
    descendants(
      s"$Iceberg.catalog.Catalog",
      "(drop|rename|register)(Table|View)|(create|drop)Namespace|(set|remove)Properties",
      s"$Iceberg.hadoop.HadoopCatalog", s"$Iceberg.CachingCatalog")(method =>
      if (!method.getDeclaringClass.isInterface && !method.getDeclaringClass.getName.contains(".BaseMetastore")) {
        refused("Sinks.changingService")(method)
      }),
    descendants(
      s"$Iceberg.TableOperations", "commit",
      s"$Iceberg.hadoop.HadoopTableOperations", "BaseTransaction$TransactionTableOperations")(method =>
      if (method.getDeclaringClass.getName != IcebergMetastore) refused("Sinks.changingService")(method)),
    optional(IcebergMetastore, "commit")(insteadOf("doCommit", """
      if (Rehearsal.isWritable($2.location())) $proceed($$);
      else IcebergCommits.commit(tableName(), writeNewMetadata($2, currentVersion() + 1));""")),
    optional(IcebergMetastore, "refresh")(insteadOf("doRefresh", """
      if (IcebergCommits.latest(tableName()) == null) $proceed($$);
      else refreshFromMetadataLocation(IcebergCommits.latest(tableName()));""")),
    descendants(s"$Iceberg.view.ViewOperations", "commit")(refused("Sinks.changingService")),
    descendants(
      s"$Iceberg.io.FileIO", "newOutputFile|deleteFiles?|deletePrefix",
      s"$Iceberg.hadoop.HadoopFileIO", s"$Iceberg.io.ResolvingFileIO", s"$Iceberg.encryption.EncryptingFileIO")(method =>
      if (!method.getDeclaringClass.isInterface) refused("Sinks.changingService")(method)),
    optional("io.delta.storage.BaseExternalLogStore", "write|fixDeltaLog")(refused("Sinks.changingService")),
    descendants(
      "io.delta.storage.commit.CommitCoordinatorClient", "commit|registerTable|backfillToVersion",
      "FileSystemBasedCommitCoordinatorClient")(refused("Sinks.changingService")))

  private val sources =
    Seq("FileSourceScanExec", "RowDataSourceScanExec", "datasources.v2.BatchScanExec").map(scan =>
      required(s"$Sql.execution.$scan", "inputRDD")(after("$_ = Sources.scanning($0, $_);"))) ++
    Seq("HadoopRDD", "NewHadoopRDD").map(rdd => required(s"org.apache.spark.rdd.$rdd", "compute")(method =>
      if (method.getSignature.endsWith("InterruptibleIterator;")) method.insertAfter("$_ = Sources.reading($1, $_);"))) :+
    required("org.apache.spark.rdd.HadoopRDD", "getPartitions")(after("Sources.listing($0, $_);"))

  private val sites = Seq(
    Hook("<init>", taking(s"$Sql.execution.QueryExecution")(after("Sites.made($1);")), Seq(s"$Sql.Dataset", s"$Sql.classic.Dataset")),
    optional(s"$Sql.execution.SQLExecution$$", ".*nextExecutionId")(method =>
      if (method.getSignature == "()J") method.insertAfter("Sites.executing($_);")))

  val all: Seq[Hook] = sources ++ sites ++ application ++ files ++ plans ++ metastore ++ formats

  private val paths = all.flatMap(_.names).map(_.replace('.', '/')).toSet
  private val lastWords = all.flatMap(_.lastWord).distinct.toArray

  /** A quick test, since every class of the JVM comes by. */
  def mayConcern(path: String): Boolean = {
    var index = 0
    while (index < lastWords.length && !path.contains(lastWords(index))) index += 1
    index < lastWords.length || paths.contains(path)
  }
}
