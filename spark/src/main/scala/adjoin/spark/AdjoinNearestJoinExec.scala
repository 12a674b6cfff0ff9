package adjoin.spark

import java.io.{ByteArrayOutputStream, DataOutputStream}
import java.util.Base64

import org.apache.spark.TaskContext
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, AttributeSet, UnsafeProjection}
import org.apache.spark.sql.execution.metric.{SQLMetric, SQLMetrics}
import org.apache.spark.sql.execution.{SQLExecution, SparkPlan}
import org.roaringbitmap.longlong.Roaring64NavigableMap

/** Runs an [[IndexJoin]]: the driver fixes the domain and the settings, and each task streams its own partition. */
private[spark] final case class AdjoinNearestJoinExec(
    left: SparkPlan,
    mask: Option[SparkPlan],
    query: Attribute,
    found: Seq[Attribute],
    search: Search,
    outer: Boolean,
    tune: Boolean)
    extends SparkPlan {
  private def kept = left.output.filterNot(_.semanticEquals(query))

  override def children: Seq[SparkPlan] = left +: mask.toSeq

  override def output: Seq[Attribute] = kept.map(_.withNullability(true)) ++ found

  override def producedAttributes: AttributeSet = AttributeSet(found)

  override def simpleString(maxFields: Int): String = s"$nodeName ${if (outer) "LeftOuter" else "Inner"}, $search"

  override lazy val metrics: Map[String, SQLMetric] = Map(
    "numOutputRows" -> "number of output rows",
    "batches" -> "batches",
    "queries" -> "left rows searched",
    "domain_rows" -> "right rows that pass the filters",
    "recall_measured" -> "recall on the sample, in thousandths",
    "partitions_loaded" -> "index partitions loaded",
    "codes_scanned" -> "codes scanned",
    "vectors_read" -> "vectors read",
    "store_requests" -> "storage requests",
    "cache_hits" -> "cache hits"
  ).map { case (key, label) => key -> SQLMetrics.createMetric(sparkContext, label) } ++ Map(
    "store_bytes" -> SQLMetrics.createSizeMetric(sparkContext, "storage bytes"),
    "workerTime" -> SQLMetrics.createTimingMetric(sparkContext, "time in the worker")
  )

  override protected def doExecute(): RDD[InternalRow] = {
    val rows = left.execute()
    val ordinal = left.output.indexWhere(_.semanticEquals(query))
    val domain = search.options ++ mask.map(plan => "allow_rows" -> rowIds(plan))
    val stats = Tuning.resolve(search, domain, if (tune) Tuning.sample(rows, ordinal) else Nil)
    metrics("domain_rows").set(stats.path("domain_rows").asLong)
    metrics("recall_measured").set(Math.round(1000 * stats.path("recall_measured").asDouble))
    val execution = sparkContext.getLocalProperty(SQLExecution.EXECUTION_ID_KEY)
    SQLMetrics.postDriverMetricUpdates(sparkContext, execution, Seq("domain_rows", "recall_measured").map(metrics))

    val replay = Map[String, Any]("settings" -> stats.path("settings"), "as_search" -> true, "select" -> search.select)
    val options = sparkContext.broadcast(Json.write(domain ++ replay))
    val task = JoinTask(search, outer, ordinal, new Settings(conf).batchLimits, metrics)
    val (input, held, result) = (left.output, kept, output)
    rows.mapPartitions { partition =>
      val joined = new JoinedRows(task, options.value, partition, UnsafeProjection.create(held, input))
      TaskContext.get().addTaskCompletionListener[Unit](_ => joined.close())
      joined.map(UnsafeProjection.create(result, result))
    }
  }

  /** Returns a plan's row ids as base64 of portable Roaring. */
  private def rowIds(plan: SparkPlan): String = {
    val all = new Roaring64NavigableMap
    val gather = (rows: Iterator[InternalRow]) => {
      val ids = new Roaring64NavigableMap
      rows.foreach(row => ids.addLong(row.getLong(0)))
      ids
    }
    sparkContext.runJob(plan.execute(), gather, (_: Int, ids: Roaring64NavigableMap) => all.or(ids))
    all.runOptimize()
    val bytes = new ByteArrayOutputStream
    all.serializePortable(new DataOutputStream(bytes))
    Base64.getEncoder.encodeToString(bytes.toByteArray)
  }

  override protected def withNewChildrenInternal(children: IndexedSeq[SparkPlan]): AdjoinNearestJoinExec =
    copy(left = children.head, mask = children.lift(1))
}
