#!/usr/bin/env bash
# Checks the dashboards against Grafana's own types and ids, and that planted faults are caught.
set -euo pipefail
cd "$(dirname "$0")"

inputs=$(cat package-lock.json grafana.ts | sha256sum)
if [[ ! -f node_modules/inputs || $(<node_modules/inputs) != "$inputs" ]]; then
    npm ci --legacy-peer-deps --ignore-scripts --no-audit --no-fund
    node_modules/.bin/ts-json-schema-generator --path grafana.ts --type Schemas --no-type-check --jsDoc none --expose none \
        --out node_modules/grafana-schema.json
    echo "$inputs" > node_modules/inputs
fi
node validate.test.mjs
