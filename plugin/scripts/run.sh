#!/bin/sh
# run.sh hook|start|mcp AGENT. The data directory's `program` file names the Python that has Imprint.
data=${IMPRINT_DATA_DIR:-$HOME/.imprint}
case $data in "~/"*) data=$HOME/${data#??} ;; esac

is_known() {
  { read -r python && read -r hook; } 2>/dev/null <"$data/program" && [ -x "$python" ] && [ -f "$hook" ]
}

if ! is_known; then
  [ "$1" != mcp ] && [ "${IMPRINT_DISABLE-}" = 1 ] && exit 0
  python3 -I -B "${0%/*}/install.py" "$1" "$data"
  is_known || exit 1
fi
[ "$1" = mcp ] && exec "$python" -E -P -m imprint --plugin mcp "$2"
exec "$python" -I -S "$hook" "$2+plugin" "$data"
