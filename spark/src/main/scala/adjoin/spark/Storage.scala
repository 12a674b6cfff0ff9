package adjoin.spark

import java.net.URI

import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.Path

/** Turns Hadoop's idea of a location and its credentials into the worker's. */
private[spark] object Storage {
  private val S3 = "(?s)s3a?://([^/]+).*".r
  private val Keys =
    Seq(
      "access.key" -> "AWS_ACCESS_KEY_ID",
      "secret.key" -> "AWS_SECRET_ACCESS_KEY",
      "session.token" -> "AWS_SESSION_TOKEN")
  private val KeyProviders = Set("SimpleAWSCredentialsProvider", "TemporaryAWSCredentialsProvider")

  /** Providers whose credentials the worker finds by itself. */
  private val AmbientProviders = Set(
    "EnvironmentVariableCredentialsProvider",
    "IAMInstanceCredentialsProvider",
    "InstanceProfileCredentialsProvider",
    "ContainerCredentialsProvider",
    "ProfileCredentialsProvider",
    "WebIdentityTokenFileCredentialsProvider",
    "WebIdentityTokenCredentialsProvider",
    "DefaultCredentialsProvider",
    "DefaultAWSCredentialsProviderChain"
  )

  /** Returns a path that means the same in every process. */
  def locate(path: String): String = path match {
    case S3(_) => path
    case _ =>
      val uri: URI = new Path(path).toUri
      if (!Option(uri.getScheme).forall(_ == "file"))
        throw new AdjoinException(s"$path is neither a local path nor on s3:// or s3a://")
      new java.io.File(uri.getPath).getAbsolutePath
  }

  /** Returns the worker's variables. The read's options come first, then the bucket's settings, then the rest. */
  def environment(path: String, option: String => Option[String], hadoop: Configuration): Map[String, String] =
    path match {
      case S3(bucket) =>
        def configured(key: String) = Option(hadoop.getPassword(key)).map(new String(_).trim)
        val levels = Seq[String => Option[String]](
          name => option(s"fs.s3a.$name"),
          name => configured(s"fs.s3a.bucket.$bucket.$name"),
          name => configured(s"fs.s3a.$name")).map(_.andThen(_.filter(_.nonEmpty)))
        def setting(name: String) = levels.flatMap(_(name)).headOption
        val scheme = if (setting("connection.ssl.enabled").exists(_.equalsIgnoreCase("false"))) "http" else "https"
        val endpoint = setting("endpoint").map(e => if (e.contains("://")) e else s"$scheme://$e")
        endpoint.map("AWS_ENDPOINT_URL_S3" -> _).toMap ++ setting("endpoint.region").map("AWS_REGION" -> _) ++
          credentials(levels)
      case _ => Map.empty
    }

  private def credentials(levels: Seq[String => Option[String]]): Map[String, String] = {
    // Keys are never mixed across levels, and keys in the read's options override the session's providers.
    val keys = levels.find(level => level("access.key").orElse(level("secret.key")).nonEmpty).map { level =>
      if (level("access.key").isEmpty || level("secret.key").isEmpty)
        throw new AdjoinException("give fs.s3a.access.key and fs.s3a.secret.key together")
      Keys.map { case (name, variable) => variable -> level(name).getOrElse("") }.toMap
    }
    val deciding = if (levels.head("access.key").nonEmpty) levels.take(1) else levels
    val providers = deciding.flatMap(_("aws.credentials.provider")).take(1).flatMap(_.split(',')).map(_.trim)
    val chosen = providers.iterator.filter(_.nonEmpty).flatMap { provider =>
      provider.split('.').last match {
        case name if KeyProviders(name) => keys
        case name if AmbientProviders(name) => Some(Map.empty[String, String])
        case "AnonymousAWSCredentialsProvider" => Some(Map("AWS_NO_SIGN_REQUEST" -> "true"))
        case _ =>
          throw new AdjoinException(
            s"the credential provider $provider cannot be passed to the worker: " +
              "give the read the options fs.s3a.access.key and fs.s3a.secret.key")
      }
    }
    chosen.nextOption().getOrElse {
      if (providers.nonEmpty) throw new AdjoinException(s"${providers.mkString(", ")} needs fs.s3a.access.key")
      keys.getOrElse(Map.empty)
    }
  }
}
