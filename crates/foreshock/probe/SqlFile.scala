package org.apache.spark.sql.foreshock

import java.io.File
import java.nio.charset.StandardCharsets.UTF_8
import java.nio.file.Files

import scala.util.Try

import org.apache.spark.sql.catalyst.trees

/** The file that `spark-sql -f` runs. It hands Spark one statement at a time, without the lines that are comments. */
final class SqlFile(val path: String, lines: IndexedSeq[String]) {
  private var last: (String, Option[Seq[Int]]) = ("", None)

  /** The line of the file at which Spark's parser made a node. */
  def lineOf(origin: trees.Origin): Option[Int] = synchronized {
    for {
      statement <- origin.sqlText
      line <- origin.line
      places <- { if (last._1 != statement) last = statement -> placesOf(statement); last._2 }
      place <- places.lift(line - 1)
    } yield place + 1
  }

  /** Each line of a statement among the file's, where they lie closest together. */
  private def placesOf(statement: String): Option[Seq[Int]] = {
    // A line with a variable differs from the file's, and is taken to be the next.
    def next(from: Int, text: String) = lines.indexWhere(line => line.contains(text) || line.contains("${"), from)
    val own = statement.split("\n", -1).map(_.trim).toList
    val (blanks, first :: rest) = own.span(_.isEmpty)
    val fits = lines.indices.filter(start => next(start, first) == start).map { start =>
      rest.scanLeft(start)((before, text) => if (before < 0 || text.isEmpty) before else next(before + 1, text))
    }
    fits.filter(_.last >= 0).sortBy(places => (places.last - places.head, !lines(places.head).contains(first))).headOption
      .map(places => blanks.map(_ => places.head) ++ places)
  }
}

object SqlFile {
  private val Command = ".*SparkSQLCLIDriver.* -f (.+?\\.\\w+)(?: .*)?".r

  val running: Option[SqlFile] = Some(System.getProperty("sun.java.command", "")).collect { case Command(path) =>
    val file = new File(path).getAbsoluteFile
    Try(new SqlFile(file.getPath, new String(Files.readAllBytes(file.toPath), UTF_8).split("\n").toIndexedSeq)).toOption
  }.flatten
}
