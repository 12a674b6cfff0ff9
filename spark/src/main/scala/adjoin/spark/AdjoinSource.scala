package adjoin.spark

import java.util

import org.apache.spark.sql.classic.SparkSession
import org.apache.spark.sql.connector.catalog.{Column => CatalogColumn, _}
import org.apache.spark.sql.connector.expressions.Transform
import org.apache.spark.sql.connector.read.ScanBuilder
import org.apache.spark.sql.sources.DataSourceRegister
import org.apache.spark.sql.types.{DataType, StructType}
import org.apache.spark.sql.util.CaseInsensitiveStringMap

/** `spark.read.format("adjoin")`. A load pins one version. */
final class AdjoinSource extends TableProvider with DataSourceRegister {

  /** Spark asks for the schema and then for the table, and a commit may land in between. */
  private var inferred: Option[(CaseInsensitiveStringMap, Snapshot)] = None

  override def shortName(): String = "adjoin"

  override def inferSchema(options: CaseInsensitiveStringMap): StructType = {
    val snapshot = open(options)
    inferred = Some(options -> snapshot)
    snapshot.schema
  }

  override def getTable(
      schema: StructType,
      partitioning: Array[Transform],
      properties: util.Map[String, String]): Table = {
    val options = new CaseInsensitiveStringMap(properties)
    val snapshot = inferred.collect { case (`options`, known) => known }.getOrElse(open(options))
    inferred = None
    AdjoinTable(snapshot)
  }

  private def open(options: CaseInsensitiveStringMap): Snapshot = {
    def option(name: String) = Option(options.get(name))
    val path = Storage.locate(option("path").getOrElse(throw new AdjoinException("a read takes the path of one table")))
    if (option("timestampAsOf").nonEmpty) throw new AdjoinException("pin a version by number or tag, not by time")
    val state = SparkSession.active.sessionState
    val location =
      Location(path, new Settings(state.conf).worker(Storage.environment(path, option, state.newHadoopConf())))
    Seq("version", "versionAsOf")
      .flatMap(option)
      .map { pin =>
        if (pin.isBlank) throw new AdjoinException("the version is empty")
        Snapshot.open(location, Some(pin))
      }
      .distinct match {
      case Seq() => Snapshot.open(location, None)
      case Seq(pinned) => pinned
      case pins =>
        throw new AdjoinException(s"conflicting pins: versions ${pins.map(_.version).mkString(" and ")} of $path")
    }
  }
}

private[spark] final case class AdjoinTable(snapshot: Snapshot) extends SupportsRead with SupportsMetadataColumns {
  override def name(): String = snapshot.toString

  override def columns(): Array[CatalogColumn] =
    snapshot.schema.fields.map(f => CatalogColumn.create(f.name, f.dataType))

  override def capabilities(): util.Set[TableCapability] = util.Set.of(TableCapability.BATCH_READ)

  override def metadataColumns(): Array[MetadataColumn] = Array(new MetadataColumn {
    override def name(): String = snapshot.rowId.name
    override def dataType(): DataType = snapshot.rowId.dataType
    override def isNullable: Boolean = false
  })

  override def newScanBuilder(options: CaseInsensitiveStringMap): ScanBuilder = new AdjoinScanBuilder(snapshot)
}
