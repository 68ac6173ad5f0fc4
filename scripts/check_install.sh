#!/usr/bin/env bash
# Install the wheel, the sdist and the git URL into empty environments, and run the example with each.
# The arguments are Pythons, as uv names them: bash scripts/check_install.sh 3.11 3.14
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset PYTHONPATH
export NUMR_CACHE_DIR="$work/store"

uv build --quiet --out-dir "$work/dist" "$root"
cp "$root/examples/find_cycles.py" "$work"
commit=$(git -C "$root" rev-parse HEAD)
cd "$work"
for python in "$@"; do
  for source in dist/*.whl dist/*.tar.gz "git+file://$root@$commit"; do
    echo "== Python $python, $source"
    uv venv --quiet --clear --python "$python" environment
    uv pip install --quiet --python environment "$source"
    environment/bin/python find_cycles.py
    # Sobol's table and the shaders are data, which a build can leave out unnoticed.
    environment/bin/python -c 'import numr; numr.random.Sobol(9).random(2)'
    diff -r -x __pycache__ "$root/numr/metal/shaders" environment/lib/*/site-packages/numr/metal/shaders
  done
done
