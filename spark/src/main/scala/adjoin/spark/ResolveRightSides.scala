package adjoin.spark

import org.apache.spark.sql.catalyst.expressions.{Left => _, Right => _, _}
import org.apache.spark.sql.catalyst.optimizer.RewriteNearestByJoin
import org.apache.spark.sql.catalyst.plans.LeftOuter
import org.apache.spark.sql.catalyst.plans.logical._
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation
import org.apache.spark.sql.execution.{ExternalRDD, LogicalRDD}
import org.apache.spark.sql.types.{ArrayType, BooleanType, DoubleType}

/** Turns each claimed join into an index join or, where its optimized right side rules that out, into Spark's plan. */
private[spark] object ResolveRightSides extends Rule[LogicalPlan] with PredicateHelper {

  /** A right side as filters and output values, all in terms of the relation's columns. */
  private final case class Flat(
      relation: DataSourceV2Relation,
      table: Snapshot,
      filters: Seq[Expression],
      values: Map[ExprId, Expression]) {
    def inline(e: Expression): Expression = e.transformUp { case a: Attribute => values.getOrElse(a.exprId, a) }
  }

  override def apply(plan: LogicalPlan): LogicalPlan = plan.transformUp { case join: ClaimedJoin =>
    if (join.right.maxRows.contains(0L)) withoutMatches(join) else resolve(join)
  }

  /** Spark has found that the right side is empty, and has dropped the table from the plan. */
  private def withoutMatches(join: ClaimedJoin): LogicalPlan =
    if (join.joinType != LeftOuter) LocalRelation(join.output)
    else {
      def padding(a: Attribute) = Alias(Literal(null, a.dataType), a.name)(a.exprId, a.qualifier, Some(a.metadata))
      Project(join.output.map(a => if (join.left.outputSet.contains(a)) a else padding(a)), join.left)
    }

  private def resolve(join: ClaimedJoin): LogicalPlan = {
    flatten(join.right)
      .flatMap(indexJoin(join, _))
      .left
      .map { reason =>
        ClaimJoins.decline(reason)
        val ranking = join.metric.ranking(join.query, join.vector).replacement
        val original = NearestByJoin(join.left, join.right, join.joinType, true, join.k, ranking, join.metric.direction)
        Project(join.output, RewriteNearestByJoin(original))
      }
      .merge
  }

  private def flatten(plan: LogicalPlan): Either[String, Flat] = plan match {
    case relation: DataSourceV2Relation if relation.table.isInstanceOf[AdjoinTable] =>
      val values = relation.output.map(a => a.exprId -> a).toMap
      Right(Flat(relation, relation.table.asInstanceOf[AdjoinTable].snapshot, Nil, values))
    case _ if !plan.expressions.forall(_.deterministic) => Left("its right side is not deterministic")
    case Filter(condition, child) =>
      flatten(child).flatMap(checkSubqueries(condition, _)).map { flat =>
        flat.copy(filters = flat.filters ++ splitConjunctivePredicates(flat.inline(condition)))
      }
    case Project(list, child) =>
      list.foldLeft(flatten(child))((flat, e) => flat.flatMap(checkSubqueries(e, _))).map { flat =>
        flat.copy(values = flat.values ++ list.collect { case a: Alias => a.exprId -> flat.inline(a.child) })
      }
    case _ => Left(s"its right side has ${plan.nodeName}, where only filters and projections of an Adjoin table can be")
  }

  /** A correlated subquery must go on seeing the columns that it was planned with. */
  private def checkSubqueries(e: Expression, flat: Flat): Either[String, Flat] = Either.cond(
    !e.exists(s => s.isInstanceOf[SubqueryExpression] && !s.references.subsetOf(flat.relation.outputSet)),
    flat,
    "a subquery on its right side refers to a computed column"
  )

  private def indexJoin(join: ClaimedJoin, right: Flat): Either[String, LogicalPlan] = {
    val outer = join.joinType == LeftOuter
    val (leftOutput, rightOutput) = join.output.partition(join.left.outputSet.contains)
    val values = rightOutput.map(right.inline)
    val searched = PartialFunction
      .condOpt(right.inline(join.vector)) {
        case a: Attribute => a
        case cast: Cast if cast.child.isInstanceOf[Attribute] && cast.child.dataType == ArrayType(DoubleType) =>
          cast.child.asInstanceOf[Attribute]
      }
      .flatMap(a => right.table.column(a.name))
    if (searched.isEmpty) Left(s"${right.inline(join.vector).sql} is not a vector column of the table")
    else if (outer && values.exists(_.exists(_.isInstanceOf[PythonUDF])))
      Left("a Python function on its right side would see the NULLs of unmatched rows")
    else {
      val where = Where.of(right.filters, right.table)
      val columns = right.relation.output.filter(AttributeSet(values).contains).map(_.withNullability(true))
      val matched = AttributeReference("adjoin_matched", BooleanType, nullable = false)()
      val settings = new Settings(conf)
      val search = Search(
        right.table,
        searched.get,
        join.metric.name,
        join.k,
        where.getOrElse(Where.Always),
        right.table.select(columns.map(_.name)),
        settings.accuracy)
      val tune = settings.tune == "on" || settings.tune == "auto" && cheapToSample(join.left)
      val source = IndexJoin(
        join.left,
        Option.when(where.isEmpty)(mask(right)),
        join.query,
        matched +: columns,
        search,
        outer,
        tune)
      val computed = rightOutput.lazyZip(values).map { (a, value) =>
        val nullable = value.transform { case column: Attribute => column.withNullability(true) }
        if (a.semanticEquals(value)) a
        else Alias(If(matched, nullable, Literal(null, a.dataType)), a.name)(a.exprId, a.qualifier, Some(a.metadata))
      }
      Right(Project(leftOutput ++ computed, source))
    }
  }

  /** Returns the plan in which Spark itself finds the ids of the rows that pass the filters. */
  private def mask(right: Flat): LogicalPlan = {
    val relation = right.relation.withMetadataColumns()
    Project(relation.output.filter(_.name == right.table.rowId.name), Filter(right.filters.reduce(And), relation))
  }

  /** Whether a few rows can be computed twice at little cost, and without running a user's code. */
  private def cheapToSample(left: LogicalPlan): Boolean = left.deterministic && !left.exists {
    case _: LogicalRDD | _: ExternalRDD[_] => true
    case plan @ (_: LeafNode | _: Project | _: Filter | _: Union | _: RepartitionOperation) =>
      plan.expressions.exists(_.exists(_.isInstanceOf[UserDefinedExpression]))
    case _ => true
  }
}
