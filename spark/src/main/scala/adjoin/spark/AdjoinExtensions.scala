package adjoin.spark

import org.apache.spark.sql.SparkSessionExtensions

/** The value for `spark.sql.extensions`. */
final class AdjoinExtensions extends (SparkSessionExtensions => Unit) {
  override def apply(extensions: SparkSessionExtensions): Unit = {
    // The optimizer's first batch turns a nearest-by join into a cross join, so it is claimed before that.
    extensions.injectPlanNormalizationRule(_ => ClaimJoins)
    extensions.injectOptimizerRule(_ => FilterLeftFirst)
    extensions.injectPreCBORule(_ => ResolveRightSides)
    extensions.injectPlannerStrategy(_ => IndexJoinStrategy)
  }
}

/** A failure of Adjoin, or a refusal. */
final class AdjoinException(message: String, cause: Throwable = null)
    extends RuntimeException(s"Adjoin: $message", cause)
