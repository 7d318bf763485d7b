package org.apache.spark.sql.foreshock

import java.io.{File, FileOutputStream}
import java.util.concurrent.{ConcurrentHashMap, CopyOnWriteArraySet}

import scala.collection.JavaConverters._

import com.fasterxml.jackson.databind.{JsonNode, ObjectMapper}
import org.apache.hadoop.fs.Path

/** Thrown in place of a change that cannot go to scratch. */
final class Refused(message: String) extends RuntimeException(message)

/** What Foreshock tells the probe, and the probe tells Foreshock, through the files beside the probe's jar. */
object Rehearsal {
  val jar = new File(getClass.getProtectionDomain.getCodeSource.getLocation.toURI)
  val json = new ObjectMapper

  private val orders = json.readTree(new File(jar.getParentFile, "orders.json"))
  private val reported = ConcurrentHashMap.newKeySet[String]

  val scratch = new File(orders.get("scratch").asText)
  val samples: Place = Place.of(new Path(orders.get("samples").asText))
  val settings: Seq[(String, String)] = pairs("settings")
  /** The local sample to serve for each path, and the sample's metadata file for each table of an Iceberg catalog. */
  val served: Seq[(String, String)] = pairs("served")
  val servedByName: Seq[(String, String)] = pairs("served_by_name")

  private val allowed = texts(orders.get("allowed"))
  private val writable = new CopyOnWriteArraySet[Place](
    (texts(orders.get("own")) ++ allowed.filter(name => name.contains('/') && !name.startsWith("jdbc:")))
      .map(text => Place.of(new Path(text))).asJava)

  private def pairs(key: String): Seq[(String, String)] =
    orders.get(key).fields.asScala.map(entry => entry.getKey -> entry.getValue.asText).toList

  private def texts(array: JsonNode): Seq[String] = array.elements.asScala.map(_.asText).toList

  /** Spark's own folders, which it reads and writes both through Hadoop and directly. */
  def addTemporary(folders: Array[String]): Unit =
    folders.filter(new File(_).getName.startsWith("spark-")).foreach(folder => writable.add(Place.of(new Path(folder))))

  /** Whether a change here is really made. YARN hands the application its files through `.sparkStaging`. */
  def isWritable(place: Place): Boolean =
    writable.asScala.exists(place.isWithin) ||
      place.names.dropWhile(_ != ".sparkStaging").lift(1).exists(_.startsWith("application_"))

  def isWritable(path: String): Boolean = isWritable(Place.of(new Path(path)))

  def isAllowed(target: String): Boolean = allowed.exists(_.equalsIgnoreCase(target))

  /** Tells Foreshock of something, once. */
  def report(kind: String, fields: (String, Any)*): Unit = {
    val line = json.writeValueAsString((fields :+ ("kind" -> kind)).toMap.asJava) + "\n"
    if (reported.add(line)) {
      val file = new FileOutputStream(new File(jar.getParentFile, "reports.jsonl"), true)
      try file.write(line.getBytes("UTF-8")) finally file.close()
    }
  }

  /** Throws, unless `--allow-write` names the target. */
  def refuse(action: String, target: String): Unit = if (!isAllowed(target)) {
    report("refused", "action" -> action, "target" -> target)
    throw new Refused(s"A rehearsal changes nothing in production, and cannot send $action on $target to scratch")
  }

  def stop(reason: String): Unit = {
    report("unguarded", "reason" -> reason)
    throw new Refused(reason)
  }
}
