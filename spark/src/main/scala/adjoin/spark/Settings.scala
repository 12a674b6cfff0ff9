package adjoin.spark

import org.apache.spark.network.util.JavaUtils
import org.apache.spark.sql.internal.SQLConf

import scala.util.Try

/** The session's `spark.adjoin.*` settings; docs/spark.md defines them. */
private[spark] final class Settings(conf: SQLConf) {
  private def read[T](name: String, wanted: String)(parse: String => T)(valid: T => Boolean): Option[T] =
    Option(conf.getConfString(s"spark.adjoin.$name", null)).map { text =>
      Try(parse(text.trim)).filter(valid).getOrElse {
        throw new AdjoinException(s"spark.adjoin.$name is '$text', but must be $wanted")
      }
    }

  private def count(name: String, least: Int) = read(name, s"a whole number from $least")(_.toInt)(_ >= least)

  def strict: Boolean = read("strict", "true or false")(_.toBoolean)(_ => true).getOrElse(false)

  def tune: String = read("tune", "auto, on or off")(identity)(Set("auto", "on", "off")).getOrElse("auto")

  /** The worker's options that trade recall for speed. */
  def accuracy: Map[String, Any] = Map[String, Option[Any]](
    "recall" -> read("recall", "above 0 and at most 1")(_.toDouble)(r => r > 0 && r <= 1),
    "nprobes" -> count("nprobes", 1),
    "max_nprobes" -> count("maxNprobes", 1),
    "refine" -> count("refine", 0)
  ).collect { case (name, Some(value)) => name -> value }

  def batchLimits: BatchLimits = BatchLimits(
    count("batch.rows", 1).getOrElse(8192),
    read("batch.bytes", "a size up to 1g")(JavaUtils.byteStringAsBytes)(n => n > 0 && n <= (1 << 30))
      .getOrElse(32L << 20))

  def worker(storage: Map[String, String]): WorkerConfig = WorkerConfig(
    read("worker.path", "a path")(identity)(_.nonEmpty),
    read("worker.memory", "a size from 64m")(JavaUtils.byteStringAsBytes)(_ >= (64 << 20)).getOrElse(2L << 30),
    count("worker.threads", 1),
    storage
  )
}

/** A batch of left rows ends when it reaches either. */
private[spark] final case class BatchLimits(rows: Int, bytes: Long)
