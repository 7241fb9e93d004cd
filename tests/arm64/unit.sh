#!/usr/bin/env bash
# The unit tests, built for arm64 and run under qemu.
# shellcheck source=tests/arm64/common.sh
source "$(dirname "$0")/common.sh"

tests=$(packaging/cargo-for.sh aarch64-unknown-linux-gnu test --bin opencl-exporter --no-run --message-format json-render-diagnostics |
    jq -r 'select(.profile.test).executable')
equals "the tests are a program for arm64" "$(packaging/cpu-of.sh "$tests")" aarch64
# The model test starts itself again in a namespace, which an emulated program cannot do.
holds "the unit tests pass on arm64" on_arm64 "$tests" --quiet --skip monitor::tests::model
