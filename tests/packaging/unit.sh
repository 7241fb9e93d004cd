#!/usr/bin/env bash
# The unit and its defaults file, without booting anything.
# shellcheck source=tests/packaging/common.sh
source "$(dirname "$0")/common.sh"

binary=$PWD/target/debug/opencl-exporter
unit=$work/opencl-exporter.service
sed "s#^ExecStart=/usr/bin/opencl-exporter#ExecStart=$binary#" packaging/systemd/opencl-exporter.service >"$unit"

equals "systemd finds no fault in the unit" "$(systemd-analyze verify --recursive-errors=no --man=no "$unit" 2>&1)" ""
quietly systemd-analyze security --offline=true --threshold=35 "$unit"
tail -n 1 "$work/output"

help=$("$binary" --help)
while read -r name; do
    matches "the defaults file's $name exists" "$help" "env: $name\]"
done < <(grep -oE 'OPENCL_EXPORTER_[A-Z_]+' packaging/systemd/defaults | sort -u)

equals "the chart has the program's version" \
    "$(sed -n 's/^appVersion: /opencl-exporter /p' packaging/helm/opencl-exporter/Chart.yaml)" "$("$binary" --version)"

equals "the chart knows the program's flags" \
    "$(sed -n '/define "opencl-exporter.flags"/,/end/{/{{/!p}' packaging/helm/opencl-exporter/templates/_helpers.tpl | xargs)" \
    "$(sed -nE 's/^ {6}--([a-z]+\.[a-z.-]+).*/\1/p' <<<"$help" | LC_ALL=C sort | xargs)"
