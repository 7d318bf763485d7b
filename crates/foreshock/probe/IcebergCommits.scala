package org.apache.spark.sql.foreshock

import java.util.concurrent.ConcurrentHashMap

/** An Iceberg catalog holds only each table's newest metadata file. These are the ones of samples, and of the job's commits. */
object IcebergCommits {
  private val files = new ConcurrentHashMap[String, String]
  for ((table, file) <- Rehearsal.servedByName) commit(table, file)

  def commit(table: String, file: String): Unit = files.put(table, file)

  /** Null if the job has not changed the table. */
  def latest(table: String): String = files.get(table)
}
