import java.io.File

import org.apache.hadoop.fs.Path
import org.apache.hadoop.hdfs.{HdfsConfiguration, MiniDFSCluster}

/** Hdfs FOLDER LAKE: serves a copy of LAKE on loopback. It prints its URL, and its files for each line of its input. */
object Hdfs {
  def main(arguments: Array[String]): Unit = {
    val cluster = new MiniDFSCluster.Builder(new HdfsConfiguration, new File(arguments(0))).build()
    val files = cluster.getFileSystem
    def listing(folder: Path): Seq[String] = files.listStatus(folder).toSeq.flatMap { status =>
      s"${status.getPath} ${status.getModificationTime}" +: (if (status.isFile) Nil else listing(status.getPath))
    }
    files.copyFromLocalFile(new Path(arguments(1)), new Path("/lake"))
    println(s"${files.getUri}/lake")
    while (scala.io.StdIn.readLine() != null) println(listing(new Path("/")).mkString(","))
    Runtime.getRuntime.halt(0)
  }
}
