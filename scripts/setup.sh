# Sourced by the other scripts: makes .venv when it is missing, and installs `$1` into it.
cd "$(dirname "$0")/.."
constraints=${CONSTRAINTS:-constraints.txt}

if [ ! -x .venv/bin/pip ]; then
  python=${PYTHON:-python3}
  "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
    { echo "This needs Python 3.11 or later. Name one with PYTHON=..." >&2; exit 2; }
  "$python" -m venv .venv
fi

stamp=".venv/installed-$({ echo "$1 $PWD"; cat pyproject.toml "$constraints"; } | git hash-object --stdin)"
if [ ! -e "$stamp" ]; then
  echo "Installing into .venv" >&2
  rm -f .venv/installed-*
  .venv/bin/pip install --quiet --constraint "$constraints" --editable "$1"
  touch "$stamp"
fi
PATH="$PWD/.venv/bin:$PATH"
