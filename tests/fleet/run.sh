#!/usr/bin/env bash
# Times and checks the dashboards' queries and the rules on 1,000 simulated hosts. Needs node, prometheus and promtool.
set -euo pipefail
cd "$(dirname "$0")"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

node history.mjs "$scratch/recent" "$scratch/week"
for past in recent week; do
    # promtool reads the whole file again for each block, so the blocks are long.
    promtool tsdb create-blocks-from --quiet --max-block-duration=500h openmetrics "$scratch/$past" "$scratch/data"
    rm "$scratch/$past"
done
node measure.mjs "$scratch"
