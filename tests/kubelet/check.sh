#!/usr/bin/env bash
# Boots the node that build.sh has made in FOLDER, and takes the chart's pod through a driver upgrade.
# Usage: unshare --net check.sh FOLDER
# shellcheck source=tests/packaging/common.sh
source "$(dirname "$0")/../packaging/common.sh"
# shellcheck source=tests/packaging/chart-cluster.sh
source tests/packaging/chart-cluster.sh

built=$1
features=/etc/kubernetes/node-feature-discovery/features.d
label=feature.node.kubernetes.io/opencl-healthy
# No proxy can be reached from here.
export NO_PROXY='*' no_proxy='*'

# in_time PROMISE COMMAND...: `eventually`, with the patience that an emulated processor needs.
in_time() {
    local deadline=$((SECONDS + 900))
    until "${@:2}" >/dev/null 2>&1; do
        if ((SECONDS > deadline)) || ! kill -0 "$qemu"; then
            tail -n 40 "$work/console.log" >&2
            kubectl describe pods >&2
            fail "$1"
        fi
        sleep 2
    done
    echo "ok: $1"
}

make_network() {
    [[ $(ip -json link | jq 'map(select(.flags | index("UP"))) | length') == 0 ]] || fail "this needs a network namespace of its own"
    ip link set lo up
    ip tuntap add cable mode tap
    ip address add 10.146.0.1/24 dev cable
    ip link set cable up
    ip route add 10.146.1.0/24 via 10.146.0.2
}

start_node() {
    kubectl config view --raw --flatten >"$built/root/etc/node/kubeconfig"
    quietly mke2fs -q -t ext4 -d "$built/root" "$work/disk" 8G
    serve "$work/console.log" qemu-system-x86_64 -nodefaults -no-reboot -display none -serial stdio \
        -machine q35,accel=tcg -cpu Nehalem -smp 2 -m 3G \
        -kernel target/tools/kernel/boot/vmlinuz-* -initrd "$built/initramfs" \
        -append 'console=ttyS0 loglevel=3 panic=-1 mitigations=off cryptomgr.notests' \
        -drive "file=$work/disk,format=raw,if=virtio,cache=unsafe" \
        -nic tap,ifname=cable,script=no,downscript=no,model=virtio-net-pci
    qemu=${servers[-1]}
}

# It finds the pods through the API server, and treats them as the Prometheus Operator would for the chart's PodMonitor.
start_prometheus() {
    kubectl get podmonitor opencl-exporter -o json | jq --arg kubeconfig "$KUBECONFIG" '.spec.podMetricsEndpoints[0] as $endpoint | {
        scrape_configs: [{
            job_name: "\(.metadata.namespace)/\(.metadata.name)", scrape_interval: "10s", metrics_path: $endpoint.path,
            kubernetes_sd_configs: [{role: "pod", kubeconfig_file: $kubeconfig}],
            relabel_configs: ([
                {action: "keep", source_labels: ["__meta_kubernetes_pod_container_port_name"], regex: $endpoint.port},
                {source_labels: ["__meta_kubernetes_pod_name"], target_label: "pod"}]
                + ($endpoint.relabelings | map({action, source_labels: .sourceLabels, target_label: .targetLabel})))}]}' >"$work/prometheus.yml"
    serve "$work/prometheus.log" target/tools/prometheus-conda/bin/prometheus --config.file "$work/prometheus.yml" \
        --storage.tsdb.path "$work/data" --web.listen-address 127.0.0.1:9090
}

answers() { curl -s --data-urlencode "query=$1" http://127.0.0.1:9090/api/v1/query | jq -e '.data.result != []'; }
pods() { kubectl get pods --selector app.kubernetes.io/name=opencl-exporter -o json | jq -r ".items[] | $1"; }
is_ready() { [[ $(pods '.status.conditions[] | select(.type == "Ready").status') == True ]]; }
has_left() { local names; names=$(pods .metadata.name) && [[ -z $names ]]; }
exporter() { kubectl exec daemonset/opencl-exporter -- opencl-exporter "$@"; }
# As Node Feature Discovery's worker reads them: through a mount of that folder alone, and as a user of its own.
read_features() { kubectl exec operator --container worker -- /busybox sh -c "/busybox cat $features/*"; }

make_network
start_api_server 10.146.0.1
start_daemonset_controller
serve "$work/scheduler.log" kube-scheduler --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0
start_node
define_kind PodMonitor monitoring.coreos.com v1 Namespaced
quietly kubectl create -f tests/kubelet/cluster.yaml
in_time "the kubelet registers its node, and is ready" kubectl wait --for condition=Ready --timeout 0 node/gpu-7
# The controller that would do this is not run, since it would also taint a node that is merely slow.
quietly kubectl taint node gpu-7 node.kubernetes.io/not-ready-
quietly kubectl label node gpu-7 nvidia.com/gpu.deploy.client=true

quietly make chart PACKAGES="$work"
release=(opencl-exporter "$work"/*.tgz --set 'image.repository=localhost/opencl-exporter,image.tag=test,image.pullPolicy=Never'
    --set podMonitor.enabled=true --set 'settings.probe.timeout=14m,settings.probe.max-memory=16MiB'
    --set 'settings.enumerate.timeout=10m,settings.enumerate.interval=1m')
quietly helm install "${release[@]}" --set nvidia.followOperator=true,nfd.enabled=true
start_prometheus

in_time "the pod waits for the driver" prints Waiting kubectl logs daemonset/opencl-exporter --container wait-for-driver
in_time "the operator's stand-in runs" kubectl wait --for condition=Ready --timeout 0 pod/operator
quietly kubectl exec operator -- /busybox sh -c '/busybox mkdir /run/nvidia/validations && : >/run/nvidia/validations/toolkit-ready'
in_time "the pod starts, and the kubelet finds it ready" is_ready
first=$(pods .metadata.name)
in_time "Prometheus finds and scrapes it, by its node's name" answers 'opencl_device_present{instance="gpu-7"} == 1'
in_time "it probes the device" answers 'opencl_probe_runs_total > 0'
holds "the probe succeeds" quietly answers 'opencl_probe_success == 1'
holds "it saves its state" quietly answers 'opencl_exporter_state_ok == 1'
in_time "it writes its label's file" prints "^$label=true$" read_features
holds "a command in the pod reaches the daemon" quietly exporter pause --id upgrade --for 2h
equals "the kubelet has restarted nothing" "$(pods '[.status | .initContainerStatuses[], .containerStatuses[] | .restartCount] | add')" 0

# NVIDIA's operator changes the label, and waits until the pod has gone.
quietly kubectl label --overwrite node gpu-7 nvidia.com/gpu.deploy.client=paused-for-driver-upgrade
in_time "the pod leaves for the upgrade" has_left
in_time "its target goes with it" answers 'absent(up)'

# The new pod finds no driver. Only its predecessor's state can tell it that there was a device.
quietly helm upgrade opencl-exporter "$work"/*.tgz --reuse-values \
    --set-json 'volumes=[{"name": "no-driver", "emptyDir": {}}]' --set-json 'volumeMounts=[{"name": "no-driver", "mountPath": "/etc/OpenCL/vendors"}]'
quietly kubectl label --overwrite node gpu-7 nvidia.com/gpu.deploy.client=true
in_time "a new pod is ready, though its driver is gone" is_ready
in_time "it misses the device that the old pod saw" answers "opencl_device_present{instance=\"gpu-7\", pod!=\"$first\"} == 0"
holds "it keeps the old pod's pause" quietly answers "opencl_exporter_paused{pod!=\"$first\"} == 1"
in_time "it calls the node unhealthy in its label's file" prints "^$label=false$" read_features

quietly helm upgrade "${release[@]}" --reset-values --set 'vendor=amd,deviceGroups={44},amd.followOperator=true'
in_time "AMD's privileged pod starts too, and finds the device again" answers 'opencl_device_present == 1'
equals "it is not root, and has the devices' group" "$(kubectl exec daemonset/opencl-exporter -- sh -c 'id -u; id -G' | xargs)" "10146 10146 44"
quietly kubectl taint node gpu-7 amd-dcm=up:NoExecute
in_time "it leaves while the cards are partitioned" has_left
