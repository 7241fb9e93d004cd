#!/usr/bin/env bash
# `cargo install --locked` of the last commit by its git URL, and of what `cargo package` makes, both outside the checkout.
# shellcheck source=tests/packaging/common.sh
source "$(dirname "$0")/common.sh"

checkout=$PWD
# Unoptimised and kept between runs: what is checked is that no file is missing.
build=$checkout/target/install

# installs NAME CARGO_FLAG...
installs() {
    local root=$work/$1 port
    quietly cargo install --locked --debug --target-dir "$build" --root "$root" "${@:2}"
    port=$(free_port)
    export OPENCL_EXPORTER_STATE_DIRECTORY=$root/state OCL_ICD_VENDORS=/etc/OpenCL/vendors/pocl.icd
    matches "$1: a probe succeeds" "$("$root/bin/opencl-exporter" probe 2>&1)" ' ok .*B/s'
    serve "$root/log" "$root/bin/opencl-exporter" --web.listen-address "127.0.0.1:$port"
    eventually "$1: the daemon serves the device" prints '^opencl_device_present.* 1$' curl -s "http://127.0.0.1:$port/metrics"
}

quietly cargo package --locked --allow-dirty --no-verify --package opencl-exporter --target-dir "$work/packed"
cd "$work"
tar -xf packed/package/opencl-exporter-*.crate
installs crate --path opencl-exporter-*/
installs git --git "file://$checkout" --rev "$(git -C "$checkout" rev-parse HEAD)" opencl-exporter
