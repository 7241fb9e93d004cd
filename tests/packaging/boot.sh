#!/usr/bin/env bash
# Boots Debian under systemd, on a network of its own, and runs booted.sh there with the packages of BINARY.
# shellcheck source=tests/packaging/common.sh
source "$(dirname "$0")/common.sh"

tests/packaging/roots.sh
root=$work/root
cp -a target/tools/debian-node "$root"
for revision in 1 2 3; do
    for format in deb rpm tarball; do
        quietly env REVISION=$revision "packaging/$format/build.sh" "$1" "$root/check/$revision"
    done
done
cp tests/packaging/{assert,booted,booted-slurm}.sh "$root/check"
cargo test --quiet --locked --no-run
mkdir "$root/check/cards"
cp target/debug/deps/libopencl_test_driver.so "$root/check/cards/libnvidia.so"
cp target/debug/deps/libopencl_test_driver.so "$root/check/cards/libnvidia-ml.so.1"
cp tests/machines/nvidia-10x-rtx2080ti.json "$root/check"
cp tests/fixtures/state-v1/{inventory,hold-upgrade}.json "$root/check"
cat >"$root/etc/systemd/system/check.service" <<'END'
[Unit]
Wants=multi-user.target
After=multi-user.target
SuccessAction=poweroff
FailureAction=poweroff

[Service]
Type=oneshot
ExecStart=/check/booted.sh
ExecStartPost=touch /check/passed
StandardOutput=file:/check/log
END

# It ends with status 0 whatever happened inside.
timeout 1200 systemd-nspawn -q -D "$root" --register=no --keep-unit --private-network --console=pipe \
    -b systemd.unit=check.service </dev/null >"$work/console" 2>&1 || true
cat "$root/check/log" || cat "$work/console"
holds "every check passed under systemd" test -e "$root/check/passed"
