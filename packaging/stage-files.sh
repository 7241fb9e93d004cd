#!/usr/bin/env bash
# Lays out the unit, the examples and the manual in FOLDER, as they go under /usr or /usr/local.
set -euo pipefail
umask 022
to=$(realpath -m "${1:?usage: $0 FOLDER}")
share=$to/share/opencl-exporter
doc=$to/share/doc/opencl-exporter
cd "$(dirname "$0")/.."

install -D -m 644 -t "$to/lib/systemd/system" packaging/systemd/opencl-exporter.service
install -D -m 644 packaging/systemd/sysusers.conf "$to/lib/sysusers.d/opencl-exporter.conf"
install -D -t "$share" packaging/systemd/make-nvidia-devices
install -D -m 644 -t "$share/prometheus" packaging/prometheus/*.yml
install -D -m 644 -t "$share/dashboards" dashboards/*.json
install -D -t "$share/slurm" packaging/slurm/{health-check,prolog,epilog}
install -D -m 644 -t "$share/slurm" packaging/slurm/{settings,node}.sh
install -D -t "$share/node-problem-detector" packaging/node-problem-detector/check-opencl
install -D -m 644 -t "$share/node-problem-detector" packaging/node-problem-detector/opencl-monitor.json
find docs -type f -printf '%P\n' | xargs -d '\n' -I {} install -D -m 644 docs/{} "$doc/{}"

# A link out of docs/ follows its file to where that is installed. One to any other file becomes that file's name.
# shellcheck disable=SC2016 # The backticks are Markdown's.
sed -i -E '
    s#\]\(\.\./(packaging/)?(prometheus|slurm|node-problem-detector|dashboards)([/)])#](../../opencl-exporter/\2\3#g
    s#\]\(\.\./packaging/systemd/(opencl-exporter\.service)#](../../../lib/systemd/system/\1#g
    s#\[([^]]*)\]\(\.\./([^.][^)]*)\)#\1 (`\2` in the source)#g' "$doc"/*.md
