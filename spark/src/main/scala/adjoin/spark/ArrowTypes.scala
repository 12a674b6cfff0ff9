package adjoin.spark

import org.apache.arrow.vector._
import org.apache.arrow.vector.complex.{FixedSizeListVector, LargeListVector, ListVector, MapVector, StructVector}
import org.apache.arrow.vector.types.pojo.{ArrowType, Field}
import org.apache.arrow.vector.types.{FloatingPointPrecision, TimeUnit}
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow
import org.apache.spark.sql.catalyst.util.{ArrayBasedMapData, ArrayData, GenericArrayData}
import org.apache.spark.sql.types._
import org.apache.spark.unsafe.types.UTF8String

import scala.jdk.CollectionConverters._

/** Arrow's types and values as Spark's. Spark's own reader lacks unsigned integers, float16 and most time units. */
private[spark] object ArrowTypes {

  /** Returns None where Spark has no such type. */
  def sparkType(field: Field): Option[DataType] = {
    val fields = field.getChildren.asScala.toSeq
    val children = fields.flatMap(sparkType)
    if (field.getDictionary != null || children.size < fields.size) None
    else
      PartialFunction.condOpt(field.getType) {
        case _: ArrowType.Null => NullType
        case _: ArrowType.Bool => BooleanType
        case t: ArrowType.Int => Integers(if (t.getIsSigned) t.getBitWidth else 2 * t.getBitWidth)
        case t: ArrowType.FloatingPoint =>
          if (t.getPrecision == FloatingPointPrecision.DOUBLE) DoubleType else FloatType
        case t: ArrowType.Decimal if t.getBitWidth >= 128 && t.getPrecision <= 38 && t.getScale >= 0 =>
          DecimalType(t.getPrecision, t.getScale)
        case _: ArrowType.Utf8 | _: ArrowType.LargeUtf8 => StringType
        case _: ArrowType.Binary | _: ArrowType.LargeBinary | _: ArrowType.FixedSizeBinary => BinaryType
        case _: ArrowType.Date => DateType
        case t: ArrowType.Timestamp => if (Option(t.getTimezone).forall(_.isEmpty)) TimestampNTZType else TimestampType
        case _: ArrowType.List | _: ArrowType.LargeList | _: ArrowType.FixedSizeList => ArrayType(children.head)
        case _: ArrowType.Struct => StructType(fields.lazyZip(children).map((f, t) => StructField(f.getName, t)))
        case _: ArrowType.Map =>
          val entry = children.head.asInstanceOf[StructType]
          MapType(entry(0).dataType, entry(1).dataType)
      }
  }

  private val Integers =
    Map[Int, DataType](8 -> ByteType, 16 -> ShortType, 32 -> IntegerType, 64 -> LongType, 128 -> DecimalType(20, 0))

  /** Whether the worker compares the column with constants as Spark compares what it reads. */
  def comparesAlike(field: Field): Boolean = field.getType match {
    case t: ArrowType.FloatingPoint => t.getPrecision != FloatingPointPrecision.HALF
    case t: ArrowType.Timestamp => t.getUnit != TimeUnit.NANOSECOND
    case _ => true
  }

  /** Returns a function from a position to its Catalyst value, which shares no memory with the vector. */
  def reader(vector: ValueVector): Int => Any = {
    val read = present(vector)
    i => if (vector.isNull(i)) null else read(i)
  }

  private def present(vector: ValueVector): Int => Any = vector match {
    case _: NullVector => _ => null
    case v: BitVector => v.get(_) != 0
    case v: TinyIntVector => v.get(_)
    case v: SmallIntVector => v.get(_)
    case v: IntVector => v.get(_)
    case v: BigIntVector => v.get(_)
    case v: UInt1Vector => v.getValueAsLong(_).toShort
    case v: UInt2Vector => v.getValueAsLong(_).toInt
    case v: UInt4Vector => v.getValueAsLong(_)
    case v: UInt8Vector => i => Decimal(new java.math.BigDecimal(v.getObjectNoOverflow(i)), 20, 0)
    case v: Float2Vector => v.getValueAsFloat(_)
    case v: Float4Vector => v.get(_)
    case v: Float8Vector => v.get(_)
    case v: DecimalVector => i => Decimal(v.getObject(i), v.getPrecision, v.getScale)
    case v: Decimal256Vector => i => Decimal(v.getObject(i), v.getPrecision, v.getScale)
    case v: VarCharVector => i => UTF8String.fromBytes(v.get(i))
    case v: LargeVarCharVector => i => UTF8String.fromBytes(v.get(i))
    case v: VarBinaryVector => v.get(_)
    case v: LargeVarBinaryVector => v.get(_)
    case v: FixedSizeBinaryVector => v.get(_)
    case v: DateDayVector => v.get(_)
    case v: DateMilliVector => i => Math.floorDiv(v.get(i), 86400000L).toInt
    case v: TimeStampVector =>
      v.getField.getType.asInstanceOf[ArrowType.Timestamp].getUnit match {
        case TimeUnit.SECOND => i => Math.multiplyExact(v.get(i), 1000000L)
        case TimeUnit.MILLISECOND => i => Math.multiplyExact(v.get(i), 1000L)
        case TimeUnit.MICROSECOND => v.get(_)
        case TimeUnit.NANOSECOND => i => Math.floorDiv(v.get(i), 1000L)
      }
    case v: MapVector =>
      val entries = v.getDataVector.getChildrenFromFields
      val (keys, values) = (slices(entries.get(0)), slices(entries.get(1)))
      i => {
        val (start, end) = (v.getElementStartIndex(i), v.getElementEndIndex(i))
        new ArrayBasedMapData(keys(start, end), values(start, end))
      }
    case v: ListVector =>
      val slice = slices(v.getDataVector)
      i => slice(v.getElementStartIndex(i), v.getElementEndIndex(i))
    case v: LargeListVector =>
      val slice = slices(v.getDataVector)
      def offset(i: Int) = Math.toIntExact(v.getOffsetBuffer.getLong(8L * i))
      i => slice(offset(i), offset(i + 1))
    case v: FixedSizeListVector =>
      val slice = slices(v.getDataVector)
      i => slice(i * v.getListSize, (i + 1) * v.getListSize)
    case v: StructVector =>
      val fields = v.getChildrenFromFields.asScala.map(reader).toArray
      i => new GenericInternalRow(fields.map[Any](_(i)))
    case _ => throw new AdjoinException(s"Spark has no type for ${vector.getField}")
  }

  private def slices(elements: ValueVector): (Int, Int) => ArrayData = elements match {
    case floats: Float4Vector if floats.getNullCount == 0 =>
      (start, end) => {
        val values = new Array[Float](end - start)
        val bytes = floats.getDataBuffer.nioBuffer(4L * start, 4 * values.length)
        bytes.order(java.nio.ByteOrder.LITTLE_ENDIAN).asFloatBuffer.get(values)
        ArrayData.toArrayData(values)
      }
    case _ =>
      val read = reader(elements)
      (start, end) => new GenericArrayData(Array.tabulate[Any](end - start)(i => read(start + i)))
  }
}
