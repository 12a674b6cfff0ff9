package adjoin.spark

import java.nio.file.attribute.PosixFilePermissions
import java.nio.file.{Files, Path, StandardCopyOption}
import java.security.{DigestInputStream, MessageDigest}
import java.util.HexFormat

import scala.util.Using

/** The `adjoin` program inside the jar. */
private[spark] object EmbeddedBinary {
  private var extracted: Option[Path] = None

  /** Extracts it on first use, and again if a cleaner of temporary files took it. */
  def path(): Path = synchronized {
    extracted = extracted.filter(Files.exists(_)).orElse(Some(extract()))
    extracted.get
  }

  private def platform: String = {
    val os = sys.props("os.name").toLowerCase(java.util.Locale.ROOT).replace("mac os x", "darwin")
    val arch = sys.props("os.arch").replace("x86_64", "amd64").replace("aarch64", "arm64")
    s"$os-$arch"
  }

  private def extract(): Path = {
    val resource = Option(getClass.getResourceAsStream(s"bin/$platform/adjoin")).getOrElse {
      throw new AdjoinException(s"the jar has no program for $platform: set spark.adjoin.worker.path")
    }
    Using.resource(new DigestInputStream(resource, MessageDigest.getInstance("SHA-256"))) { in =>
      val ownerOnly = PosixFilePermissions.fromString("rwx------")
      val folder = Files.createTempDirectory("adjoin-", PosixFilePermissions.asFileAttribute(ownerOnly))
      val partial = folder.resolve("partial")
      Seq(folder, partial).foreach(_.toFile.deleteOnExit())
      Files.copy(in, partial)
      Files.setPosixFilePermissions(partial, ownerOnly)
      val program = folder.resolve("adjoin-" + HexFormat.of.formatHex(in.getMessageDigest.digest, 0, 16))
      program.toFile.deleteOnExit()
      Files.move(partial, program, StandardCopyOption.ATOMIC_MOVE)
    }
  }
}
