#!/usr/bin/env bash
# The Slurm examples, with the real exporter on a recorded machine and a stand-in for scontrol.
# The slow tests run them under a real Slurm.
# shellcheck source=tests/packaging/common.sh
source "$(dirname "$0")/common.sh"

exporter=$PWD/target/debug/opencl-exporter
mkdir "$work/bin" "$work/state"
ln -s "$exporter" "$work/bin"
ln -s /bin/true "$work/bin/logger"
cp -r packaging/slurm "$work"
sed -i "s#PATH=/usr/local/bin#PATH=$work/bin#; s#=/var/lib/opencl-exporter#=$work/state#; s#=/run/#=$work/#; s#=/etc/default/#=$work/#" "$work/slurm/settings.sh"
cp target/debug/deps/libopencl_test_driver.so "$work/libnvidia.so"
# In place of the service's settings, which the slow tests cover.
settings=(OCL_ICD_VENDORS="$work/libnvidia.so" XDG_CACHE_HOME="$PWD/target/tmp/kernel-cache" OPENCL_EXPORTER_PROBE_MAX_MEMORY=16MiB)
settings+=(OPENCL_EXPORTER_DEVICES_EXPECT=gpu=2)
gres=gpu:2
cat >"$work/bin/scontrol" <<END
#!/bin/sh
case "\$1 \$2" in
"show node") cat "$work/node" ;;
"show hostnames") echo "\$3" ;;
*) echo "\$*" ;;
esac
END
printf '#!/bin/sh\ncat %s\n' "$work/gres" >"$work/bin/slurmd"
printf '#!/bin/sh\necho 7\n' >"$work/bin/squeue"
chmod +x "$work"/bin/{scontrol,slurmd,squeue}
: >"$work/gres"

# cards COUNT [FAULT]: the fault is the last card's.
cards() {
    jq ".platforms[0].devices |= .[:$1] ${2:+| .platforms[0].devices[-1].faults = {$2\}}" tests/machines/gtx690.json >"$work/libnvidia.so.json"
}

# as_slurm SCRIPT [NAME=VALUE]...
as_slurm() {
    env -i SLURMD_NODENAME=n1 "${settings[@]}" "${@:2}" "$work/slurm/$1"
}

# node_is STATE [REASON]
node_is() {
    printf 'NodeName=n1\n   Gres=%s\n   State=%s ThreadsPerCore=1\n%s\n' \
        "$gres" "$1" "${2:+   Reason=$2 [root@2026-01-01T00:00:00]}" >"$work/node"
}

# health STATE [REASON]: prints what the health check tells scontrol about such a node.
health() {
    node_is "$@"
    as_slurm health-check 2>/dev/null || echo "status $?"
}

exporter() {
    OCL_ICD_VENDORS=$work/libnvidia.so "$exporter" "$@" --state.directory "$work/state"
}

ours='opencl-exporter: 1 of the 2 devices expected for gpu'
cards 2
equals "a healthy node is left alone" "$(health IDLE)" ""
equals "a node that it drained comes back" "$(health IDLE+DRAIN "$ours")" "update NodeName=n1 State=UNDRAIN"
equals "an administrator's drain stays" "$(health IDLE+DRAIN 'new fans')" ""
cards 1
equals "a card too few drains the node" "$(health MIXED)" "update NodeName=n1 State=DRAIN Reason=$ours"
equals "the same reason is not set twice" "$(health IDLE+DRAIN "$ours")" ""
equals "an administrator's reason is not replaced" "$(health IDLE+DRAIN 'new fans')" ""
quietly exporter pause --all
equals "a driver upgrade drains nothing" "$(health IDLE)" ""
equals "a driver upgrade returns nothing" "$(health IDLE+DRAIN "$ours")" ""
quietly exporter resume

cards 2 'buffer_error: -4'
equals "a busy card keeps a node drained, though it has passed before" "$(health IDLE+DRAIN "$ours")" ""
equals "a node in service is not probed" "$(cards 2 'corrupt: 1' && health IDLE)" ""
matches "a wrong result keeps a node drained, and becomes its reason" "$(health IDLE+DRAIN "$ours")" 'State=DRAIN .*wrong result'
cards 2
matches "a good probe does not return it" "$(health IDLE+DRAIN "$ours")" 'State=DRAIN .*wrong result'
quietly exporter clear --all
equals "a person does" "$(health IDLE+DRAIN "$ours")" "update NodeName=n1 State=UNDRAIN"
jq '.platforms[0].devices[0].CL_DEVICE_COMPILER_AVAILABLE = 0' tests/machines/gtx690.json >"$work/libnvidia.so.json"
equals "a card that cannot be probed is not waited for" "$(health IDLE+DRAIN "$ours")" "update NodeName=n1 State=UNDRAIN"

cards 2
quietly as_slurm prolog SLURM_JOB_ID=7
equals "a job's hold keeps a node drained" "$(health MIXED+DRAIN "$ours")" ""
quietly as_slurm prolog SLURM_JOB_ID=8 SLURM_JOB_END_TIME=$(($(date +%s) + 3600))
hours=$((($(jq .until_ms "$work/state/hold-slurm-8.json") / 1000 - $(date +%s)) / 3600))
holds "a hold outlasts its job's time limit, which can be raised" test "$hours" -gt 160
quietly as_slurm epilog SLURM_JOB_ID=7
matches "probes wait for the last job" "$(exporter metrics --probe.disable)" 'paused\{scope="probe"\} 1'
quietly as_slurm epilog SLURM_JOB_ID=8
matches "probes go on after the last job" "$(exporter metrics --probe.disable)" 'paused\{scope="probe"\} 0'

quietly as_slurm prolog SLURM_JOB_ID=7
quietly as_slurm prolog SLURM_JOB_ID=8
touch --date '1 hour ago' "$work"/state/hold-*
quietly health MIXED
equals "the hold of a job that has gone is lifted" "$(cd "$work/state" && echo hold-*)" hold-slurm-7.json
quietly as_slurm epilog SLURM_JOB_ID=7

# From here on the cards have addresses and device files. Slurm's first GPU is the second card.
first=0000:1a:00.0 second=0000:1b:00.0
located_cards() {
    jq ".platforms[0].devices |= .[:2] ${1:+| .platforms[0].devices[1].faults = {$1\}}" tests/machines/nvidia-10x-rtx2080ti.json >"$work/libnvidia.so.json"
}
mkdir -p "$work/sys/bus/pci/devices/"{$first/drm/renderD128,$second/drm/renderD129}
settings+=(OPENCL_EXPORTER_PATH_SYSFS="$work/sys")
printf 'Gres Name=gpu Type=(null) Count=1 Index=%s ID=7696487 File=/dev/dri/renderD%s (null)\n' 129 129 128 128 >"$work/gres"
rm -r "$work"/state/* "$work/opencl-exporter-slurm-gpus"
located_cards
quietly exporter metrics --probe.disable

# held [NAME=VALUE]...: prints the cards that the prolog holds for such a job.
held() {
    quietly as_slurm prolog SLURM_JOB_ID=1 "$@"
    jq --raw-output '.cards // ["all"] | join(" ")' "$work/state/hold-slurm-1.json"
}
equals "the prolog holds the job's card" "$(held SLURM_JOB_GPUS=0)" $second
equals "or both of them" "$(held SLURM_JOB_GPUS=0,1)" "$first $second"
equals "a job without a GPU holds none" "$(held)" ""
equals "a number that it cannot place holds all" "$(held SLURM_JOB_GPUS=2)" all
printf '\xef\xbb\xbfhold_every_card=True\r\n' >"$work/opencl-exporter-slurm"
equals "so does a setting, however it was saved" "$(held SLURM_JOB_GPUS=0)" all
for typed in 'HOLD_EVERY_CARD = yes' $'PATH=$NOWHERE/bin\nlongest_hold_seconds=14d\nhold_every_card=yes'; do
    rm "$work/state/hold-slurm-1.json"
    echo "$typed" >"$work/opencl-exporter-slurm"
    equals "or typed: ${typed//$'\n'/, }" "$(held SLURM_JOB_GPUS=0)" all
done
printf 'no setting\nepilog_wait_seconds=30s\n' >"$work/opencl-exporter-slurm"
matches "each mistake in the settings is named" "$(as_slurm epilog SLURM_JOB_ID=1 2>&1 | paste -s)" "has a mistake.*epilog_wait_seconds .* counts as 10"
rm "$work/opencl-exporter-slurm"

about_second="opencl-exporter: it was missing {cards $second}"
quietly held SLURM_JOB_GPUS=1
equals "a job on another card does not keep a node out" "$(health MIXED+DRAIN "$about_second")" "update NodeName=n1 State=UNDRAIN"
equals "a planned reboot does" "$(health MIXED+DRAIN+REBOOT_REQUESTED "$about_second")" ""
quietly held SLURM_JOB_GPUS=0
equals "and so does a job on that card" "$(health MIXED+DRAIN "$about_second")" ""
quietly as_slurm epilog SLURM_JOB_ID=1

located_cards 'corrupt: 1'
exporter probe --probe.max-memory=16MiB >/dev/null || true
located_cards
node_is IDLE
equals "a job on the sound card drains nothing" "$(as_slurm prolog SLURM_JOB_ID=1 SLURM_JOB_GPUS=1)" ""
began=$(date +%s)
drained=$(as_slurm prolog SLURM_JOB_ID=1 SLURM_JOB_GPUS=0 2>/dev/null)
matches "one on the broken card does, and starts" "$drained" "State=DRAIN Reason=opencl-exporter: .*wrong result.*\{clear $second\}"
since=${drained##*since }
equals "the wait for a clear begins now" "$((${since%\}} >= began))" 1
echo refuse_jobs=yes >"$work/opencl-exporter-slurm"
node_is IDLE+DRAIN 'new fans'
equals "a setting refuses it, and another's reason stays" "$(as_slurm prolog SLURM_JOB_ID=1 SLURM_JOB_GPUS=0 2>/dev/null || echo "status $?")" "status 1"
matches "a node that only awaits an idle moment to reboot is drained" "$(health MIXED+REBOOT_REQUESTED 'reboot requested')" State=DRAIN

rm -r "$work"/state/*
drained="${drained#*Reason=} : reboot issued"
equals "a node that has lost its state stays out" "$(health IDLE+DRAIN "$drained")" ""
equals "also after the script of release 0.2.0" "$(health IDLE+DRAIN "opencl-exporter: Card ($second) computed a wrong result: no")" ""
matches "another problem does not wipe that from the reason" "$(cards 0 && health IDLE+DRAIN "$drained")" "no OpenCL device.*\{clear $second\}"
located_cards
quietly exporter clear $first
equals "nor does a clear of another card" "$(health IDLE+DRAIN "$drained")" ""
equals "nor for a partition that has gone" "$(health IDLE+DRAIN "${drained//$second/${second%0}5}")" ""
quietly exporter clear $second
equals "it returns after its own" "$(health IDLE+DRAIN "$drained")" "update NodeName=n1 State=UNDRAIN"
equals "which covers a partition that has gone" "$(health IDLE+DRAIN "${drained//$second/${second%0}5}")" "update NodeName=n1 State=UNDRAIN"

cards 0
rm -r "$work"/state/*
unset "settings[-1]"
equals "a node that expects a device is drained, whatever its Gres" "$(gres=none health IDLE | cut -d " " -f 3)" State=DRAIN
unset "settings[-1]"
matches "a GPU node that never showed a device is drained" "$(health IDLE)" 'State=DRAIN .*no OpenCL device'
equals "a node with no GPU is left alone" "$(gres='(null)' health IDLE)" ""

settings+=(OPENCL_EXPORTER_PROBE_INTERVAL=often)
equals "a bad setting drains nothing" "$(health IDLE)" ""
for script in prolog epilog; do
    quietly as_slurm "$script" SLURM_JOB_ID=9
    matches "a failing $script says why and stops no job" "$(<"$work/output")" often
done
