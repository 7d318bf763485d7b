package org.apache.spark.sql.foreshock

import java.io.File
import java.net.URI

import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs._

/** Puts an [[Overlay]] on each file system that Hadoop makes, whatever class the job's settings name. */
object Overlays {
  private val isPermitted = ThreadLocal.withInitial[Boolean](() => false)

  def over(real: FileSystem, uri: URI, conf: Configuration): FileSystem =
    if (real.isInstanceOf[LocalFileSystem] || uri.getScheme == "file") {
      new LocalOverlay(new Overlay(rawLocal(conf), uri, conf), conf)
    } else new Overlay(real, uri, conf)

  /** The same, for the `FileContext` API. */
  def context(uri: URI, conf: Configuration): AbstractFileSystem = new ContextOverlay(FileSystem.newInstance(uri, conf), conf)

  def reallyExists(path: Path, conf: Configuration): Boolean = path.getFileSystem(conf) match {
    case overlay: Overlay => overlay.real.exists(path)
    case _ => rawLocal(conf).exists(path)
  }

  def rawLocal(conf: Configuration): FileSystem = {
    val files = new RawLocalFileSystem
    files.initialize(URI.create("file:///"), conf)
    files
  }

  /** Runs a change that an overlay has already checked. */
  def permitted[T](change: => T): T = {
    val before = isPermitted.get
    isPermitted.set(true)
    try change finally isPermitted.set(before)
  }

  /** Refuses a change that reaches a real file system past its overlay. */
  def changing(files: AnyRef, method: String, arguments: Array[AnyRef]): Unit = if (!isPermitted.get) {
    val places = arguments.collect { case path: Path => Place.of(files.asInstanceOf[FileSystem].makeQualified(path)) }
    for (place <- places if !Rehearsal.isWritable(place)) {
      Rehearsal.refuse(s"${files.getClass.getSimpleName}.$method", place.toString)
    }
  }

  /** Refuses a change that `FileUtil` would make to a local file. An executor unpacks into its working folder. */
  def changingLocal(method: String, arguments: Array[AnyRef]): Unit = if (!isPermitted.get) {
    val files = arguments.toSeq.collect { case file: File => file }
    val changed = method match {
      case "copy" => if (arguments(0).isInstanceOf[File] && !arguments.contains(java.lang.Boolean.TRUE)) Nil else files
      case "unZip" | "unTar" => files.takeRight(1)
      case "symLink" => Seq(new File(arguments(1).toString))
      case "chmod" => Seq(new File(arguments(0).toString))
      case _ => files
    }
    def placeOf(file: File) = Place.of(new Path(file.getAbsoluteFile.toURI))
    val isExecutor = System.getProperty("sun.java.command", "").contains("ExecutorBackend")
    val own = (Rehearsal.scratch +: (if (isExecutor) Seq(new File(".")) else Nil)).map(placeOf)
    for (place <- changed.map(placeOf) if !Rehearsal.isWritable(place) && !own.exists(place.isWithin)) {
      Rehearsal.refuse(s"FileUtil.$method", place.toString)
    }
  }
}

/** Hadoop casts the local file system to this class. It keeps no checksums: a sample would not match its table's. */
private class LocalOverlay(overlay: Overlay, conf: Configuration) extends LocalFileSystem(overlay) {
  setConf(conf)
  super.setVerifyChecksum(false)
  super.setWriteChecksum(false)

  override def setVerifyChecksum(verify: Boolean): Unit = ()
  override def setWriteChecksum(write: Boolean): Unit = ()
  override def pathToFile(path: Path): File = new File(makeQualified(path).toUri.getPath)
  override def rename(from: Path, to: Path): Boolean = overlay.rename(from, to)
  override def append(path: Path, bufferSize: Int, progress: org.apache.hadoop.util.Progressable): FSDataOutputStream =
    overlay.append(path, bufferSize, progress)
  override def supportsSymlinks: Boolean = false
}

private class ContextOverlay(files: FileSystem, conf: Configuration)
    extends DelegateToFileSystem(files.getUri, new Initialized(files), conf, files.getUri.getScheme, files.getUri.getAuthority != null) {
  override def getUriDefaultPort: Int = -1
  override def checkPath(path: Path): Unit = fsImpl.makeQualified(path)
  override def isValidName(path: String): Boolean = true
}

/** `DelegateToFileSystem` would initialize its file system a second time. */
private class Initialized(files: FileSystem) extends FilterFileSystem(files) {
  override def initialize(uri: URI, conf: Configuration): Unit = ()
}
