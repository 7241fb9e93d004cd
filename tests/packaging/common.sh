# shellcheck shell=bash
# Shared by the checks in this folder, which run from the top of the checkout.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
# shellcheck source=tests/packaging/assert.sh
source tests/packaging/assert.sh

PATH=$PWD/target/tools/bin:$PATH
work=$(mktemp -d)
servers=()

# Last first, since a later one may need an earlier one to stop.
clean_up() {
    local index
    for ((index = ${#servers[@]} - 1; index >= 0; index--)); do
        kill "${servers[index]}" 2>/dev/null || true
        wait "${servers[index]}" 2>/dev/null || true
    done
    rm -rf --one-file-system "$work"
}
trap clean_up EXIT

# serve LOG COMMAND...: runs it until the check ends.
serve() {
    "${@:2}" >"$1" 2>&1 &
    servers+=($!)
}

free_port() {
    python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'
}

# quietly COMMAND...: shows its output only if it fails.
quietly() {
    "$@" >"$work/output" 2>&1 || fail "$* ended with status $?: $(tail -n 40 "$work/output")"
}
