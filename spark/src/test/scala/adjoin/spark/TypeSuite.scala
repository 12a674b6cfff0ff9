package adjoin.spark

import java.nio.channels.Channels
import java.nio.file.Files

import org.apache.arrow.memory.RootAllocator
import org.apache.arrow.vector._
import org.apache.arrow.vector.complex.FixedSizeListVector
import org.apache.arrow.vector.ipc.ArrowFileWriter
import org.apache.arrow.vector.types.FloatingPointPrecision.HALF
import org.apache.arrow.vector.types.pojo.{ArrowType, FieldType}
import org.apache.spark.sql.functions.col

import scala.util.Using

/** Columns that Spark cannot write. */
class TypeSuite extends Fixture("local[2]") {

  /** Two rows: small values, and then extreme ones. */
  override def beforeAll(): Unit = {
    Using.resource(new RootAllocator()) { memory =>
      val (u8, u16) = (new UInt1Vector("u8", memory), new UInt2Vector("u16", memory))
      val (u32, u64) = (new UInt4Vector("u32", memory), new UInt8Vector("u64", memory))
      val (half, nanos) = (new Float2Vector("half", memory), new TimeStampNanoTZVector("nanos", memory, "UTC"))
      val clock = new TimeMicroVector("clock", memory)
      val emb = FixedSizeListVector.empty("emb", 1, memory)
      val values = emb.addOrGetVector[Float2Vector](FieldType.nullable(new ArrowType.FloatingPoint(HALF))).getVector
      emb.allocateNew()
      for ((bits, row) <- Seq(1, -1).zipWithIndex) {
        Seq[BaseIntVector](u8, u16, u32, u64).foreach(_.setWithPossibleTruncate(row, bits.toLong))
        Seq(half, values).foreach(_.setSafeWithPossibleTruncate(row, if (row == 0) 0.5f else 65504f))
        nanos.setSafe(row, 1500L * bits)
        clock.setSafe(row, 1L)
        emb.setNotNull(row)
      }
      Using.resource(VectorSchemaRoot.of(u8, u16, u32, u64, half, nanos, clock, emb)) { batch =>
        batch.setRowCount(2)
        val out = Channels.newChannel(Files.newOutputStream(folder.resolve("odd.arrow")))
        Using.resource(new ArrowFileWriter(batch, null, out))(_.writeBatch())
      }
    }
    adjoin("import", path("odd.arrow"), path("odd"))
    spark.read.format("adjoin").load(path("odd")).createOrReplaceTempView("odd")
  }

  test("unsigned integers, float16 and nanoseconds") {
    val columns = "concat_ws(' ', u8, u16, u32, u64, half, unix_micros(nanos), string(emb))"
    def texts(from: String) = spark.sql(s"SELECT $columns FROM $from").collect().map(_.getString(0)).toSeq
    val (small, extreme) = ("1 1 1 1 0.5 1 [0.5]", "255 65535 4294967295 18446744073709551615 65504.0 -2 [65504.0]")
    assert(texts("odd") == Seq(small, extreme))
    val nearest = "APPROX NEAREST BY DISTANCE vector_l2_distance(v, emb)"
    assert(texts(s"(SELECT array(6e4F) AS v) JOIN odd $nearest") == Seq(extreme))
    val filters = Seq("u8 > 127", "u16 = 65535", "u32 > 1 AND u32 > -1", "u64 = 18446744073709551615", "half > 1F")
    for (filter <- filters :+ "nanos = timestamp_micros(-2)")
      assert(texts(s"odd WHERE $filter") == Seq(extreme), filter)
    assert(texts("odd WHERE u64 = 18446744073709551614").isEmpty)
  }

  test("a type that Spark lacks is an error only where it is read") {
    val odd = spark.table("odd")
    fails("column 'clock'")(odd.collect())
    fails("column 'clock'")(odd.where("clock = X'01'").count())
    assert(odd.where(col("clock").isNotNull).drop("clock").collect().length == 2)
  }
}
