package org.apache.spark.sql.foreshock

import java.io.ByteArrayInputStream
import java.lang.instrument.{ClassFileTransformer, Instrumentation}
import java.security.ProtectionDomain

import scala.util.Try

import javassist.{ClassPool, CtBehavior, CtClass, LoaderClassPath, Modifier}

/**
 * Writes the calls of [[Hooks]] into classes as they load. The JVM shows a transformer no class that the transformer
 * itself loads, so nothing here may touch Spark or Hadoop.
 */
object Weaver extends ClassFileTransformer {
  private val pools = new java.util.WeakHashMap[ClassLoader, ClassPool]

  def install(instrumentation: Instrumentation): Unit = {
    val core = ClassLoader.getSystemResource("org/apache/spark/SparkContext.class").toString
    if (!core.contains(Built.sparkCore)) {
      Agent.halt(s"it was built for ${Built.sparkCore}, and the job runs on $core. Set SPARK_HOME to the job's Spark")
    }
    for (hook <- Hooks.all if hook.isRequired && !hook.names.exists(isOnClassPath)) {
      Agent.halt(s"this Spark has no ${hook.names.head}")
    }
    for (early <- instrumentation.getAllLoadedClasses if Hooks.all.exists(_.names.contains(early.getName))) {
      Agent.halt(s"another agent has already loaded ${early.getName}")
    }
    instrumentation.addTransformer(this)
  }

  private def isOnClassPath(name: String): Boolean =
    ClassLoader.getSystemResource(name.replace('.', '/') + ".class") != null

  override def transform(
      loader: ClassLoader, path: String, redefined: Class[_], domain: ProtectionDomain, bytes: Array[Byte]): Array[Byte] = {
    if (loader == null || path == null || !Hooks.mayConcern(path)) return null
    // The JVM would swallow an error, and load the class unguarded.
    try woven(loader, bytes) catch {
      case error: Throwable =>
        Agent.halt(s"cannot change $path: $error")
        null
    }
  }

  private def woven(loader: ClassLoader, bytes: Array[Byte]): Array[Byte] = {
    val target = pool(loader).makeClass(new ByteArrayInputStream(bytes), false)
    lazy val family = lineage(target)
    val hooks = Hooks.all.filter(_.concerns(target.getName, family))
    for (hook <- hooks) {
      val methods = target.getDeclaredBehaviors.filter(method => hasBody(method) && hook.selects(name(method)))
      require(methods.nonEmpty || !hook.isRequired, s"it has no ${hook.methods}")
      methods.foreach(hook.weave)
    }
    try if (hooks.isEmpty) null else target.toBytecode finally target.detach()
  }

  private def pool(loader: ClassLoader): ClassPool = pools.synchronized {
    if (!pools.containsKey(loader)) {
      val pool = new ClassPool(false)
      Seq(loader, ClassLoader.getSystemClassLoader).foreach(one => pool.appendClassPath(new LoaderClassPath(one)))
      pool.importPackage(getClass.getPackage.getName)
      pools.put(loader, pool)
    }
    pools.get(loader)
  }

  private def name(method: CtBehavior): String = method.getMethodInfo2.getName

  private def hasBody(method: CtBehavior): Boolean =
    (method.getModifiers & (Modifier.ABSTRACT | Modifier.NATIVE)) == 0

  /** The names of a class and its supertypes. A class whose supertype is missing cannot load at all. */
  private def lineage(one: CtClass): Set[String] = {
    val parents = Try(Option(one.getSuperclass).toSeq ++ one.getInterfaces).getOrElse(Nil)
    parents.flatMap(lineage).toSet + one.getName
  }
}
