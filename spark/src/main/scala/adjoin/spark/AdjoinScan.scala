package adjoin.spark

import java.nio.charset.StandardCharsets.UTF_8
import java.util.OptionalLong

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.Expression
import org.apache.spark.sql.classic.SparkSession
import org.apache.spark.sql.connector.expressions.filter.Predicate
import org.apache.spark.sql.connector.read._
import org.apache.spark.sql.internal.connector.SupportsPushDownCatalystFilters
import org.apache.spark.sql.types.StructType

private[spark] final class AdjoinScanBuilder(table: Snapshot)
    extends SupportsPushDownRequiredColumns
    with SupportsPushDownCatalystFilters {
  private var schema = table.schema
  private var where = Where.Always

  /** The worker reads whole columns, so a struct keeps all its fields. */
  override def pruneColumns(required: StructType): Unit =
    schema = StructType(table.schema.add(table.rowId).filter(field => required.fieldNames.contains(field.name)))

  override def pushFilters(filters: Seq[Expression]): Seq[Expression] = {
    val (pushed, rest) = filters.partition(filter => Where.of(Seq(filter), table).nonEmpty)
    where = Where.of(pushed, table).get
    rest
  }

  /** Spark only displays these, and the scan's description has them. */
  override def pushedFilters: Array[Predicate] = Array.empty

  override def build(): Scan = AdjoinScan(table, schema, where)
}

private final case class Part(number: Int, of: Int) extends InputPartition

private[spark] final case class AdjoinScan(table: Snapshot, readSchema: StructType, where: Where)
    extends SupportsReportStatistics
    with Batch
    with PartitionReaderFactory {

  private val selected = table.select(if (readSchema.isEmpty) Seq(table.rowId.name) else readSchema.fieldNames.toSeq)

  override def description(): String = s"Adjoin $table, $where"

  override def toBatch: Batch = this

  override def columnarSupportMode(): Scan.ColumnarSupportMode = Scan.ColumnarSupportMode.UNSUPPORTED

  /** The size is that of the values in memory, since Spark decides by it what to broadcast. */
  override def estimateStatistics(): Statistics = new Statistics {
    private def vectorBytes(name: String) = 4L * table.column(name).fold(0)(_.dimension)
    private val unread = table.columns.map(_.name).diff(selected).map(vectorBytes).sum * table.rows
    private val rowBytes = 8L + readSchema.defaultSize + selected.map(vectorBytes).sum
    override def sizeInBytes(): OptionalLong = OptionalLong.of((table.rows * rowBytes).max(table.bytes - unread))
    override def numRows(): OptionalLong = OptionalLong.of(table.rows)
  }

  override def planInputPartitions(): Array[InputPartition] = {
    val FewestRows = 1024
    val spark = SparkSession.active
    val bySize = table.bytes / spark.sessionState.conf.filesMaxPartitionBytes + 1
    val parts = bySize.max((table.rows / FewestRows).min(spark.sparkContext.defaultParallelism.toLong)).toInt
    Array.tabulate(parts)(Part(_, parts))
  }

  override def createReaderFactory(): PartitionReaderFactory = this

  override def createReader(partition: InputPartition): PartitionReader[InternalRow] = {
    val part = partition.asInstanceOf[Part]
    val options = where.options ++
      Map[String, Any]("version" -> table.version, "select" -> selected, "part" -> part.number, "parts" -> part.of)
    val body = "application/json" -> UTF_8.encode(Json.write(options))
    val answer = new Answer(new Call(table.location, "/scan", Some(body)), readSchema.size)
    new PartitionReader[InternalRow] {
      override def next(): Boolean = answer.advance()
      override def get(): InternalRow = answer.row
      override def close(): Unit = answer.close()
    }
  }
}
