#!/usr/bin/env bash
# Measures the release binary beside its peers, in one run. docs/benchmarks.md has the method.
# Usage: run.sh [scrape] [enumerate] [scale] [probe] [waits] [jobs]
set -euo pipefail
export LC_ALL=C

root=$(cd "$(dirname "$0")/../.." && pwd)
exporter=$root/target/release/opencl-exporter
work=$(mktemp -d)
server=
trap '[[ -z $server ]] || kill "$server"; wait; rm -r "$work"' EXIT
export XDG_CACHE_HOME=$root/target/bench-cache OPENCL_EXPORTER_STATE_DIRECTORY=$work/state
export OCL_ICD_VENDORS=libpocl.so.2 PATH=$root/target/tools/bin:$PATH
mkdir -p "$XDG_CACHE_HOME"

# row WHAT OURS PEER UNIT AIM
row() {
    awk -v what="$1" -v ours="$2" -v peer="$3" -v unit="$4" -v aim="$5" \
        'BEGIN { printf "%-48s %9.5g %9.5g %-5s %7.3fx  %s\n", what, ours, peer, unit, ours / peer, aim }'
}

median() {
    sort -g | awk '{ all[NR] = $1 } END { print (all[int((NR + 1) / 2)] + all[int(NR / 2) + 1]) / 2 }'
}

# The range between the quartiles, in percent of the median.
spread() {
    sort -g | awk '{ all[NR] = $1 } END { print 100 * (all[int(NR * 3 / 4) + 1] - all[int(NR / 4)]) / all[int((NR + 1) / 2)] }'
}

await() {
    for _ in $(seq 2400); do
        if "$@"; then return; fi
        sleep 0.05
    done
    echo "$0: gave up waiting for: $*" >&2
    exit 1
}

# serve COMMAND...: starts a server that logs its loopback address, and sets $url.
serve() {
    : >"$work/log"
    "$@" --web.listen-address=127.0.0.1:0 2>>"$work/log" &
    server=$!
    await grep -qE 'address=127.0.0.1:[1-9]' "$work/log"
    url=http://$(grep -om1 -E '127.0.0.1:[1-9][0-9]*' "$work/log")/metrics
}

stop() {
    kill "$server"
    wait "$server" || true
    server=
}

memory_mib() {
    awk -v key="$1:" '$1 == key { print $2 / 1024 }' "/proc/$server/status"
}

has_series() {
    [[ $(curl -s --noproxy '*' "$url" | grep -c "^$1") -eq $2 ]]
}

# Presents COUNT cards through the test driver.
cards() {
    cp "$root/target/debug/libopencl_test_driver.so" "$work/libnvidia.so"
    rm -rf "$work/libnvidia.so.log" "$work/state"
    jq --argjson count "$1" '.platforms[0].devices |= [range($count) as $n | .[0]
        | .CL_DEVICE_PCI_BUS_ID_NV = $n + 1 | .CL_DEVICE_UUID_KHR |= .[:29] + ($n + 100 | tostring)]' \
        "$root/tests/machines/nvidia-10x-rtx2080ti.json" >"$work/libnvidia.so.json"
}

scrapes_a_second() {
    wrk --threads 1 --connections 8 --duration 5s "$url" >"$work/wrk"
    if grep -E 'Non-2xx|Socket errors' "$work/wrk" >&2; then exit 1; fi
    awk '/^Requests\/sec/ { print $2 }' "$work/wrk"
}

# A slow card may make it a warning, but it must have an answer.
check_cached() {
    "$exporter" check --cached || [[ $? -eq 1 ]]
}

scrape() {
    local rate peak peer_rate
    cards 10
    OCL_ICD_VENDORS=$work/libnvidia.so serve "$exporter" --probe.max-memory=16MiB
    await has_series opencl_probe_success 10
    mkdir -p "$work/textfile"
    curl -s --noproxy '*' "$url" | grep -v 'process_' >"$work/textfile/opencl.prom"
    rate=$(scrapes_a_second)
    peak=$(memory_mib VmHWM)
    alone "wall time of check --cached" "$(wall_ms check_cached)" ms "under 50"
    stop
    serve node_exporter --collector.disable-defaults --collector.textfile \
        --collector.textfile.directory="$work/textfile" --web.disable-exporter-metrics
    await has_series opencl_probe_success 10
    peer_rate=$(scrapes_a_second)
    row "scrapes of ten devices, to node_exporter" "$rate" "$peer_rate" /s "25 or more"
    row "peak memory under that load" "$peak" "$(memory_mib VmHWM)" MiB "0.5 or less"
    stop
}

# Milliseconds of processor time for one run, children included, as the mean of five.
cpu_ms() {
    local TIMEFORMAT='%3U %3S'
    { time for _ in 1 2 3 4 5; do "$@" >/dev/null; done; } 2>&1 | awk '{ print ($1 + $2) * 200 }'
}

enumerate() {
    rm -rf "$work/state"
    for _ in $(seq 9); do
        cpu_ms "$exporter" list >>"$work/ours"
        cpu_ms clinfo -l >>"$work/clinfo"
    done
    row "CPU time of an enumeration, to clinfo -l" "$(median <"$work/ours")" "$(median <"$work/clinfo")" ms "1.25 or less"
}

has_run() {
    [[ $(grep -c load "$work/libnvidia.so.log") -ge $1 ]]
}

scale() {
    local count time=() memory=() early
    local -x OCL_ICD_VENDORS=$work/libnvidia.so
    for count in 10 100; do
        cards "$count"
        time[count]=$(cpu_ms "$exporter" metrics --probe.disable)
        serve "$exporter" --probe.disable --enumerate.interval=1ms
        await has_series opencl_device_present "$count"
        await has_run 200
        memory[count]=$(memory_mib VmHWM)
        if [[ $count -eq 10 ]]; then
            early=$(memory_mib VmRSS)
            await has_run 2000
            row "memory after 2,000 rounds, to that after 200" "$(memory_mib VmRSS)" "$early" MiB "1"
        fi
        stop
    done
    row "CPU time of a round, 100 devices to 10" "${time[100]}" "${time[10]}" ms "10 or less"
    row "peak memory, 100 devices to 10" "${memory[100]}" "${memory[10]}" MiB "10 or less"
}

# timed NAME COMMAND...: appends the wall time and the largest process's peak to NAME's files.
timed() {
    local name=$1
    shift
    command time -f '%e %M' -o "$work/time" "$@" >"$work/output"
    awk '{ print $1 }' "$work/time" >>"$work/$name.seconds"
    awk '{ print $2 / 1024 }' "$work/time" >>"$work/$name.mib"
}

best_of_clpeak() {
    awk '/float[0-9]* +:/ { print $3 }' | sort -g | tail -n 1
}

probe() {
    rm -rf "$work/state"
    rustc --edition 2024 -C opt-level=3 -C target-cpu=native -o "$work/native_read" "$root/tests/bench/native_read.rs"
    # Fills both kernel caches.
    "$exporter" metrics >/dev/null
    clpeak --global-bandwidth --compute-sp >/dev/null 2>&1
    for run in $(seq 20); do
        if ((run % 7 == 3)); then
            timed clpeak clpeak --global-bandwidth
            best_of_clpeak <"$work/output" >>"$work/clpeak.read"
            clpeak --compute-sp | best_of_clpeak >>"$work/clpeak.fp32"
            "$exporter" burn-in --force --json --for=5s --memory=2GiB |
                jq '.devices[0].memory_verified_bytes_per_second / 1e9' >>"$work/burn-in.verified"
        fi
        timed probe "$exporter" metrics
        grep '^opencl_probe_bandwidth.*operation="read"' "$work/output" | awk '{ print $NF / 1e9 }' >>"$work/probe.read"
        grep '^opencl_probe_operations.*type="fp32"' "$work/output" | awk '{ print $NF / 1e9 }' >>"$work/probe.fp32"
        GLIBC_TUNABLES=glibc.malloc.hugetlb=1 "$work/native_read" | awk '{ print $1 / 1e9 }' >>"$work/native.read"
    done
    of() { median <"$work/$1"; }
    row "read, to clpeak's best" "$(of probe.read)" "$(of clpeak.read)" GB/s "0.95 to 1.4"
    row "read, to the native read" "$(of probe.read)" "$(of native.read)" GB/s ""
    row "fp32, to clpeak's best" "$(of probe.fp32)" "$(of clpeak.fp32)" Gop/s "2 or more; aim 4"
    row "burn-in of 2 GiB, to clpeak's best read" "$(of burn-in.verified)" "$(of clpeak.read)" GB/s "0.4 or more"
    row "wall time of metrics, to clpeak's" "$(of probe.seconds)" "$(of clpeak.seconds)" s "0.07 or less"
    row "the worker's peak memory, to clpeak's" "$(of probe.mib)" "$(of clpeak.mib)" MiB "0.6 or less"
    row "spread of read, to the native read's" "$(spread <"$work/probe.read")" "$(spread <"$work/native.read")" % "1 or less"
}

# The mean wall time of 20 runs, in milliseconds.
wall_ms() {
    local start=$EPOCHREALTIME
    for _ in $(seq 20); do "$@" >/dev/null; done
    awk -v start="$start" -v end="$EPOCHREALTIME" 'BEGIN { print (end - start) * 1000 / 20 }'
}

# alone WHAT OURS UNIT AIM
alone() {
    printf '%-48s %9.5g %9s %-5s %8s  %s\n' "$1" "$2" "" "$3" "" "$4"
}

# The waits and the bytes read back in one pass of that size, from when its memory is claimed.
cost_of_a_pass() {
    rm -f "$work/libnvidia.so.log"
    "$exporter" burn-in --force --for=1ms "--memory=$1GiB" >/dev/null
    awk -v size="$1" '$1 == "held" && $3 >= size * 2 ^ 30 { is_claimed = 1 }
        is_claimed && $1 == "wait" { waits++ } is_claimed && $1 == "read_bytes" { bytes += $3 }
        END { print waits, bytes }' "$work/libnvidia.so.log"
}

# The difference between two sizes leaves out the arithmetic.
waits() {
    local -x OCL_ICD_VENDORS=$work/libnvidia.so
    local small large
    cards 1
    read -ra small < <(cost_of_a_pass 1)
    read -ra large < <(cost_of_a_pass 5)
    row "a pass's waits, to the GiB that it tests" $((large[0] - small[0])) 4 "" "8 or less"
    row "bytes read back, to a thousandth of those tested" $((large[1] - small[1])) $(((4 << 30) / 1000)) B "1 or less"
}

# The microseconds of each launch in one probe.
launches() {
    rm -f "$work/libnvidia.so.log"
    "$exporter" probe "$@" 0000:01:00.0 >/dev/null
    awk '$1 == "kernel_time" { print $3 }' "$work/libnvidia.so.log"
}

under_jobs() {
    local -x OCL_ICD_VENDORS=$work/libnvidia.so LD_LIBRARY_PATH=$work
    local small full
    cards 8
    cp "$work/libnvidia.so" "$work/libnvidia-ml.so.1"
    jq --null-input '{devices: [range(8) | {pci_address: "0000:0\(. + 1):00.0", minor: ., processes: 1, total_bytes: 11811160064}]}' >"$work/libnvidia-ml.so.1.json"
    jq '.platforms[0].devices[0].faults = {log_kernel_time: 1}' "$work/libnvidia.so.json" >"$work/timed.json"
    mv "$work/timed.json" "$work/libnvidia.so.json"
    # Fills the kernel cache.
    launches --force >/dev/null
    launches --probe.beside-jobs >/dev/null
    for _ in $(seq 9); do
        launches --probe.beside-jobs | awk '{ sum += $1; if ($1 > max) max = $1 } END { print sum / 1000, max / 1000 }' >>"$work/small"
        launches --force | awk '{ sum += $1 } END { print sum / 1000 }' >>"$work/full"
    done
    small=$(cut -d ' ' -f 1 "$work/small" | median) full=$(median <"$work/full")
    row "a small probe's kernels, to a full one's" "$small" "$full" ms "under 100"
    alone "its longest launch" "$(cut -d ' ' -f 2 "$work/small" | median)" ms "about 10 or less"

    cp -r "$root/packaging/slurm" "$work"
    mkdir -p "$work/bin"
    ln -sf "$exporter" "$work/bin"
    sed -i "s#PATH=/usr/local/bin#PATH=$work/bin#; s#=/var/lib/opencl-exporter#=$work/state#; s#=/run/#=$work/#" "$work/slurm/settings.sh"
    echo /dev/nvidia{0..7} >"$work/opencl-exporter-slurm-gpus"
    serve "$exporter"
    await has_series opencl_host_ready.1 1
    row "the prolog, to check --cached" "$(SLURM_JOB_ID=1 SLURM_JOB_GPUS=2,3 wall_ms "$work/slurm/prolog")" "$(wall_ms check_cached)" ms "under 100"
    grep -q 0000:03:00.0 "$work/state/hold-slurm-1.json"
    stop
}

[[ $# -gt 0 ]] || set -- scrape enumerate scale probe waits jobs
printf '%-48s %9s %9s %-5s %8s  %s\n' "" ours peer "" ratio aim
for part; do
    case $part in
    scrape | enumerate | scale | probe | waits) "$part" ;;
    jobs) under_jobs ;;
    *) echo "$0: no such part: $part" >&2 && exit 2 ;;
    esac
done
