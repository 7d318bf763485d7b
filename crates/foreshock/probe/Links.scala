package org.apache.spark.sql.foreshock

import java.io.File
import java.nio.charset.StandardCharsets.UTF_8
import java.nio.file.{Files, NoSuchFileException, StandardCopyOption}

import org.apache.hadoop.fs.{FileUtil, Path}

/** Where the files that the job did not write itself come from, at and below some place. */
sealed trait Origin {
  def child(name: String): Origin = this match {
    case Origin.Deleted => this
    case Origin.Real(path) => Origin.Real(s"${path.stripSuffix("/")}/$name")
    case Origin.Sample(path) => Origin.Sample(s"$path/$name")
  }
}

object Origin {
  case object Deleted extends Origin
  /** A path of the real file system. After a rename it is another than the place's own. */
  final case class Real(path: String) extends Origin
  /** A local path. */
  final case class Sample(path: String) extends Origin
}

/** The places whose origin is not the real path of the same name. They are files, so that executors see them too. */
object Links {
  private val Link = ".foreshock-link"
  private val root = new File(Rehearsal.scratch, "links")

  // The job's first JVM links the samples. Its executors start later.
  if (root.mkdir()) for ((path, sample) <- Rehearsal.served) set(Place.of(new Path(path)), Origin.Sample(sample))

  /** The deepest link on the way to `place` decides. */
  def origin(place: Place): Origin = {
    var origin: Origin = Origin.Real("/")
    var folder = Option(root)
    for ((name, depth) <- place.names.zipWithIndex) {
      folder = folder.map(new File(_, name)).filter(_.exists)
      origin = folder.flatMap(read).getOrElse(if (depth < 2) origin else origin.child(name))
    }
    origin
  }

  /** The names in the folder `place` that have a link of their own. */
  def linkedIn(place: Place): Set[String] =
    Option(place.under(root).listFiles).toSeq.flatten.filter(new File(_, Link).exists).map(_.getName).toSet

  def set(place: Place, origin: Origin): Unit = {
    val text = origin match {
      case Origin.Deleted => "deleted:"
      case Origin.Real(path) => s"real:$path"
      case Origin.Sample(path) => s"sample:$path"
    }
    val folder = Files.createDirectories(place.under(root).toPath)
    val draft = Files.write(Files.createTempFile(root.toPath, Link, ""), text.getBytes(UTF_8))
    Files.move(draft, folder.resolve(Link), StandardCopyOption.ATOMIC_MOVE)
  }

  def removeWithin(place: Place): Unit = if (place.under(root).exists) FileUtil.fullyDelete(place.under(root))

  def moveWithin(from: Place, to: Place): Unit = if (from.under(root).exists) {
    removeWithin(to)
    Files.createDirectories(to.under(root).getParentFile.toPath)
    Files.move(from.under(root).toPath, to.under(root).toPath)
  }

  private def read(folder: File): Option[Origin] = Some(new File(folder, Link)).filter(_.exists).flatMap { link =>
    try {
      Some(new String(Files.readAllBytes(link.toPath), UTF_8).split(":", 2) match {
        case Array("real", path) => Origin.Real(path)
        case Array("sample", path) => Origin.Sample(path)
        case _ => Origin.Deleted
      })
    } catch { case _: NoSuchFileException => None }
  }
}
