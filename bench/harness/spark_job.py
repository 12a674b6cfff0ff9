"""Times joins inside Spark. The spark suite runs it with spark-submit, and reads its last line."""

import json
import statistics
import sys
import threading
import time

from pyspark.sql import SparkSession

_QUERY = """
    SELECT q.id, p.id AS right_id FROM {left} q JOIN {right} p
    APPROX NEAREST %d BY SIMILARITY vector_cosine_similarity(q.emb, p.emb)
"""


def main() -> None:
    """Run the joins that the argument lists, and print each one's seconds and whether it finished.

    A join's patience is a multiple of the median time of the earlier joins of the same left side.
    """
    spark = SparkSession.builder.getOrCreate()
    outcomes = []
    earlier: dict[str, list[float]] = {}
    for join in json.loads(sys.argv[1]):
        spark.conf.set("spark.adjoin.strict", join["format"] == "adjoin")
        times = earlier.setdefault(join["left"], [])
        limit = join["patience"] * statistics.median(times) if "patience" in join else 1e6
        timer = threading.Timer(limit, spark.sparkContext.cancelAllJobs)
        start = time.perf_counter()
        timer.start()
        try:
            left = spark.read.parquet(join["left"])
            right = spark.read.format(join["format"]).load(join["right"])
            pairs = spark.sql(_QUERY % join["k"], left=left, right=right)
            pairs.write.mode("overwrite").parquet(join["output"])
        except Exception:
            if time.perf_counter() - start < limit:
                raise
            outcomes.append((limit, False))
        else:
            times.append(time.perf_counter() - start)
            outcomes.append((times[-1], True))
        finally:
            timer.cancel()
    print(json.dumps(outcomes))


if __name__ == "__main__":
    main()
