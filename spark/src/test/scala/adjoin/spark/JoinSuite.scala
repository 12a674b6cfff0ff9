package adjoin.spark

import org.apache.spark.sql.functions.call_function

import scala.sys.process._

class JoinSuite extends Fixture("local[2]") {
  private val L2 = "DISTANCE vector_l2_distance(q.emb, p.emb)"
  private val Cosine = "SIMILARITY vector_cosine_similarity(q.emb, p.emb)"

  private def join(right: String = "@p", by: String = L2, how: String = "", k: Int = 3, left: String = "q") =
    s"SELECT q.id AS q, p.id AS p FROM $left q $how JOIN $right p APPROX NEAREST $k BY $by"

  override def beforeAll(): Unit = {
    def odd(seed: Int) =
      s"CASE id WHEN 1 THEN NULL WHEN 2 THEN array_repeat(0F, 8) WHEN 3 THEN array_insert(array_repeat(1F, 7), 4, NULL) ELSE ${vector(seed)} END AS emb"
    table(
      "p",
      spark.range(0, 300, 1, 2).selectExpr("id", "nullif(id % 5, 4) AS shop", "concat('n', id) AS name", odd(1)),
      "l2")
    val left = spark.range(0, 20, 1, 1).selectExpr("id", odd(2))
    left.union(left.where("id = 7")).write.parquet(path("q"))
    spark.read.parquet(path("q")).createOrReplaceTempView("q")
    table("big", spark.range(0, 20000, 1, 2).selectExpr("id", s"${vector(3, 16)} AS emb"), "cosine")
    spark.range(0, 100, 1, 2).selectExpr("id", s"${vector(4, 16)} AS emb").write.parquet(path("asks"))
    spark.read.parquet(path("asks")).createOrReplaceTempView("asks")
  }

  test("every function, in either order, with NULL and zero vectors and duplicate left rows") {
    for (by <- Seq(L2, Cosine)) agrees(join(by = by))
    agrees(join(by = "DISTANCE vector_l2_distance(p.emb, q.emb)", how = "LEFT OUTER"))
    agrees(join(by = "SIMILARITY vector_cosine_similarity(p.emb, q.emb)", how = "LEFT OUTER"))
    val noTies = "(SELECT * FROM q WHERE id <> 2)"
    for (order <- Seq("q.emb, p.emb", "p.emb, q.emb"))
      agrees(join(by = s"SIMILARITY vector_inner_product($order)", left = noTies))
  }

  test("empty sides, a large k, counts and a self-join") {
    agrees(join(left = "(SELECT * FROM q WHERE id > 99)"))
    agrees(join("(SELECT * FROM @p WHERE id > 999)", how = "LEFT OUTER"))
    assert(spark.sql(join("(SELECT * FROM p WHERE false)", how = "LEFT OUTER")).where("p IS NULL").count() == 21)
    agrees(join(k = 1000))
    assert(agrees(s"SELECT count(*) FROM (${join(how = "LEFT OUTER")})").search.select.isEmpty)
    agrees(join(left = "@p"))
    agrees(s"SELECT * FROM q JOIN @p p APPROX NEAREST 2 BY $L2")
  }

  test("filters on the right come before the top k, and filters on the result after it") {
    assert(agrees(join("(SELECT * FROM @p WHERE shop IN (1, 2) AND name LIKE 'n1%')")).mask.isEmpty)
    assert(agrees(join("(SELECT * FROM @p WHERE shop = 1 AND hash(name) % 3 = 0)")).mask.nonEmpty)
    assert(agrees(join("(SELECT * FROM @p WHERE hash(name) = 0)", how = "LEFT OUTER")).mask.nonEmpty)
    agrees(join("(SELECT * FROM @p WHERE id IN (SELECT id * 3 FROM q))"))
    agrees(join("(SELECT * FROM @p x WHERE NOT EXISTS (SELECT 1 FROM q WHERE q.id = x.shop))"))
    agrees(join() + " WHERE q.id > 5 AND p.shop = 1")
  }

  test("views, subqueries and computed columns") {
    agrees(s"WITH c AS (SELECT coalesce(shop, -1) AS id, emb FROM @p WHERE id > 9) ${join("c", how = "LEFT OUTER")}")
    agrees(s"SELECT (SELECT sum(p) FROM (${join()})) AS total")
    agrees(join(by = "DISTANCE vector_l2_distance(reverse(q.emb), p.emb)"))
    spark.sql(s"CREATE TEMPORARY VIEW v USING adjoin OPTIONS (path '${path("p")}')")
    spark.sql(join("v")).write.parquet(path("written"))
    assert(rowsOf(spark.read.parquet(path("written"))) == oracle(join()))
  }

  test("chained, repeated, cached and shuffled joins") {
    val first = s"SELECT q.id * 1000 + p.id AS id, p.emb FROM q JOIN @p p APPROX NEAREST 2 BY $L2"
    agrees(join(left = s"($first)"))
    agrees(s"WITH j AS (${join()}) SELECT a.q, b.q AS other FROM j a JOIN j b ON a.p = b.p")
    agrees(s"WITH c AS (SELECT * FROM @p WHERE id < 30) ${join("c", left = "c")}")
    agrees(s"SELECT id FROM p_files WHERE id IN (SELECT p FROM (${join()}))")
    agrees(join("(SELECT * FROM @p WHERE id > (SELECT max(id) FROM q))", left = "(SELECT DISTINCT * FROM q)"))
    agrees(join(how = "LEFT OUTER") + " WHERE p.id IS NULL")
    agrees(s"SELECT count(*) FROM (${join(by = "SIMILARITY vector_inner_product(q.emb, p.emb)")})")
    val cached = spark.sql(join("p")).cache()
    try withSettings("recall" -> "1")(assert(rowsOf(cached.where("q > 4")) == oracle(join() + " WHERE q.id > 4")))
    finally cached.unpersist()
  }

  test("nearestByJoin") {
    val (q, p) = (spark.table("q"), spark.table("p"))
    val joined = q.nearestByJoin(p, call_function("vector_l2_distance", q("emb"), p("emb")), 3, "approx", "distance")
    assert(rowsOf(joined.select(q("id").as("q"), p("id").as("p"))) == oracle(join()))
  }

  test("defaults use the index, with recall of 0.94 and no exchange, cross join or second scan") {
    val query = join("@big", Cosine, k = 10, left = "asks")
    val frame = spark.sql(query.replace("@", ""))
    assert(rowsOf(frame).intersect(oracle(query)).size >= 940)
    val plan = frame.queryExecution.executedPlan.toString
    assert(Seq("Exchange", "Cartesian", "NestedLoop", "BatchScan").forall(!plan.contains(_)), plan)
    val metrics = joinsOf(frame).head.metrics.view.mapValues(_.value).toMap
    assert(metrics("codes_scanned") > 0 && metrics("recall_measured") >= 940)
    assert(Seq("queries", "numOutputRows", "domain_rows").map(metrics) == Seq(100, 1000, 20000))
  }

  test("settings reach the worker, and batches do not change the answer") {
    def run(settings: (String, String)*) = withSettings(settings :+ ("tune" -> "off"): _*) {
      val frame = spark.sql(join("big", Cosine, left = "asks"))
      (rowsOf(frame), joinsOf(frame).head.metrics.view.mapValues(_.value).toMap)
    }
    val ((rows, usual), (same, small)) = (run(), run("batch.rows" -> "7"))
    assert(rows == same && usual("batches") == 2 && small("batches") == 16 && usual("recall_measured") == 0)
    val narrow = run("nprobes" -> "1", "refine" -> "0")._2
    assert(narrow("codes_scanned") < usual("codes_scanned") && narrow("vectors_read") == 0)
    fails("spark.adjoin.recall is '2'")(run("recall" -> "2"))
    withSettings("worker.path" -> path("none"))(fails("cannot run")(spark.read.format("adjoin").load(path("p"))))
  }

  test("wide left rows make short batches, and a limit stops an endless left side") {
    val wide = "(SELECT emb, repeat(string(id), 100000) AS id FROM q WHERE id < 10)"
    assert(withSettings("batch.bytes" -> "64k")(agrees(join(left = wide))).metrics("batches").value == 11)
    val endless = s"(SELECT id, ${vector(5)} AS emb FROM range(0, 1000000000000, 1, 1))"
    assert(spark.sql(join("p", left = endless)).take(5).length == 5)
  }

  test("a cancelled task does not wait for the worker") {
    val frame = spark.sql(join("p"))
    val rows = frame.queryExecution.toRdd // the driver is now done with the worker
    def signal(name: String) = Fixture.workers().foreach(worker => Seq("sh", "-c", s"kill -$name ${worker.pid}").!!)
    def running = spark.sparkContext.statusTracker.getExecutorInfos.map(_.numRunningTasks).sum
    eventually(running == 0)
    signal("STOP")
    try {
      val job = rows.countAsync()
      eventually(running > 0)
      job.cancel()
      eventually(running == 0)
    } finally signal("CONT")
    agrees(join())
  }

  test("what cannot be served is left to Spark, or refused with the reason") {
    for ((query, reason) <- Seq(
        join(by = L2 + " + 0") -> "not a plain call",
        join(by = "SIMILARITY vector_l2_distance(q.emb, p.emb)") -> "farthest",
        join().replace("APPROX", "EXACT") -> "EXACT",
        join("p_files") -> "not read with",
        join("(SELECT * FROM @p ORDER BY id LIMIT 50)", how = "LEFT OUTER") -> "GlobalLimit",
        join("(SELECT id, reverse(emb) AS emb FROM @p)") -> "not a vector column"
      )) {
      def ours = rowsOf(spark.sql(query.replace("@", "")))
      fails(reason)(ours)
      assert(withSettings("strict" -> "false")(ours) == oracle(query))
    }
    fails("not deterministic")(spark.sql(join("(SELECT * FROM p WHERE rand() < 0.5)")).collect())
    fails("has 16 values")(spark.sql(join("p", left = "asks")).collect())
  }
}
