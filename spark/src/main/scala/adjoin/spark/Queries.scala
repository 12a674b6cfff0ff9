package adjoin.spark

import java.nio.ByteBuffer
import java.nio.channels.{Channels, WritableByteChannel}
import java.util.{List => JavaList, Map => JavaMap}

import org.apache.arrow.memory.RootAllocator
import org.apache.arrow.vector.BitVectorHelper
import org.apache.arrow.vector.ipc.message.{ArrowFieldNode, ArrowRecordBatch, IpcOption, MessageSerializer}
import org.apache.arrow.vector.ipc.{ArrowStreamWriter, WriteChannel}
import org.apache.arrow.vector.types.FloatingPointPrecision
import org.apache.arrow.vector.types.pojo.{ArrowType, Field, FieldType, Schema}
import org.apache.spark.sql.catalyst.expressions.UnsafeArrayData
import org.apache.spark.sql.catalyst.util.ArrayData
import org.apache.spark.unsafe.Platform

import scala.util.Using

/** Gathers up to `capacity` left vectors in Arrow's layout, and sends them as a join. */
private[spark] final class Queries(search: Search, options: String, capacity: Int) extends AutoCloseable {
  private val dimension = search.column.dimension
  private val allocator = new RootAllocator()
  private val validity = allocator.buffer(capacity / 8L + 1)
  private val offsets = allocator.buffer(4L * (capacity + 1))
  private val floats = allocator.buffer(4L * capacity * dimension)
  private var rows, present = 0
  offsets.setInt(0, 0)

  /** Adds a vector, or null. One that holds a NULL is sent as NULL: neither matches anything. */
  def add(vector: ArrayData): Unit = {
    require(rows < capacity)
    val comparable = vector != null && dimension > 0
    if (comparable && vector.numElements() != dimension)
      throw new AdjoinException(
        s"a left vector has ${vector.numElements()} values, but those of column '${search.column.name}' have $dimension")
    val usable = comparable && copy(vector, floats.memoryAddress + 4L * present * dimension)
    BitVectorHelper.setValidityBit(validity, rows, if (usable) 1 else 0)
    if (usable) present += 1
    rows += 1
    offsets.setInt(4L * rows, present * dimension)
  }

  private def copy(vector: ArrayData, address: Long): Boolean = vector match {
    case v: UnsafeArrayData => // its length, a bit for each NULL in words of 64, and the values
      val header = UnsafeArrayData.calculateHeaderPortionInBytes(dimension)
      Platform.copyMemory(v.getBaseObject, v.getBaseOffset + header, null, address, 4L * dimension)
      (8 until header by 8).forall(at => Platform.getLong(v.getBaseObject, v.getBaseOffset + at) == 0)
    case _ =>
      !(0 until dimension).exists(vector.isNullAt) && copy(
        UnsafeArrayData.fromPrimitiveArray(vector.toFloatArray()),
        address)
  }

  /** Starts the join of the vectors added since the last one. */
  def send(): Call = {
    val element = Field.nullable("element", new ArrowType.FloatingPoint(FloatingPointPrecision.SINGLE))
    val column = new Field("query", FieldType.nullable(ArrowType.List.INSTANCE), JavaList.of(element))
    val head = new java.io.ByteArrayOutputStream
    val schema = new Schema(JavaList.of(column), JavaMap.of("adjoin.options", options))
    MessageSerializer.serialize(new WriteChannel(Channels.newChannel(head)), schema)

    val values = present.toLong * dimension
    val nodes = JavaList.of(new ArrowFieldNode(rows.toLong, (rows - present).toLong), new ArrowFieldNode(values, 0))
    val buffers = JavaList.of(
      validity.writerIndex((rows + 7L) / 8),
      offsets.writerIndex(4L * (rows + 1)),
      allocator.getEmpty,
      floats.writerIndex(4 * values))
    val body = Using.resource(new ArrowRecordBatch(rows, nodes, buffers)) { batch =>
      val Framing = 1024
      val body =
        ByteBuffer.allocate(Math.toIntExact(head.size + batch.computeBodyLength + Framing)).put(head.toByteArray)
      val out = new WriteChannel(into(body))
      if (rows > 0) MessageSerializer.serialize(out, batch)
      ArrowStreamWriter.writeEndOfStream(out, IpcOption.DEFAULT)
      body
    }
    rows = 0
    present = 0
    new Call(search.table.location, "/join", Some("application/vnd.apache.arrow.stream" -> body.flip()))
  }

  private def into(body: ByteBuffer) = new WritableByteChannel {
    override def write(source: ByteBuffer): Int = {
      val bytes = source.remaining
      body.put(source)
      bytes
    }
    override def isOpen: Boolean = true
    override def close(): Unit = ()
  }

  override def close(): Unit = Seq[AutoCloseable](validity, offsets, floats, allocator).foreach(_.close())
}
