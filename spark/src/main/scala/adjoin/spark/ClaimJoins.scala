package adjoin.spark

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.logical._
import org.apache.spark.sql.catalyst.plans.{JoinType, NearestByDirection, NearestByDistance, NearestBySimilarity}
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation
import org.apache.spark.sql.internal.SQLConf
import org.slf4j.LoggerFactory

/** One of Spark's vector functions, with the worker's name for it and the direction in which it means "near". */
private[spark] sealed abstract class Metric(
    val name: String,
    val direction: NearestByDirection,
    val ranking: (Expression, Expression) => RuntimeReplaceable)

private[spark] object Metric {
  case object L2 extends Metric("l2", NearestByDistance, VectorL2Distance(_, _))
  case object Cosine extends Metric("cosine", NearestBySimilarity, VectorCosineSimilarity(_, _))
  case object Dot extends Metric("dot", NearestBySimilarity, VectorInnerProduct(_, _))

  def of(ranking: Expression): Option[Metric] = PartialFunction.condOpt(ranking) {
    case _: VectorL2Distance => L2
    case _: VectorCosineSimilarity => Cosine
    case _: VectorInnerProduct => Dot
  }
}

/**
 * A nearest-by join while Spark simplifies its sides. `query` and `vector` are copies that are not in the output,
 * so Spark prunes the originals unless something else needs them.
 */
private[spark] final case class ClaimedJoin(
    left: LogicalPlan,
    right: LogicalPlan,
    joinType: JoinType,
    k: Int,
    metric: Metric,
    query: Attribute,
    vector: Attribute)
    extends BinaryNode {
  override def output: Seq[Attribute] =
    (left.output ++ right.output).filterNot(references.contains).map(_.withNullability(true))

  override protected def withNewChildrenInternal(newLeft: LogicalPlan, newRight: LogicalPlan): ClaimedJoin =
    copy(left = newLeft, right = newRight)
}

/** Keeps the joins that an index may serve from Spark's rewrite. */
private[spark] object ClaimJoins extends Rule[LogicalPlan] {
  override def apply(plan: LogicalPlan): LogicalPlan = plan.transformUpWithSubqueries { case join: NearestByJoin =>
    claim(join).left.map { reason =>
      decline(reason)
      join
    }.merge
  }

  /** Warns that a join is left to Spark, or fails under the strict setting. */
  def decline(reason: String): Unit = {
    val message = s"a NEAREST join cannot use an index, because $reason"
    if (new Settings(SQLConf.get).strict) throw new AdjoinException(s"$message (spark.adjoin.strict is on)")
    LoggerFactory.getLogger(classOf[AdjoinExtensions]).warn(s"Adjoin: $message; Spark will compare every pair of rows")
  }

  private def claim(join: NearestByJoin): Either[String, LogicalPlan] = {
    def check(holds: Boolean, reason: String) = Either.cond(holds, (), reason)
    val ranking = join.rankingExpression
    for {
      _ <- check(join.right.exists(mayBeOurs), "its right side is not read with format(\"adjoin\")")
      _ <- check(join.approx, "it is EXACT (APPROX with spark.adjoin.recall=1 scans every row)")
      _ <- check(!join.isStreaming, "one side is a stream (join inside foreachBatch)")
      _ <- check(!join.exists(_.expressions.exists(SubExprUtils.containsOuter)), "it refers to an outer query")
      metric <- Metric.of(ranking).toRight(s"its ranking, ${ranking.sql}, is not a plain call of a vector function")
      _ <- check(
        metric.direction == join.direction,
        s"its direction asks for the farthest rows by ${ranking.prettyName}")
      _ <- check(ranking.deterministic, "its ranking is not deterministic")
      arguments <- ranking.children.permutations
        .find(a => a.head.references.subsetOf(join.left.outputSet) && a.last.references.subsetOf(join.right.outputSet))
        .toRight("its ranking does not take one vector from each side")
    } yield {
      val (query, vector) = (Alias(arguments.head, "adjoin_query")(), Alias(arguments.last, "adjoin_vector")())
      val (left, right) =
        (Project(join.left.output :+ query, join.left), Project(join.right.output :+ vector, join.right))
      ClaimedJoin(left, right, join.joinType, join.numResults, metric, query.toAttribute, vector.toAttribute)
    }
  }

  private def mayBeOurs(plan: LogicalPlan): Boolean = plan match {
    case relation: DataSourceV2Relation => relation.table.isInstanceOf[AdjoinTable]
    case _ => plan.isInstanceOf[CTERelationRef]
  }
}

/** Spares the search for left rows that a later filter drops. A filter on the right's columns stays where it is. */
private[spark] object FilterLeftFirst extends Rule[LogicalPlan] with PredicateHelper {
  override def apply(plan: LogicalPlan): LogicalPlan = plan.transform {
    case filter @ Filter(condition, join: ClaimedJoin) if condition.deterministic =>
      // Only leading terms move: an earlier one may guard a later one.
      val (early, late) = splitConjunctivePredicates(condition).span { term =>
        term.references.subsetOf(join.left.outputSet) && !SubqueryExpression.hasSubquery(term)
      }
      early.reduceOption(And).fold[LogicalPlan](filter) { moved =>
        val filtered = join.copy(left = Filter(moved, join.left))
        late.reduceOption(And).fold[LogicalPlan](filtered)(Filter(_, filtered))
      }
  }
}
