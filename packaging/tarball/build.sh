#!/usr/bin/env bash
# shellcheck source=packaging/common.sh
source "$(dirname "$0")/../common.sh"

name=opencl-exporter-$version-linux-$(uname -m)
root=$work/$name

stage "$root"
stage_defaults "$root"
sed -i -E 's#/usr/(bin|share)/opencl-exporter#/usr/local/\1/opencl-exporter#' "$root/lib/systemd/system/opencl-exporter.service"
install -m 644 "$source_root/LICENSE" "$root"
install "$source_root/packaging/tarball/install.sh" "$root"

tar -C "$work" --sort=name --owner=0 --group=0 --numeric-owner --mtime="@$SOURCE_DATE_EPOCH" \
    -czf "$output/$name.tar.gz" "$name"
echo "$output/$name.tar.gz"
