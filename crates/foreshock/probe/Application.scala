package org.apache.spark.sql.foreshock

import org.apache.spark.SparkConf

/** Keeps the application where the probe is, and gives it the rehearsal's settings over its own. */
object Application {
  /** Foreshock sets this to a class that does not exist, so that a driver without the probe cannot start. */
  private val Tripwire = "spark.plugins.defaultList"
  private val ExecutorOptions = "spark.executor.extraJavaOptions"

  def submitting(deployMode: String, isRemote: Boolean): Unit = {
    if (deployMode == "cluster") {
      Rehearsal.stop("in cluster mode the driver would run without the probe: use --deploy-mode client")
    }
    if (isRemote) connecting()
  }

  def connecting(): Unit =
    Rehearsal.stop("a Spark Connect server would run the job without the probe: use a master, such as local[*]")

  def starting(conf: SparkConf): Unit = {
    Rehearsal.settings.foreach { case (key, value) => conf.set(key, value) }
    if (conf.get(Tripwire, "").startsWith("foreshock.")) conf.remove(Tripwire)
    // An executor that does not find the jar does not start.
    val agent = "\"-javaagent:" + Rehearsal.jar.getPath.replace("\\", "\\\\").replace("\"", "\\\"") + "\""
    if (!conf.get("spark.master", "").matches("local(\\[.*)?")) {
      conf.set(ExecutorOptions, (agent +: conf.getOption(ExecutorOptions).toSeq).mkString(" "))
    }
  }
}
