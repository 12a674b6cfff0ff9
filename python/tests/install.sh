#!/bin/sh
# Installs the package in new environments, from a wheel and from the committed tree's git URL, and runs the
# README's joins in each.
set -eu
repo=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset ADJOIN_BINARY PYTHONPATH
export PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_QUIET=1

cp -r "$repo/examples" .
sed -n '/^```python$/,/^```$/{/^```/!p;}' "$repo/README.md" >readme.py
"$PYTHON" -m pip wheel --no-deps -w dist "$repo/python"

for package in dist/*.whl "git+file://$repo#subdirectory=python"; do
	"$PYTHON" -m venv --clear --without-pip env
	"$PYTHON" -m pip --python env/bin/python install --no-compile "$package"
	test "$(head -c 2 env/bin/adjoin)" != '#!'
	test -f env/lib/*/site-packages/adjoin/py.typed
	PATH=$scratch/env/bin adjoin join examples/queries.parquet examples/definitions.parquet -qk 2 --metric cosine >out
	grep -q '"viol"' out
	env/bin/python readme.py >out
	grep -q "'viol'" out
	echo "ok: $package"
done
