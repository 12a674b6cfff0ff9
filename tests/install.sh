#!/bin/sh
# Installs the program from the committed tree's git URL and from an archive, and runs the README's join with each.
set -eu
repo=$(cd "$(dirname "$0")/.." && pwd)
platform=$(go env GOOS)-$(go env GOARCH)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

git clone --quiet "file://$repo" clone
GOBIN=$scratch/clone go install -C clone ./cmd/adjoin
"$repo/.ci/archive" "$platform" .
tar -xzf "adjoin-$platform.tar.gz"
test -s "adjoin-$platform/licenses/github.com/apache/arrow-go/v18/NOTICE.txt"

for folder in clone "adjoin-$platform"; do
	(cd "$folder" && ./adjoin join examples/queries.parquet examples/definitions.parquet -qk 2 --metric cosine) >out
	grep -q '"viol"' out
	echo "ok: $folder"
done
