package adjoin.spark

import java.io.{IOException, PushbackInputStream}
import java.nio.channels.Channels
import java.nio.charset.StandardCharsets.UTF_8

import com.fasterxml.jackson.databind.JsonNode
import org.apache.arrow.memory.RootAllocator
import org.apache.arrow.vector.ipc.message.{MessageChannelReader, MessageResult}
import org.apache.arrow.vector.ipc.{ArrowStreamReader, ReadChannel}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow

/** The first `width` columns of a call's Arrow answer, row by row. It owns the call. */
private[spark] final class Answer(call: Call, width: Int) extends AutoCloseable {
  private val allocator = new RootAllocator()
  private lazy val in = new PushbackInputStream(call.await(), Answer.FailureMarker.length)
  private var reader: ArrowStreamReader = _
  private var columns = Array.empty[Int => Any]
  private var position, rows = 0
  private val values = new Array[Any](width)

  /** The current row, which `advance` overwrites. */
  val row: InternalRow = new GenericInternalRow(values)

  /** The worker's closing line, once `advance` has returned false. */
  var summary: JsonNode = _

  def advance(): Boolean = {
    while (position == rows && summary == null) call.reading(load())
    position < rows && {
      var i = 0
      while (i < width) {
        values(i) = columns(i)(position)
        i += 1
      }
      position += 1
      true
    }
  }

  private def load(): Unit = {
    if (reader == null) reader = new ArrowStreamReader(messages(), allocator)
    if (reader.loadNextBatch()) {
      val batch = reader.getVectorSchemaRoot
      columns = Array.tabulate(width)(i => ArrowTypes.reader(batch.getVector(i)))
      position = 0
      rows = batch.getRowCount
    } else {
      val line = new String(in.readAllBytes(), UTF_8)
      if (!line.endsWith("\n")) throw new IOException("the answer has no summary")
      summary = Json.read(line)
    }
  }

  private def messages() = new MessageChannelReader(new ReadChannel(Channels.newChannel(in)), allocator) {
    override def readNext(): MessageResult = {
      val start = Answer.this.in.readNBytes(Answer.FailureMarker.length)
      if (start.sameElements(Answer.FailureMarker)) throw Call.problem(Answer.this.in)
      Answer.this.in.unread(start)
      super.readNext()
    }
  }

  override def close(): Unit = {
    call.close()
    if (reader != null) reader.close(false)
    // Arrow loses hold of a message that breaks off, and would report that in place of the cause.
    if (allocator.getAllocatedMemory == 0) allocator.close()
  }
}

private object Answer {
  private val FailureMarker = Array[Byte](-1, -1, -1, -1, -1, -1, 0, 0)
}
