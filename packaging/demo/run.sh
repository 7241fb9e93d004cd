#!/usr/bin/env bash
# Three recorded machines and a Prometheus on loopback; then one loses a card, and one gets a new driver. `make demo` runs it.
set -euo pipefail

if [[ $# -ne 3 ]]; then
    echo "usage: [DEMO_PORT=9090] $0 EXPORTER TEST_DRIVER PROMETHEUS" >&2
    exit 2
fi
exporter=$1 driver=$2 prometheus=$3
repository=$(cd "$(dirname "$0")/../.." && pwd)
pulled_card=0000:1b:00.0
work=$(mktemp -d -t opencl-demo.XXXXXX)
declare -A servers=()

stop() {
    trap '' INT TERM HUP
    kill "${servers[@]}" 2>/dev/null || true
    wait
    rm -rf "$work"
}
trap stop EXIT
trap 'exit 0' INT TERM HUP

# Lets a second pass, and ends the demo if a server has ended.
tick() {
    local name
    sleep 1
    for name in "${!servers[@]}"; do
        if ! kill -0 "${servers[$name]}" 2>/dev/null; then
            echo "$name has ended. The end of its log:" >&2
            tail -n 5 "$work/$name.log" >&2
            exit 1
        fi
    done
}

# serve NAME COMMAND...: sets `address` once the server listens.
serve() {
    local name=$1 log=$work/$1.log
    shift
    : >"$log"
    "$@" >>"$log" 2>&1 &
    servers[$name]=$!
    until address=$(grep -E '=listening|Listening on' "$log" | grep -m 1 -oE '127\.0\.0\.1:[1-9][0-9]*'); do tick; done
}

# present HOST MACHINE FILTER: what the host's driver answers from now on.
present() {
    jq "$3" "$repository/tests/machines/$2.json" >"$work/$1/draft"
    mv "$work/$1/draft" "$work/$1/libdriver.so.json"
}

# cards POSITIONS VERSION: a FILTER that keeps those of a machine's cards, under that driver version.
cards() {
    echo ".platforms[0].devices |= [.[$1] | .CL_DRIVER_VERSION = \"$2\"]"
}

# plug HOST ADDRESS LANES: puts a card into a PCIe 3 slot of 16 lanes in the host's sysfs.
plug() {
    local card=$work/$1/sys/devices/pci0000:00/$2 bus=$work/$1/sys/bus/pci/devices
    mkdir -p "$card" "$bus"
    echo "$3" >"$card/current_link_width"
    echo 16 >"$card/max_link_width"
    echo '8.0 GT/s PCIe' | tee "$card/current_link_speed" >"$card/max_link_speed"
    ln -s "$card" "$bus/$2"
}

# nvml HOST FIRST_SERIAL FILTER: gives the host a stand-in for NVIDIA's library, which knows the cards in its sysfs.
nvml() {
    local library=$work/$1/libnvidia-ml.so.1
    cp "$driver" "$library"
    (cd "$work/$1/sys/bus/pci/devices" && jq --null-input --argjson first "$2" --args '{devices: [
        $ARGS.positional | to_entries[] | {pci_address: .value, serial: "0\($first + .key)", total_bytes: 11554717696}
    ]}'" | $3" -- *) >"$library.json"
}

# host CLUSTER/INSTANCE DRIVER MACHINE FILTER
host() {
    local name=$1 root=$work/$1
    mkdir -p "$root"
    cp "$driver" "$root/libdriver.so"
    echo "$root/libdriver.so" >"$root/$2.icd"
    present "$name" "$3" "$4"
    serve "$name" env -i OCL_ICD_VENDORS="$root" LD_LIBRARY_PATH="$root" XDG_CACHE_HOME="$work/cache" PATH="$PATH" "$exporter" \
        --web.listen-address=127.0.0.1:0 --state.directory="$root/state" --path.sysfs="$root/sys" \
        --enumerate.interval=2s --probe.interval=1m --probe.max-memory=16MiB
    echo "      - {targets: ['$address'], labels: {cluster: ${name%/*}, instance: ${name#*/}}}" >>"$work/prometheus.yml"
    printf '%-17s http://%s/\n' "$name" "$address"
}

# until_answered QUERY
until_answered() {
    until curl --silent --noproxy '*' --data-urlencode "query=$1" "http://$address/api/v1/query" |
        grep -F '"value"' >/dev/null; do tick; done
}

# The shipped rules, in a hurry: what would wait five minutes waits 15 s.
sed -e 's/interval: 30s/interval: 2s/' -e 's/>= 300$/>= 15/' \
    "$repository/packaging/prometheus/opencl.rules.yml" >"$work/opencl.rules.yml"
cat >"$work/prometheus.yml" <<END
global: {scrape_interval: 2s}
rule_files: [opencl.rules.yml]
scrape_configs:
  - job_name: opencl
    static_configs:
END

for bus in 1a 1b 1c 1d; do plug east/render-1 "0000:$bus:00.0" 16; done
for bus in 1a 1b; do plug west/render-1 "0000:$bus:00.0" 16; done
plug west/render-1 0000:1c:00.0 4
nvml east/render-1 324218045871 .
# NVML's field 144 says that a bad row of memory awaits a reset.
nvml west/render-1 324218061302 '.devices[1].fields["144"] = 1'
host east/render-1 nvidia nvidia-10x-rtx2080ti "$(cards 0,1,2,3 550.142)"
host east/workstation amdocl64 rocm-gfx1030 .
host west/render-1 nvidia nvidia-10x-rtx2080ti "$(cards 0,1,2 550.120)"
serve Prometheus "$prometheus" --config.file="$work/prometheus.yml" --storage.tsdb.path="$work/data" \
    --web.listen-address="127.0.0.1:${DEMO_PORT:-9090}"
printf '%-17s http://%s/alerts\n\n' Prometheus "$address"
echo "The devices are recordings, and their bandwidth is this CPU's. Ctrl-C stops everything."

until_answered 'sum(opencl_device_present) == 8'
until_answered "opencl_probe_bandwidth_bytes_per_second{instance='workstation'}"
echo "Prometheus sees 8 devices. In 15 s, east/render-1 loses one."
for _ in {1..15}; do tick; done
present east/render-1 nvidia-10x-rtx2080ti "$(cards 0,2,3 550.142)"
rm "$work/east/render-1/sys/bus/pci/devices/$pulled_card"
echo "Pulled $pulled_card from east/render-1."
present east/workstation rocm-gfx1030 "$(cards 0 '3649.0 (HSA1.1,LC)') | .platforms[0].devices[0].CL_DEVICE_IMAGE_SUPPORT = 0"
echo "Gave east/workstation a new driver, which has no image support."
until_answered "opencl:problem_seconds{problem='device_missing'}"
echo "The exporter of east/render-1 has opened the problem device_missing."
until_answered "ALERTS{alertname='OpenCLDeviceMissing', alertstate='firing'}"
echo "OpenCLDeviceMissing is firing."
while true; do tick; done
