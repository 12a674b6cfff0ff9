package adjoin.spark

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{GenericInternalRow, JoinedRow, UnsafeProjection}
import org.apache.spark.sql.execution.metric.SQLMetric

import scala.collection.mutable

/** What every task of a join is given. `ordinal` is the place of the vector in a left row. */
private[spark] final case class JoinTask(
    search: Search,
    outer: Boolean,
    ordinal: Int,
    limits: BatchLimits,
    metrics: Map[String, SQLMetric])

/**
 * The join of one partition: the kept left columns, whether the row matched, and the right columns. Two batches are
 * under way, so the worker searches one while the other's result is read.
 */
private[spark] final class JoinedRows(
    task: JoinTask,
    options: String,
    left: Iterator[InternalRow],
    keep: UnsafeProjection)
    extends Iterator[InternalRow]
    with AutoCloseable {
  private val width = 1 + task.search.select.size
  private val vectorBytes = 4L * task.search.column.dimension
  private val mostRows =
    (task.limits.bytes / (vectorBytes + JoinedRows.RowOverhead) + 1).min(task.limits.rows.toLong).toInt
  private val queries = new Queries(task.search, options, mostRows)
  private val underWay = mutable.Queue.empty[Batch]
  private val outputRows = task.metrics("numOutputRows")
  private val unmatched = new GenericInternalRow(Array.tabulate[Any](width)(i => if (i == 0) false else null))
  private val joined = new JoinedRow
  private var ready, closed = false

  private final class Batch(rows: mutable.ArrayBuffer[InternalRow], val answer: Answer) {

    /** The left row of a hit that was read and not yet given: -1 for none, and rows.size at the end. */
    private var pending = -1

    /** The left rows before this one have been given. */
    private var done = 0

    /** Hits come in the order of their left rows, so the unmatched rows are the gaps. */
    def advance(): Boolean = {
      if (pending < 0) pending = if (answer.advance()) answer.row.getLong(0).toInt else rows.size
      if (task.outer && done < pending) {
        joined(rows(done), unmatched)
        done += 1
        true
      } else
        pending < rows.size && {
          answer.row.update(0, true)
          joined(rows(pending), answer.row)
          done = pending + 1
          pending = -1
          true
        }
    }
  }

  private def sendBatch(): Unit = {
    val rows = mutable.ArrayBuffer.empty[InternalRow]
    var bytes = 0L
    while (rows.size < mostRows && bytes < task.limits.bytes && left.hasNext) {
      val row = left.next()
      queries.add(if (row.isNullAt(task.ordinal)) null else row.getArray(task.ordinal))
      val kept = keep(row).copy()
      rows += kept
      bytes += kept.getSizeInBytes + vectorBytes + JoinedRows.RowOverhead
    }
    underWay += new Batch(rows, new Answer(queries.send(), width))
  }

  private def finishBatch(): Unit = {
    val answer = underWay.dequeue().answer
    answer.close()
    val stats = answer.summary.path("stats")
    JoinedRows.Counters.foreach(name => task.metrics(name) += stats.path(name).asLong)
    task.metrics("batches") += 1
    task.metrics("workerTime") += Math.round(1000 * stats.path("seconds").path("total").asDouble)
  }

  override def hasNext: Boolean = {
    while (!ready && !closed) {
      while (underWay.size < 2 && left.hasNext) sendBatch()
      if (underWay.isEmpty) close()
      else if (underWay.head.advance()) ready = true
      else finishBatch()
    }
    ready
  }

  override def next(): InternalRow = {
    if (!hasNext) throw new NoSuchElementException
    ready = false
    outputRows += 1
    joined
  }

  override def close(): Unit = if (!closed) {
    closed = true
    underWay.removeAll().foreach(_.answer.close())
    queries.close()
  }
}

private object JoinedRows {
  private val RowOverhead = 64
  private val Counters =
    Seq("queries", "partitions_loaded", "codes_scanned", "vectors_read", "store_requests", "store_bytes", "cache_hits")
}
