package org.apache.spark.sql.foreshock

import java.lang.instrument.{ClassFileTransformer, Instrumentation}
import java.security.ProtectionDomain

/**
 * The probe's entry, as a `-javaagent` of every JVM that a rehearsed job starts. No setting of the job can remove it.
 * A JVM may have no Scala library, so this file uses none of it.
 */
object Agent {
  private var isInstalled = false

  def premain(arguments: String, instrumentation: Instrumentation): Unit = {
    val isLauncher = System.getProperty("sun.java.command", "").startsWith("org.apache.spark.launcher.Main")
    if (!isInstalled && !isLauncher) {
      isInstalled = true
      if (ClassLoader.getSystemResource("org/apache/spark/SparkContext.class") != null) Weaver.install(instrumentation)
      else instrumentation.addTransformer(new WithoutSpark)
    }
  }

  def halt(reason: String): Unit = {
    System.err.println("Foreshock's probe cannot guard this JVM, so it is stopped: ".concat(reason))
    Runtime.getRuntime.halt(86)
  }
}

/** Lets any other Java program run, until it turns to Hadoop's files or loads a Spark of its own. */
private class WithoutSpark extends ClassFileTransformer {
  override def transform(
      loader: ClassLoader, name: String, redefined: Class[_], domain: ProtectionDomain, bytes: Array[Byte]): Array[Byte] = {
    if ("org/apache/hadoop/fs/FileSystem".equals(name) || "org/apache/spark/SparkContext".equals(name)) {
      Agent.halt("it uses Hadoop or Spark, but Spark is not on its class path. Start the job with spark-submit")
    }
    null
  }
}
