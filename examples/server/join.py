"""Joins the example queries with the table `words`. docs/server.md starts the server."""

import io
import json
import sys
import urllib.request
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

server = sys.argv[1] if len(sys.argv) > 1 else "http://127.0.0.1:7171"
left = pq.read_table(Path(__file__).parent.parent / "queries.parquet")
options = {"k": 1, "left_select": ["word"], "select": ["word"]}

body = io.BytesIO()
schema = left.schema.with_metadata({"adjoin.options": json.dumps(options)})
with pa.ipc.new_stream(body, schema) as writer:
    writer.write(left)

with urllib.request.urlopen(f"{server}/v1/tables/words/join", body.getvalue()) as response:
    for batch in pa.ipc.open_stream(response):
        for row in batch.to_pylist():
            print(row["word"], row["right_word"], sep="\t")
    summary = json.load(response)
print(summary["rows"], "rows from version", summary["version"], file=sys.stderr)
