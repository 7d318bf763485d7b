package org.apache.spark.sql.foreshock

import java.io.File

import org.apache.hadoop.fs.Path

/** A file or folder under one name, however the job spells it: its scheme, its host or bucket, then its path. */
final case class Place(names: Vector[String]) {
  def isWithin(folder: Place): Boolean = names.startsWith(folder.names)

  def child(name: String): Place = Place(names :+ name)

  /** Its counterpart in a local tree. */
  def under(root: File): File = new File(root, names.mkString("/"))

  /** Without the scheme and the host. */
  def path: String = names.drop(2).mkString("/", "/", "")

  override def toString: String = if (names.head == "file") path else s"${names(0)}://${names(1)}$path"
}

object Place {
  private val SameStore = Map("s3a" -> "s3", "s3n" -> "s3", "abfss" -> "abfs", "wasbs" -> "wasb")

  /** A path without a scheme is local. */
  def of(path: Path): Place = {
    val uri = path.toUri
    val scheme = Option(uri.getScheme).fold("file")(_.toLowerCase)
    val isLocal = scheme == "file"
    // Hadoop's old form of S3 addresses holds the secret key.
    val host = Option(uri.getAuthority).filter(_ => !isLocal).fold("_")(_.replaceFirst("^.*:.*@", ""))
    val whole = if (isLocal) new File(uri.getPath).getCanonicalPath else uri.getPath
    Place(Vector(SameStore.getOrElse(scheme, scheme), host) ++ whole.split('/').filter(_.nonEmpty))
  }
}
