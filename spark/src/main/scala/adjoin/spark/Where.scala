package adjoin.spark

import java.time.{Instant, LocalDate}
import java.time.temporal.ChronoUnit

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.types._
import org.apache.spark.unsafe.types.UTF8String

import scala.collection.mutable

/** A predicate for the worker. Parameter `$pN` is the JSON text `values(N)`. */
private[spark] final case class Where(text: String, values: Seq[String]) {
  def options: Map[String, Any] =
    if (text.isEmpty) Map.empty
    else Map("where" -> text, "params" -> values.zipWithIndex.map { case (v, i) => s"p$i" -> Json.raw(v) }.toMap)
}

private[spark] object Where {
  val Always: Where = Where("", Nil)

  /** Translates the filters, if the worker gives every one of them exactly Spark's meaning. */
  def of(filters: Seq[Expression], table: Snapshot): Option[Where] = {
    val translation = new Translation(table)
    all(filters.map(translation.condition(_, 0))).map(terms => Where(terms.mkString(" AND "), translation.values.toSeq))
  }

  private def all(parts: Seq[Option[String]]) = Option.when(parts.forall(_.nonEmpty))(parts.flatten)

  /** It takes only tests of a column against constants of its own type, so no cast or overflow is involved. */
  private final class Translation(table: Snapshot) {
    private val MostDepth = 100
    val values = mutable.ArrayBuffer.empty[String]

    def condition(e: Expression, depth: Int): Option[String] = {
      def joined(operator: String) = all(e.children.map(condition(_, depth + 1))).map(_.mkString(operator))
      val text = e match {
        case _ if depth > MostDepth => None
        case _: And => joined(" AND ")
        case _: Or => joined(" OR ")
        case _: Not => joined("").map("NOT " + _)
        case IsNull(a) => quoted(a).map(_ + " IS NULL")
        case IsNotNull(a) => quoted(a).map(_ + " IS NOT NULL")
        case c: BinaryComparison if c.left.isInstanceOf[Literal] != c.right.isInstanceOf[Literal] =>
          val operator = if (c.isInstanceOf[EqualNullSafe]) "IS NOT DISTINCT FROM" else c.symbol
          all(c.children.map(operand)).map(_.mkString(s" $operator "))
        case In(a: Attribute, list) if list.forall(_.isInstanceOf[Literal]) => among(a, list)
        case InSet(a: Attribute, set) => among(a, set.toSeq.map(Literal(_, a.dataType)))
        case StartsWith(a: Attribute, Literal(s: UTF8String, _)) => like(a, "", s, "%")
        case EndsWith(a: Attribute, Literal(s: UTF8String, _)) => like(a, "%", s, "")
        case Contains(a: Attribute, Literal(s: UTF8String, _)) => like(a, "%", s, "%")
        case a: Attribute => operand(a)
        case _ => None
      }
      text.map(t => s"($t)")
    }

    private def among(a: Attribute, list: Seq[Expression]) =
      for (column <- operand(a); items <- all(list.map(operand)) if items.nonEmpty)
        yield s"$column IN (${items.mkString(", ")})"

    private def like(a: Attribute, before: String, s: UTF8String, after: String) =
      for (column <- operand(a) if a.dataType == StringType && s.isValid)
        yield s"$column LIKE ${bind(Json.write(before + s.toString.replaceAll("[%_!]", "!$0") + after))} ESCAPE '!'"

    private def quoted(e: Expression): Option[String] = PartialFunction.condOpt(e) {
      case a: Attribute if a.name.nonEmpty && table.column(a.name).nonEmpty =>
        "\"" + a.name.replace("\"", "\"\"") + "\""
    }

    private def operand(e: Expression): Option[String] = e match {
      case a: Attribute if table.column(a.name).exists(_.comparable) => quoted(a)
      case Literal(value, dataType) => constant(value, dataType).map(bind)
      case _ => None
    }

    private def bind(json: String): String = {
      values += json
      "$p" + (values.size - 1)
    }
  }

  private def constant(value: Any, dataType: DataType): Option[String] = {
    def inFourDigitYears(days: Long) =
      days >= LocalDate.of(1, 1, 1).toEpochDay && days <= LocalDate.of(9999, 12, 31).toEpochDay
    PartialFunction.condOpt((value, dataType)) {
      case (null, BooleanType | StringType | DateType | TimestampType | TimestampNTZType | _: NumericType) => "null"
      case (_, BooleanType | ByteType | ShortType | IntegerType | LongType) => value.toString
      case (v: Float, FloatType) if v.isFinite => v.toDouble.toString
      case (v: Double, DoubleType) if v.isFinite => v.toString
      case (v: Decimal, _) => v.toJavaBigDecimal.toPlainString
      case (v: UTF8String, StringType) if v.isValid => Json.write(v.toString) // StringType has the binary collation
      case (days: Int, DateType) if inFourDigitYears(days.toLong) =>
        Json.write(LocalDate.ofEpochDay(days.toLong).toString)
      case (micros: Long, TimestampType | TimestampNTZType) if inFourDigitYears(Math.floorDiv(micros, 86400000000L)) =>
        Json.write(Instant.EPOCH.plus(micros, ChronoUnit.MICROS).toString)
    }
  }
}
