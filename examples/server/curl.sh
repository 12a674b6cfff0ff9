#!/bin/sh
# Searches and scans the table `words` with curl. docs/server.md starts the server.
set -eu
table="${1:-http://127.0.0.1:7171}/v1/tables/words"

# Any 384 numbers will do as a query.
vector=$(yes 0.05 | head -n 384 | paste -s -d , -)
curl --silent --show-error --fail-with-body "$table/search" --data @- <<END
{"vector": [$vector], "k": 3, "select": ["word"], "where": "word LIKE \$start", "params": {"start": "b%"}}
END

curl --silent --show-error --fail-with-body "$table/scan" --data '{"select": ["word"]}' --output words.arrows
