# shellcheck shell=bash
# This node's state in Slurm, and how it is drained. The reason is the one record that outlasts a diskless node's reboot,
# so it ends with the cards that the drain is about, and with those that await `clear`:
#     opencl-exporter: WHAT IS WRONG {cards ID...} {clear ID...} {since UNIX_TIME}
# A reason that names no cards is about all of them.

node=${SLURMD_NODENAME:-$(hostname -s)}
mark='opencl-exporter: '

# Sets description, reason and drained_at.
read_node() {
    description=$(scontrol show node "$node") || return
    reason=$(sed -n 's/^ *Reason=//p' <<<"$description")
    # Slurm's own words for a node that goes on taking jobs until it is idle.
    if [[ $reason == 'reboot requested ['* ]]; then reason=; fi
    # Slurm appends " [user@time]".
    local time=${reason##*@}
    time=${time%]}
    drained_at=$(date --date "${time:-now}" +%s 2>/dev/null) || drained_at=$(date +%s)
    reason=${reason% \[*}
}

has_anothers_reason() {
    [[ -n $reason && $reason != "$mark"* ]]
}

# tagged NAME: prints the ids that the reason has under that name, one a line.
tagged() {
    sed -nE "s/.* \{$1 ([^}]*)\}.*/\1/p" <<<"$reason" | tr ' ' '\n'
}

# When the first wrong result was noted. The time of the reason itself moves with a reboot.
since() {
    local time
    time=$(tagged since)
    if [[ $time =~ ^[0-9]+$ ]]; then echo "$time"; else echo "$drained_at"; fi
}

# Prints the cards that the node was drained for a wrong result of, and that nobody has cleared since.
uncleared() {
    local ids
    # Release 0.2.0's script wrote only the problem's words.
    ids=$(tagged clear && sed -nE 's/.*\(([^()]+)\) computed a wrong result.*/\1/p' <<<"$reason")
    [[ -n $ids ]] || return 0
    # shellcheck disable=SC2016 # These are jq's variables.
    cat <(opencl-exporter events --json) <(echo "${verdict:-$(opencl-exporter check --cached --json)}") |
        jq --slurp --exit-status --raw-output --arg ids "$ids" --argjson since "$(since)" '
        [.[0].events[] | select(.event == "cleared" and .timestamp_seconds >= $since) | .device_id | values] as $cleared
        | [.[1].devices[].device_id] as $known
        # A partition that has gone leaves its id to its card. A card that has moved has another id, and any `clear` counts for it.
        | ($ids | split("\n")) - $cleared | map(if IN($known[]) then . else sub("\\.[1-7]$"; ".0") end) | unique - $cleared
        | map(select($cleared == [] or $known == [] or IN($known[]))) | join("\n")' || echo "$ids"
}

# drain SUMMARY JSON: the JSON has the exporter's `problems`.
drain() {
    local new
    # shellcheck disable=SC2016 # These are jq's variables.
    new=$mark$1$(jq --raw-output --arg reason "$reason" --arg cards "$(tagged cards)" --arg clear "$(uncleared)" --arg since "$(since)" '
        def tag($name): if . == [] then "" else " {\($name) \(unique | join(" "))}" end;
        def lines: split("\n") | map(select(. != ""));
        .problems | map(select(.status == "critical")) as $critical
        | ($critical | map(.device_id) + ($cards | lines) | unique) as $about
        | (if any($about[]; . == null) or ($about | length) > 4 or ($reason != "" and $cards == "") then [] else $about end | tag("cards"))
        + ($critical | map(select(.problem == "wrong_result") | .device_id) + ($clear | lines) | tag("clear") + (map($since) | tag("since")))' <<<"$2")
    # Setting the same reason again would move its time.
    [[ $reason == "$new" && $description == *State=*DRAIN* ]] || scontrol update NodeName="$node" State=DRAIN Reason="$new"
}
