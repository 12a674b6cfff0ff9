"""From Parquet that Spark wrote to an indexed join. It needs `adjoin` on the PATH.

spark-submit --jars adjoin-spark.jar examples/spark/join.py FOLDER
"""

import subprocess
import sys
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sf

examples, folder = Path(__file__).resolve().parent.parent, Path(sys.argv[1]).resolve()
files, table = str(folder / "definitions"), str(folder / "table")

spark = (
    SparkSession.builder.config("spark.sql.extensions", "adjoin.spark.AdjoinExtensions")
    .config("spark.adjoin.strict", "true")  # fail rather than start a cross join
    .getOrCreate()
)


def sample(name: str) -> DataFrame:
    """Load one of the example files. They hold float16, which Spark reads only through Adjoin."""
    copy = str(folder / f"sample-{name}")
    subprocess.run(["adjoin", "import", examples / f"{name}.parquet", copy], check=True)
    return spark.read.format("adjoin").load(copy)


# Spark writes the files, and Adjoin indexes them where they lie.
sample("definitions").write.parquet(files)
subprocess.run(["adjoin", "import", files, table, "--in-place"], check=True)
subprocess.run(["adjoin", "index", table, "--metric", "cosine"], check=True)

definitions = spark.read.format("adjoin").load(table)
queries = sample("queries")

spark.sql(
    """
    SELECT q.word AS query, d.word
    FROM {queries} q JOIN {definitions} d
      APPROX NEAREST 3 BY SIMILARITY vector_cosine_similarity(q.embedding, d.embedding)
    """,
    queries=queries,
    definitions=definitions,
).show(6, truncate=False)

# The same with DataFrames, among the longer words only.
longer = definitions.where(sf.length("word") > 8)
similarity = sf.call_function("vector_cosine_similarity", queries.embedding, longer.embedding)
pairs = queries.nearestByJoin(longer, similarity, 3, "approx", "similarity")
pairs.select(queries.word.alias("query"), longer.word).write.parquet(str(folder / "pairs"))
