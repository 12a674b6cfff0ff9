package adjoin.spark

import org.apache.spark.sql.catalyst.expressions.{Attribute, AttributeSet}
import org.apache.spark.sql.catalyst.plans.logical.statsEstimation.EstimationUtils.getSizePerRow
import org.apache.spark.sql.catalyst.plans.logical.{LogicalPlan, Statistics}
import org.apache.spark.sql.execution.{SparkPlan, SparkStrategy}

/** What a join asks of the worker. */
private[spark] final case class Search(
    table: Snapshot,
    column: Column,
    metric: String,
    k: Int,
    where: Where,
    select: Seq[String],
    accuracy: Map[String, Any]) {

  /** The options that every request of the join has. */
  def options: Map[String, Any] =
    where.options ++ Map[String, Any]("version" -> table.version, "on" -> column.name, "metric" -> metric, "k" -> k)

  override def toString: String =
    s"$k nearest by $metric of ${column.name} in $table, select [${select.mkString(", ")}], $where"
}

/**
 * A join that the worker serves. `mask` gives the ids of the only rows that may be found. `found` is whether the left
 * row matched, and then the selected columns.
 */
private[spark] final case class IndexJoin(
    left: LogicalPlan,
    mask: Option[LogicalPlan],
    query: Attribute,
    found: Seq[Attribute],
    search: Search,
    outer: Boolean,
    tune: Boolean)
    extends LogicalPlan {
  override def children: Seq[LogicalPlan] = left +: mask.toSeq

  override def output: Seq[Attribute] =
    left.output.filterNot(_.semanticEquals(query)).map(_.withNullability(true)) ++ found

  override def producedAttributes: AttributeSet = AttributeSet(found)

  override lazy val references: AttributeSet = AttributeSet(query +: mask.toSeq.flatMap(_.output))

  override def stats: Statistics = {
    val leftRows = left.stats.rowCount.getOrElse(left.stats.sizeInBytes / getSizePerRow(left.output))
    val vectorBytes = search.select.flatMap(search.table.column).map(4L * _.dimension).sum
    Statistics((left.stats.sizeInBytes + leftRows * (getSizePerRow(found) + vectorBytes)) * search.k)
  }

  override protected def withNewChildrenInternal(children: IndexedSeq[LogicalPlan]): IndexJoin =
    copy(left = children.head, mask = children.lift(1))
}

private[spark] object IndexJoinStrategy extends SparkStrategy {
  override def apply(plan: LogicalPlan): Seq[SparkPlan] = plan match {
    case j: IndexJoin =>
      Seq(AdjoinNearestJoinExec(planLater(j.left), j.mask.map(planLater), j.query, j.found, j.search, j.outer, j.tune))
    case _ => Nil
  }
}
