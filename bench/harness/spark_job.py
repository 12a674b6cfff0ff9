"""Times joins inside Spark. The spark suite runs it with spark-submit, and reads its last line."""

import json
import sys
import time

from pyspark.sql import SparkSession

_QUERY = """
    SELECT q.id, p.id AS right_id FROM {left} q JOIN {right} p
    APPROX NEAREST %d BY SIMILARITY vector_cosine_similarity(q.emb, p.emb)
"""


def main() -> None:
    """Run the joins that the argument lists, and print the seconds of each."""
    spark = SparkSession.builder.getOrCreate()
    seconds = []
    for join in json.loads(sys.argv[1]):
        spark.conf.set("spark.adjoin.strict", join["format"] == "adjoin")
        start = time.perf_counter()
        left = spark.read.parquet(join["left"])
        right = spark.read.format(join["format"]).load(join["right"])
        pairs = spark.sql(_QUERY % join["k"], left=left, right=right)
        pairs.write.mode("overwrite").parquet(join["output"])
        seconds.append(time.perf_counter() - start)
    print(json.dumps(seconds))


if __name__ == "__main__":
    main()
