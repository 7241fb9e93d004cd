#!/usr/bin/env bash
# Makes each target, also after one has failed, and ends with a line for each.
set -u
lines=() status=0
trap 'exit 130' INT
for target; do
    SECONDS=0 result=passed
    "${MAKE:-make}" "$target" || result=FAILED status=1
    lines+=("$(printf '%-22s %-6s %3d min %02d s' "$target" "$result" $((SECONDS / 60)) $((SECONDS % 60)))")
done
printf '%s\n' '' "${lines[@]}"
exit "$status"
