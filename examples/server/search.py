"""Searches the table `words` with JSON. docs/server.md starts the server."""

import json
import sys
import urllib.request

server = sys.argv[1] if len(sys.argv) > 1 else "http://127.0.0.1:7171"
query = {
    "vector": [0.05] * 384,
    "k": 3,
    "select": ["word"],
    "where": "word LIKE $start",
    "params": {"start": "b%"},
}
url = f"{server}/v1/tables/words/search"
with urllib.request.urlopen(url, json.dumps(query).encode()) as response:
    for row in json.load(response)["results"][0]:
        print(row["word"], row["_distance"])
