package org.apache.spark.sql.foreshock

import java.io.IOException
import java.util.UUID

import org.apache.hadoop.fs.{FileUtil, Path}
import org.apache.spark.SparkContext
import org.apache.spark.sql.catalyst.catalog.{CatalogTablePartition, ExternalCatalog, ExternalCatalogUtils}

/** How Hive ends an insert, which the catalog in memory lacks: it moves the staged files into the table. */
private class HiveLoad(catalog: ExternalCatalog, database: String, name: String) {
  private type Spec = Map[String, String]

  private val conf = SparkContext.getActive.get.hadoopConfiguration
  private val table = catalog.getTable(database, name)

  /** `arguments` are those of `ExternalCatalog`'s `method`, after the table. */
  def run(method: String, arguments: Array[AnyRef]): AnyRef = {
    val staged = new Path(arguments(0).toString)
    def flag(index: Int) = arguments(index).asInstanceOf[Boolean]
    def spec = arguments(1).asInstanceOf[Spec]
    method match {
      case "loadTable" => move(staged, new Path(table.location), flag(1), flag(2))
      case "loadPartition" => load(staged, spec, flag(2), flag(4))
      case _ => loadDynamic(staged, spec, flag(2))
    }
    null
  }

  private def visible(folder: Path) = Option(folder.getFileSystem(conf).globStatus(folder)).toSeq.flatten
    .flatMap(found => folder.getFileSystem(conf).listStatus(found.getPath))
    .filterNot(_.getPath.getName.matches("[._].*"))

  /** A dynamic column has an empty value in `spec`, and a level of folders under `staged`. */
  private def loadDynamic(staged: Path, spec: Spec, overwrite: Boolean): Unit =
    table.partitionColumnNames.find(column => spec.getOrElse(column, "").isEmpty) match {
      case None => load(staged, spec, overwrite, keepSource = false)
      case Some(column) =>
        for (folder <- visible(staged) if folder.isDirectory) {
          val value = ExternalCatalogUtils.unescapePathName(folder.getPath.getName.split("=", 2).last)
          loadDynamic(folder.getPath, spec + (column -> value), overwrite)
        }
    }

  private def load(staged: Path, spec: Spec, overwrite: Boolean, keepSource: Boolean): Unit = {
    val storage = table.storage.copy(locationUri = None)
    catalog.createPartitions(database, name, Seq(CatalogTablePartition(spec, storage)), ignoreIfExists = true)
    move(staged, new Path(catalog.getPartition(database, name, spec).location), overwrite, keepSource)
  }

  private def move(staged: Path, folder: Path, overwrite: Boolean, keepSource: Boolean): Unit = {
    val (from, to) = (staged.getFileSystem(conf), folder.getFileSystem(conf))
    to.mkdirs(folder)
    if (overwrite) {
      to.listStatus(folder).map(_.getPath).filterNot(_.getName.startsWith(".")).foreach(to.delete(_, true))
    }
    for (file <- visible(staged).map(_.getPath)) {
      val target = new Path(folder, s"${UUID.randomUUID}-${file.getName}")
      val isMoved =
        if (keepSource || from.getUri != to.getUri) FileUtil.copy(from, file, to, target, !keepSource, conf)
        else to.rename(file, target)
      if (!isMoved) throw new IOException(s"cannot move $file to $folder")
    }
  }
}
