package adjoin.spark

import java.net.{InetAddress, ServerSocket, URI}
import java.nio.charset.StandardCharsets.UTF_8
import java.nio.file.Files
import java.util.zip.CRC32C

import com.fasterxml.jackson.databind.node.ObjectNode
import org.apache.hadoop.conf.Configuration
import org.apache.spark.sql.execution.FilterExec

import scala.sys.process.Process
import scala.util.{Try, Using}

class SourceSuite extends Fixture("local[2]") {
  private def read(table: String, options: (String, String)*) =
    spark.read.format("adjoin").options(options.toMap).load(table)

  private val Join =
    "FROM (SELECT array(float(id), 0.3F) AS v FROM range(3)) q JOIN @t p APPROX NEAREST 9 BY DISTANCE vector_l2_distance(v, emb)"

  override def beforeAll(): Unit = {
    val payloads = Seq(
      "b" -> "id % 2 = 0",
      "tiny" -> "tinyint(id - 3)",
      "small" -> "smallint(id)",
      "f" -> "array(0.1F, float('NaN'), -0.0F, 0F, float('inf'), 2F)[id]",
      "d" -> "array(0.1D, double('NaN'), -0.0D, 0D, 1e300, 2D)[id]",
      "money" -> "cast(id / 4 AS decimal(9, 2))",
      "wide" -> "cast(id * 1e20BD + 0.5BD AS decimal(38, 10))",
      "s" -> "array('a', 'A', 'it\\'s', '50%_!', '\u00e9', '$p0')[id]",
      "`odd \"name`" -> "id",
      "day" -> "date_add(DATE '1969-12-30', int(id))",
      "ts" -> "timestamp_micros(id * 1000001 - 2000000)",
      "ntz" -> "TIMESTAMP_NTZ '2024-01-31 01:02:03.000004' + make_dt_interval(int(id))",
      "bin" -> "unhex(concat('00ff0', id))",
      "st" -> "named_struct('a', id, 'b', array(named_struct('c', string(id)), NULL))",
      "m" -> "map(string(id), array(id, NULL), 'z', NULL)",
      "_rowid" -> "id + 5000000000",
      "_distance" -> "string(id)",
      "_score" -> "id",
      "_query" -> "id"
    ).map { case (name, value) => s"if(id = 6, NULL, ${value.replace("[id]", "[id % 6]")}) AS $name" }
    spark.conf.set("spark.sql.parquet.outputTimestampType", "TIMESTAMP_MICROS")
    table("t", spark.range(0, 7, 1, 2).selectExpr("id" +: "array(float(id), 1F) AS emb" +: payloads: _*))
    spark.conf.unset("spark.sql.parquet.outputTimestampType")
  }

  test("payloads arrive intact") {
    assert(spark.table("t").schema.catalogString == spark.table("t_files").schema.catalogString)
    assert(rowsOf(spark.table("t")) == oracle("SELECT * FROM @t"))
    assert(rowsOf(spark.sql("SELECT st.b FROM t")) == oracle("SELECT st.b FROM @t"))
    assert(spark.table("t").count() == 7)
    agrees(s"SELECT * $Join")
    agrees(s"SELECT id, st.a ${Join.replace("@t", "(SELECT * FROM @t WHERE _rowid % 2 = 0)")}")
  }

  test("Spark's default timestamps, and vectors of doubles") {
    table(
      "u",
      spark
        .range(0, 5, 1, 1)
        .selectExpr(
          "array(double(id), 1D) AS emb",
          "timestamp_micros(id * 63000000000000001 - 7) AS ts",
          "array(timestamp_micros(id - 2)) AS nested")
    )
    agrees(s"SELECT * ${Join.replace("@t", "@u").replace("emb)", "CAST(emb AS ARRAY<FLOAT>))")}")
  }

  test("a scan names a file that is gone") {
    table("broken", spark.range(0, 200, 1, 2).selectExpr("id", "array(float(id)) AS emb"))
    val snapshot =
      Snapshot.open(Location(path("broken"), new Settings(spark.sessionState.conf).worker(Map.empty)), None)
    val last = folder.resolve("broken.parquet").toFile.listFiles.filter(_.getName.startsWith("part-")).max
    Files.delete(last.toPath)
    Using.resource(AdjoinScan(snapshot, snapshot.schema, Where.Always).createReader(Part(0, 1))) { reader =>
      fails(last.getName)(while (reader.next()) {})
    }
  }

  test("a filter is pushed down only with Spark's meaning") {
    val pushed = Seq(
      "b",
      "NOT b",
      "emb IS NOT NULL",
      "m IS NULL",
      "d = -0.0D",
      "f IN (0F, 2F)",
      "_rowid <> 9007199254740993",
      "tiny < 0",
      "f = 0.1F",
      "f > 1F",
      "f = 0F",
      "d >= 0D",
      "d < 1e300",
      "NOT d <= 0.1D",
      "money = 0.25",
      "wide > 100000000000000000000.5",
      "s = 'a'",
      "s > 'a'",
      "s = 'it\\'s'",
      "s = '$p0'",
      "contains(s, '%_!')",
      "endswith(s, '_')",
      "NOT s <=> 'a'",
      "s NOT IN ('a', 'A')",
      "id IN (1, 2, NULL) OR st IS NULL",
      "`odd \"name` = 2",
      s"id IN (${(3 to 30).mkString(", ")})",
      "day < DATE '1970-01-01'",
      "ts <= timestamp_micros(-999999)",
      "ntz = TIMESTAMP_NTZ '2024-02-01 01:02:03.000004'"
    )
    val kept = Seq(
      "f = double('NaN')",
      "s COLLATE UTF8_LCASE = 'a'",
      "lower(s) = 'a'",
      "startswith(s COLLATE UTF8_LCASE, 'a')",
      "s COLLATE UTF8_LCASE IN ('a', 'b')",
      "contains(s, 'a' COLLATE UTF8_LCASE)",
      "date(ts) = day",
      "id / 2 = 1",
      "bin = X'00ff01'"
    )
    val all = pushed ++ kept
    // Evaluated as columns, so that Parquet's own pushdown has no say.
    val truth = spark.table("t_files").selectExpr("id" +: all.map(f => s"($f) IS TRUE"): _*).collect()
    for ((filter, i) <- all.zipWithIndex) {
      val frame = spark.table("t").where(filter).select("id")
      assert(
        frame.collect().map(_.getLong(0)).toSet == truth.filter(_.getBoolean(i + 1)).map(_.getLong(0)).toSet,
        filter)
      assert(
        find(frame.queryExecution.executedPlan)(_.isInstanceOf[FilterExec]).isEmpty == pushed.contains(filter),
        filter)
    }
  }

  test("row ids beyond 32 bits") {
    table("far", spark.range(0, 20, 1, 1).selectExpr("id", "array(float(id), 1F) AS emb"))
    // As if so many rows had been added and removed before these.
    val Offset = 1L << 32
    val file = Using.resource(Files.walk(folder.resolve("far")))(_.filter(_.toString.endsWith(".json")).findFirst.get)
    val manifest =
      Json.read(Files.readString(file)).get("manifest").asInstanceOf[ObjectNode].put("next_row_id", Offset + 20)
    manifest.at("/fragments/0").asInstanceOf[ObjectNode].put("first_row_id", Offset).put("end_row_id", Offset + 20)
    val checksum = new CRC32C
    checksum.update(manifest.toString.getBytes(UTF_8))
    Files.delete(file)
    Files.writeString(file, s"""{"format":1,"checksum":${checksum.getValue},"manifest":$manifest}""")
    read(path("far")).select("_rowid", "id", "emb").createOrReplaceTempView("far")
    def query(table: String, rowId: String) =
      s"SELECT p.* ${Join.replace("@t", s"(SELECT $rowId AS r, id, emb FROM $table WHERE hash(id) % 3 <> 0)")}"
        .replace("NEAREST 9", "NEAREST 20")
    assert(rowsOf(spark.sql(query("far", "_rowid"))) == oracle(query("@far", s"id + $Offset")))
  }

  test("a load pins a version") {
    table("w", spark.range(0, 4, 1, 1).selectExpr("id", s"${vector(1)} AS emb"))
    adjoin("import", path("w.parquet"), path("w"), "--mode", "append")
    assert(Seq(spark.table("w"), read(path("w")), read(path("w"), "version" -> "1")).map(_.count()) == Seq(4, 8, 4))
    fails("conflicting pins")(read(path("w"), "version" -> "1", "versionAsOf" -> "2"))
    fails("version 9")(read(path("w"), "version" -> "9"))
    fails("import --in-place")(read(path("w.parquet")))
  }

  test("credentials come from the read, then the bucket, then the session") {
    val hadoop = new Configuration()
    def variables(options: (String, String)*) = Storage.environment("s3a://b/t", options.toMap.get, hadoop)
    assert(variables().isEmpty)
    for (level <- Seq("fs.s3a", "fs.s3a.bucket.b")) {
      for (key <- Seq("access.key", "secret.key")) hadoop.set(s"$level.$key", level)
      assert(variables()("AWS_SECRET_ACCESS_KEY") == level)
    }
    hadoop.set("fs.s3a.aws.credentials.provider", "org.apache.hadoop.fs.s3a.auth.AssumedRoleCredentialProvider")
    fails("cannot be passed")(variables())
    assert(variables("fs.s3a.access.key" -> "a", "fs.s3a.secret.key" -> "s")("AWS_ACCESS_KEY_ID") == "a")
  }

  test("a table on S3") {
    val port = Using.resource(new ServerSocket(0, 1, InetAddress.getLoopbackAddress))(_.getLocalPort)
    val (endpoint, key) = (s"http://127.0.0.1:$port", "adjoin-test")
    Files.createDirectories(folder.resolve("s3/bucket"))
    val minio = Process(
      Seq(sys.env("ADJOIN_TEST_MINIO"), "server", "--quiet", "--address", s"127.0.0.1:$port", path("s3")),
      None,
      "MINIO_ROOT_USER" -> key,
      "MINIO_ROOT_PASSWORD" -> key,
      "MINIO_UPDATE" -> "off",
      "MINIO_BROWSER" -> "off"
    ).run()
    try {
      eventually(Try(URI.create(s"$endpoint/minio/health/cluster").toURL.openStream().close()).isSuccess)
      Process(
        Seq(EmbeddedBinary.path().toString, "import", "--quiet", path("t.parquet"), "s3://bucket/t"),
        None,
        "AWS_ENDPOINT_URL_S3" -> endpoint,
        "AWS_ACCESS_KEY_ID" -> key,
        "AWS_SECRET_ACCESS_KEY" -> key
      ).!!
      val remote =
        read("s3a://bucket/t", "fs.s3a.endpoint" -> endpoint, "fs.s3a.access.key" -> key, "fs.s3a.secret.key" -> key)
      remote.createOrReplaceTempView("remote")
      val frame = spark.sql(s"SELECT * ${Join.replace("@t", "remote")}")
      assert(rowsOf(frame) == oracle(s"SELECT * $Join"))
    } finally minio.destroy()
  }
}
