package adjoin.spark

import com.fasterxml.jackson.databind.JsonNode
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.util.ArrayData
import org.slf4j.LoggerFactory

import scala.collection.mutable
import scala.util.{Random, Using}

/** Resolves a join's settings on the driver, once for all its tasks. */
private[spark] object Tuning {
  private val SampleRows = 1200 // as many as the worker tunes on
  private val MostPartitions = 8
  private val RowsLookedAt = 4096

  /** Draws vectors from the first rows of evenly spaced partitions. */
  def sample(rows: RDD[InternalRow], ordinal: Int): Seq[ArrayData] = {
    val count = rows.getNumPartitions.min(MostPartitions)
    val draw = (partition: Iterator[InternalRow]) => {
      val (random, drawn) = (new Random(0), mutable.ArrayBuffer.empty[ArrayData])
      for ((row, seen) <- partition.take(RowsLookedAt).filterNot(_.isNullAt(ordinal)).zipWithIndex) {
        if (seen < SampleRows / count) drawn += row.getArray(ordinal).copy()
        else Some(random.nextInt(seen + 1)).filter(_ < drawn.size).foreach(drawn(_) = row.getArray(ordinal).copy())
      }
      drawn.toSeq
    }
    val partitions = (0 until count).map(i => (i.toLong * rows.getNumPartitions / count).toInt)
    rows.sparkContext.runJob(rows, draw, partitions).toSeq.flatten
  }

  /** Joins the sample, which may be empty, and returns the worker's statistics. */
  def resolve(search: Search, domain: Map[String, Any], sample: Seq[ArrayData]): JsonNode = {
    val options = domain ++ search.accuracy ++ Map("select" -> Nil, "left_select" -> Nil)
    val call = Using.resource(new Queries(search, Json.write(options), sample.size)) { queries =>
      sample.foreach(queries.add)
      queries.send()
    }
    Using.resource(new Answer(call, 0)) { answer =>
      while (answer.advance()) {}
      answer.summary
        .path("notices")
        .forEach(n => LoggerFactory.getLogger(classOf[AdjoinExtensions]).warn(s"Adjoin: ${n.asText}"))
      answer.summary.path("stats")
    }
  }
}
