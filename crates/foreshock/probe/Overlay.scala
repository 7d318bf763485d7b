package org.apache.spark.sql.foreshock

import java.io.{File, FileNotFoundException}
import java.net.URI
import java.nio.file.{Files, StandardCopyOption}
import java.util.EnumSet

import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs._
import org.apache.hadoop.fs.permission.FsPermission
import org.apache.hadoop.security.Credentials
import org.apache.hadoop.security.token.Token
import org.apache.hadoop.util.Progressable

/**
 * A file system that reads `real` and never changes it, but for the places that are writable. What the job writes lies
 * in a local tree, and hides what has the same name below. What it deletes or renames is noted in [[Links]].
 *
 * It is no `FilterFileSystem`, so that a method that is not here is unsupported, and does not reach `real`.
 */
class Overlay(val real: FileSystem, uri: URI, conf: Configuration) extends FileSystem {
  private val local = Overlays.rawLocal(conf)
  private var workingDirectory = real.getWorkingDirectory

  setConf(conf)
  statistics = FileSystem.getStatistics(uri.getScheme, classOf[Overlay])

  /** A path, and what stands behind it. */
  private class Entry(spelt: Path) {
    val path: Path = makeQualified(spelt)
    val place: Place = Place.of(path)
    val isWritable: Boolean = Rehearsal.isWritable(place)
    val own: File = place.under(Overlay.tree)
    def ownPath: Path = new Path(own.toURI)

    def below: Option[(FileSystem, Path)] = Links.origin(place) match {
      case Origin.Deleted => None
      case Origin.Real(same) if same == place.path => Some(real -> path)
      case Origin.Real(other) => Some(real -> new Path(path.toUri.getScheme, path.toUri.getAuthority, other))
      case Origin.Sample(sample) => Some(local -> new Path("file", null, sample))
    }

    def statusBelow: Option[FileStatus] = below.flatMap { case (files, at) => ifFound(files.getFileStatus(at)) }

    def status: Option[FileStatus] =
      if (isWritable) ifFound(real.getFileStatus(path))
      else if (own.exists) Some(describe(own, path))
      else statusBelow.map(movedTo(path))

    def source: (FileSystem, Path) =
      if (isWritable) real -> path else if (own.exists) local -> ownPath else below.getOrElse(throw missing)

    /** Where a change of this one file is made. */
    def target: (FileSystem, Path) = if (isWritable) real -> path else local -> ownPath

    def missing = new FileNotFoundException(s"File $path does not exist")

    def copyUp(): Unit = if (!isWritable && !own.exists) {
      val (files, at) = source
      Overlays.permitted(FileUtil.copy(files, at, local, ownPath, false, conf))
    }

    def change[T](action: (FileSystem, Path) => T): T = Overlays.permitted(action.tupled(target))
  }

  private def ifFound[T](value: => T): Option[T] = try Some(value) catch { case _: FileNotFoundException => None }

  private def child(folder: Path, name: String) = new Path(folder, new Path(null, null, name))

  private def describe(file: File, path: Path) = {
    val user = System.getProperty("user.name")
    val blockSize = real.getDefaultBlockSize(path)
    new FileStatus(file.length, file.isDirectory, 1, blockSize, file.lastModified, 0, null, user, user, path)
  }

  private def movedTo(path: Path)(status: FileStatus): FileStatus =
    if (status.getPath == path) status
    else new FileStatus(status.getLen, status.isDirectory, 1, status.getBlockSize, status.getModificationTime, path)

  override def getFileStatus(path: Path): FileStatus = {
    val entry = new Entry(path)
    entry.status.getOrElse(throw entry.missing)
  }

  override def open(path: Path, bufferSize: Int): FSDataInputStream = {
    val (files, at) = new Entry(path).source
    files.open(at, bufferSize)
  }

  override def listStatus(path: Path): Array[FileStatus] = {
    val entry = new Entry(path)
    if (entry.isWritable) return real.listStatus(entry.path)
    if (entry.own.isFile) return Array(describe(entry.own, entry.path))
    val below = entry.below.flatMap { case (files, at) => ifFound(files.listStatus(at)).map(at -> _) }
    below match {
      case None if !entry.own.exists => throw entry.missing
      case Some((at, Array(file))) if file.isFile && file.getPath.toUri.getPath == at.toUri.getPath =>
        Array(movedTo(entry.path)(file))
      case _ =>
        val linked = Links.linkedIn(entry.place)
        val unchanged = below.toSeq.flatMap(_._2).filterNot(status => linked(status.getPath.getName))
        val statuses = unchanged.map(status => movedTo(child(entry.path, status.getPath.getName))(status)) ++
          linked.flatMap(name => new Entry(child(entry.path, name)).status) ++
          Option(entry.own.listFiles).toSeq.flatten.map(file => describe(file, child(entry.path, file.getName)))
        statuses.map(status => status.getPath.getName -> status).toMap.toArray.sortBy(_._1).map(_._2)
    }
  }

  override def getFileBlockLocations(file: FileStatus, start: Long, length: Long): Array[BlockLocation] =
    new Entry(file.getPath).source match {
      case (files, at) if at == file.getPath => files.getFileBlockLocations(file, start, length)
      case _ => super.getFileBlockLocations(file, start, length)
    }

  override def create(
      path: Path, permission: FsPermission, overwrite: Boolean, bufferSize: Int, replication: Short, blockSize: Long,
      progress: Progressable): FSDataOutputStream = {
    val entry = new Entry(path)
    if (!entry.isWritable && entry.status.exists(_.isDirectory || !overwrite)) {
      throw new FileAlreadyExistsException(s"${entry.path} already exists")
    }
    entry.change(_.create(_, permission, overwrite, bufferSize, replication, blockSize, progress))
  }

  override def createNonRecursive(
      path: Path, permission: FsPermission, flags: EnumSet[CreateFlag], bufferSize: Int, replication: Short,
      blockSize: Long, progress: Progressable): FSDataOutputStream = {
    getFileStatus(makeQualified(path).getParent)
    create(path, permission, flags.contains(CreateFlag.OVERWRITE), bufferSize, replication, blockSize, progress)
  }

  override def append(path: Path, bufferSize: Int, progress: Progressable): FSDataOutputStream = {
    val entry = new Entry(path)
    entry.copyUp()
    entry.change(_.append(_, bufferSize, progress))
  }

  override def truncate(path: Path, length: Long): Boolean = {
    val entry = new Entry(path)
    entry.copyUp()
    entry.change(_.truncate(_, length))
  }

  override def mkdirs(path: Path, permission: FsPermission): Boolean = {
    val entry = new Entry(path)
    if (entry.isWritable) entry.change(_.mkdirs(_, permission))
    else entry.status match {
      case Some(status) if status.isFile => throw new FileAlreadyExistsException(s"${entry.path} is a file")
      case Some(_) => true
      case None => Files.isDirectory(Files.createDirectories(entry.own.toPath))
    }
  }

  override def delete(path: Path, recursive: Boolean): Boolean = {
    val entry = new Entry(path)
    if (entry.isWritable) entry.change(_.delete(_, recursive))
    else entry.status.exists { status =>
      if (!recursive && status.isDirectory && listStatus(path).nonEmpty) {
        throw new PathIsNotEmptyDirectoryException(entry.path.toString)
      }
      FileUtil.fullyDelete(entry.own)
      hide(entry)
      true
    }
  }

  private def hide(entry: Entry): Unit = {
    Links.removeWithin(entry.place)
    if (entry.statusBelow.isDefined) Links.set(entry.place, Origin.Deleted)
  }

  override def rename(from: Path, to: Path): Boolean = {
    val (source, named) = (new Entry(from), new Entry(to))
    if (source.isWritable && named.isWritable) return Overlays.permitted(real.rename(source.path, named.path))
    val status = source.status.getOrElse(return false)
    if (source.place == named.place) return true
    // A local disk replaces a file or an empty folder. Other file systems replace nothing.
    def isReplaced(other: FileStatus) = uri.getScheme == "file" &&
      (if (other.isFile) status.isFile else status.isDirectory && listStatus(other.getPath).isEmpty)
    val isInto = named.status.exists(other => other.isDirectory && !isReplaced(other))
    val target = if (isInto) new Entry(child(named.path, source.path.getName)) else named
    val existing = target.status
    if (target.place.isWithin(source.place) || !existing.forall(isReplaced)) return false
    if (existing.isDefined) delete(target.path, true)
    if (source.isWritable || target.isWritable) return FileUtil.copy(this, source.path, this, target.path, true, conf)
    // No byte of production is copied: the new name is linked to it.
    val origin = source.statusBelow.map(_ => Links.origin(source.place))
    Files.createDirectories(target.own.getParentFile.toPath)
    if (source.own.exists) Files.move(source.own.toPath, target.own.toPath, StandardCopyOption.ATOMIC_MOVE)
    Links.moveWithin(source.place, target.place)
    origin.foreach(Links.set(target.place, _))
    hide(source)
    true
  }

  /** Rights and times matter only where the file is really written. */
  private def ifWritable(path: Path)(action: (FileSystem, Path) => Unit): Unit =
    Some(new Entry(path)).filter(_.isWritable).foreach(_.change(action))

  override def setPermission(path: Path, permission: FsPermission): Unit = ifWritable(path)(_.setPermission(_, permission))
  override def setOwner(path: Path, user: String, group: String): Unit = ifWritable(path)(_.setOwner(_, user, group))
  override def setTimes(path: Path, modified: Long, read: Long): Unit = ifWritable(path)(_.setTimes(_, modified, read))

  override def getUri: URI = real.getUri
  override def getScheme: String = uri.getScheme
  override def makeQualified(path: Path): Path =
    real.makeQualified(if (path.isAbsolute) path else new Path(workingDirectory, path))
  override protected def checkPath(path: Path): Unit = real.makeQualified(path)
  override def getWorkingDirectory: Path = workingDirectory
  override def setWorkingDirectory(path: Path): Unit = workingDirectory = makeQualified(path)
  override def getHomeDirectory: Path = real.getHomeDirectory
  override def getDefaultBlockSize(path: Path): Long = real.getDefaultBlockSize(path)
  override def getDefaultReplication(path: Path): Short = real.getDefaultReplication(path)
  override def getServerDefaults(path: Path): FsServerDefaults = real.getServerDefaults(path)
  override def getStatus(path: Path): FsStatus = real.getStatus(path)
  override def getCanonicalServiceName: String = real.getCanonicalServiceName
  override def getDelegationToken(renewer: String): Token[_] = real.getDelegationToken(renewer)
  override def addDelegationTokens(renewer: String, credentials: Credentials): Array[Token[_]] =
    real.addDelegationTokens(renewer, credentials)

  override def close(): Unit = try super.close() finally real.close()
}

object Overlay {
  /** What the job has written. */
  val tree = new File(Rehearsal.scratch, "files")
}
