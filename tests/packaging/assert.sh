# shellcheck shell=bash
# Each takes the promise that it checks as its first argument.

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

# holds PROMISE COMMAND...
holds() {
    "${@:2}" || fail "$1"
    echo "ok: $1"
}

# equals PROMISE ACTUAL EXPECTED
equals() {
    [[ $2 == "$3" ]] || fail "$1: expected '$3', got '$2'"
    echo "ok: $1"
}

# matches PROMISE TEXT REGEX: some line of the text matches.
matches() {
    grep -qE -- "$3" <<<"$2" || fail "$1: no '$3' in: $2"
    echo "ok: $1"
}

# prints REGEX COMMAND...: for `eventually`.
prints() {
    grep -qE -- "$1" <<<"$("${@:2}" 2>&1)"
}

# eventually PROMISE COMMAND...
eventually() {
    local deadline=$((SECONDS + 180))
    until "${@:2}" >/dev/null 2>&1; do
        ((SECONDS < deadline)) || fail "$1"
        sleep 0.5
    done
    echo "ok: $1"
}
