#!/usr/bin/env bash
# Runs the chart's pod with BINARY under a real kubelet and containerd, in a QEMU guest. It needs root, and no KVM.
# shellcheck source=tests/packaging/common.sh
source "$(dirname "$0")/../packaging/common.sh"

# Only the build needs this host's network, for Debian's packages.
tests/kubelet/build.sh "$1" "$work"
unshare --net tests/kubelet/check.sh "$work"
