package adjoin.spark

import java.nio.file.{Files, Path}

import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanHelper
import org.apache.spark.sql.{DataFrame, SparkSession}
import org.scalatest.BeforeAndAfterAll
import org.scalatest.funsuite.AnyFunSuite

import scala.jdk.CollectionConverters._
import scala.sys.process._

/** A session, the command line, and Spark's own plan as the oracle. Suites with one master share a session. */
abstract class Fixture(master: String) extends AnyFunSuite with BeforeAndAfterAll with AdaptiveSparkPlanHelper {
  protected val folder: Path = Files.createTempDirectory("adjoin-test-")

  protected lazy val spark: SparkSession = {
    SparkSession.getDefaultSession.filter(_.sparkContext.master != master).foreach(_.stop())
    SparkSession
      .builder()
      .master(master)
      .config("spark.sql.extensions", classOf[AdjoinExtensions].getName)
      .config("spark.adjoin.strict", "true")
      .getOrCreate()
  }

  override def afterAll(): Unit = org.apache.commons.io.FileUtils.deleteDirectory(folder.toFile)

  protected def path(name: String): String = folder.resolve(name).toString

  protected def adjoin(arguments: String*): String = (EmbeddedBinary.path().toString +: arguments :+ "--quiet").!!

  /** Makes a table of the rows, with the view `name`, and the view `name_files` of the same rows as plain Parquet. */
  protected def table(name: String, rows: DataFrame, metrics: String*): Unit = {
    rows.write.parquet(path(s"$name.parquet"))
    adjoin("import", path(s"$name.parquet"), path(name), "--in-place")
    metrics.foreach(adjoin("index", path(name), "--on", "emb", "--metric", _))
    spark.read.format("adjoin").load(path(name)).createOrReplaceTempView(name)
    spark.read.parquet(path(s"$name.parquet")).createOrReplaceTempView(s"${name}_files")
  }

  /** SQL for a vector that depends only on `id` and the seed. */
  protected def vector(seed: Int, length: Int = 8): String =
    s"transform(sequence(1, $length), i -> float(hash(id, i, $seed) / 2e9))"

  protected def withSettings[T](settings: (String, String)*)(body: => T): T = {
    val before = settings.map { case (key, _) => key -> spark.conf.getOption(s"spark.adjoin.$key") }
    settings.foreach { case (key, value) => spark.conf.set(s"spark.adjoin.$key", value) }
    try body
    finally
      for ((key, old) <- before)
        old.fold(spark.conf.unset(s"spark.adjoin.$key"))(spark.conf.set(s"spark.adjoin.$key", _))
  }

  protected def rowsOf(frame: DataFrame): Seq[String] = frame.collect().map(_.json).toSeq.sorted

  protected def joinsOf(frame: DataFrame): Seq[AdjoinNearestJoinExec] =
    collectWithSubqueries(frame.queryExecution.executedPlan) { case join: AdjoinNearestJoinExec => join }

  /** Runs a query in which `@name` is a table on Spark's own Parquet reader, and so with Spark's own join. */
  protected def oracle(query: String): Seq[String] =
    withSettings("strict" -> "false")(rowsOf(spark.sql(query.replaceAll("@(\\w+)", "$1_files"))))

  /** Asserts that exact settings give the oracle's rows, and returns the operator. */
  protected def agrees(query: String): AdjoinNearestJoinExec = withSettings("recall" -> "1") {
    val frame = spark.sql(query.replace("@", ""))
    assert(rowsOf(frame) == oracle(query), query)
    joinsOf(frame).head
  }

  protected def fails(words: String)(body: => Any): Unit = {
    val causes = Iterator.iterate[Throwable](intercept[Exception](body))(_.getCause).takeWhile(_ != null).toSeq
    assert(causes.exists(_.toString.contains(words)), causes)
  }

  protected def eventually(holds: => Boolean): Unit =
    assert(Iterator.range(0, 600).exists(_ => holds || { Thread.sleep(100); false }))
}

object Fixture {

  /** The workers among this JVM's children. */
  def workers(): Seq[ProcessHandle] =
    ProcessHandle.current.children.iterator.asScala
      .filter(_.info.commandLine.orElse("").contains("serve --worker"))
      .toSeq
}
