package adjoin.spark

import java.io.IOException
import java.nio.charset.StandardCharsets.UTF_8
import java.util.concurrent.TimeUnit

import com.fasterxml.jackson.databind.JsonNode
import org.apache.spark.SparkEnv
import org.slf4j.LoggerFactory

import scala.collection.mutable
import scala.jdk.CollectionConverters._

/** How a worker starts. A process has one S3 identity, so each `environment` has its own. */
private[spark] final case class WorkerConfig(
    program: Option[String],
    memory: Long,
    threads: Option[Int],
    environment: Map[String, String]) {
  override def toString: String = "WorkerConfig" // the environment has secrets
}

/** A child `adjoin serve --worker`. It exits when its input closes, as that does when this JVM ends in any way. */
private[spark] final class Worker private (config: WorkerConfig) {
  private val process = {
    val program = config.program.getOrElse(EmbeddedBinary.path().toString)
    val threads = config.threads.orElse(SparkEnv.get.conf.getOption("spark.executor.cores").map(_.toInt))
    val flags = Seq("--memory", config.memory.toString) ++ threads.toSeq.flatMap(n => Seq("--threads", n.toString))
    val builder = new ProcessBuilder((Seq(program, "serve", "--worker") ++ flags).asJava)
    builder.environment.putAll(config.environment.asJava)
    try builder.start()
    catch {
      case e: IOException =>
        throw new AdjoinException(s"cannot run $program; spark.adjoin.worker.path names another program", e)
    }
  }
  private val logger = new Thread(
    () => process.errorReader(UTF_8).lines.forEach(line => Worker.log.warn(line)),
    s"adjoin-worker-${process.pid}")
  logger.setDaemon(true)
  logger.start()

  private val greeting = reply()
  val address: String = greeting.path("address").asText
  val token: String = greeting.path("token").asText

  /** The names being served, the last used last. */
  private val served = mutable.LinkedHashSet.empty[String]
  private var users = 0
  private var lastUsed = System.nanoTime

  private def reply(): JsonNode = Json.read(Option(process.inputReader(UTF_8).readLine()).getOrElse(throw lost(null)))

  private def command(fields: (String, Any)*): Unit = {
    try {
      process.getOutputStream.write((Json.write(fields.toMap) + "\n").getBytes(UTF_8))
      process.getOutputStream.flush()
    } catch { case e: IOException => throw lost(e) }
    Option(reply().get("error")).foreach(problem => throw new AdjoinException(problem.path("detail").asText))
  }

  def serve(name: String, path: String): Unit = synchronized {
    if (!served.remove(name)) command("name" -> name, "path" -> path)
    served += name
    if (served.size > Worker.MostTables) {
      command("name" -> served.head, "drop" -> true)
      served -= served.head
    }
  }

  /** Explains a broken exchange. It waits for a dying process to go, so that a retry starts a new one. */
  def lost(cause: Throwable): AdjoinException =
    if (process.waitFor(1, TimeUnit.SECONDS))
      new AdjoinException(s"the worker exited with code ${process.exitValue}; its messages are in the log", cause)
    else new AdjoinException("the worker's answer broke off or cannot be read", cause)

  def release(): Unit = Worker.synchronized {
    users -= 1
    lastUsed = System.nanoTime
  }
}

private[spark] object Worker {
  private val log = LoggerFactory.getLogger(classOf[Worker])
  private val MostTables = 256
  private val running = mutable.Map.empty[WorkerConfig, Worker]

  /** Returns this JVM's worker, starting one if none is alive. The caller must release it. */
  def acquire(config: WorkerConfig): Worker = synchronized {
    // Changed settings and renewed credentials would otherwise pile up processes.
    running.filterInPlace { (its, worker) =>
      val idle = worker.users == 0 && System.nanoTime - worker.lastUsed > TimeUnit.MINUTES.toNanos(1)
      if (idle && its != config) worker.process.destroy()
      worker.process.isAlive && (!idle || its == config)
    }
    val worker = running.getOrElseUpdate(config, new Worker(config))
    worker.users += 1
    worker
  }
}
