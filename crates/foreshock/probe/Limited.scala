package org.apache.spark.sql.foreshock

import scala.reflect.ClassTag

import org.apache.spark.{NarrowDependency, Partition, TaskContext}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.vectorized.ColumnarBatch

object Limited {
  /** Of a source that has no sample, this many splits are read, and this many rows of each. */
  val Splits = 4
  val Rows = 10000

  def rows[T](source: String, all: Iterator[T]): Iterator[T] = new Iterator[T] {
    private var count = 0L

    override def hasNext: Boolean = all.hasNext && (count < Rows || { cut(source); false })

    override def next(): T = {
      val next = all.next()
      count += (next match {
        case batch: ColumnarBatch => batch.numRows
        case _ => 1
      })
      next
    }
  }

  def cut(source: String): Unit = Rehearsal.report("cut", "source" -> source)

  /** Splits at even steps. A plan that counts on the scan's partitioning keeps the others, empty. */
  def apply[T: ClassTag](source: String, all: RDD[T], keepsPartitioning: Boolean): RDD[T] = {
    val count = all.getNumPartitions
    val chosen = (0 until Splits.min(count)).map(step => step * count / Splits.min(count))
    if (chosen.size < count) cut(source)
    new Limited(source, all, if (keepsPartitioning) 0 until count else chosen, chosen.toSet)
  }
}

private final case class Split(index: Int, whole: Partition) extends Partition

private class Limited[T: ClassTag](source: String, @transient all: RDD[T], kept: Seq[Int], read: Set[Int])
    extends RDD[T](all.context, Seq(new Kept(all, kept))) {
  override protected def getPartitions: Array[Partition] =
    kept.zipWithIndex.map { case (whole, index) => Split(index, firstParent[T].partitions(whole)) }.toArray

  override def compute(split: Partition, context: TaskContext): Iterator[T] = {
    val whole = split.asInstanceOf[Split].whole
    if (read(whole.index)) Limited.rows(source, firstParent[T].iterator(whole, context)) else Iterator.empty
  }
}

private class Kept[T](all: RDD[T], kept: Seq[Int]) extends NarrowDependency[T](all) {
  override def getParents(index: Int): Seq[Int] = Seq(kept(index))
}
