#!/usr/bin/env bash
# Installs the packed chart into a real Kubernetes API server on loopback. There is no kubelet, so no pod runs,
# but for the containers that pod-start.sh runs with BINARY.
# shellcheck source=tests/packaging/common.sh
source "$(dirname "$0")/common.sh"
# shellcheck source=tests/packaging/chart-cluster.sh
source tests/packaging/chart-cluster.sh

binary=$1

# accepts RELEASE [HELM_FLAG]...: strictly, and the pod that the DaemonSet would make too.
accepts() {
    helm template "$1" "$chart" "${@:2}" | quietly kubectl create --dry-run=server --validate=strict -f -
    quietly helm install "$1" "$chart" "${@:2}"
    kubectl get daemonset "$1-opencl-exporter" -o json |
        jq '.spec.template | {apiVersion: "v1", kind: "Pod", metadata: (.metadata + {name: "pod"}), spec}' |
        kubectl create --dry-run=server -o json -f - >"$work/$1.json"
    equals "$1: the pod is accepted, and asks for no GPU" \
        "$(jq -c '[.spec.containers[].resources[] | keys[]] | unique' "$work/$1.json")" '["cpu","memory"]'
}

# pod RELEASE FILTER
pod() { jq -cr ".spec | $2" "$work/$1.json"; }
variable() { pod "$1" ".containers[0].env[] | select(.name == \"$2\").value"; }

quietly make chart PACKAGES="$work"
chart=$(echo "$work"/*.tgz)
quietly helm lint --strict "$chart"
start_api_server 127.0.0.1
define_kind PodMonitor monitoring.coreos.com v1 Namespaced
define_kind PrometheusRule monitoring.coreos.com v1 Namespaced
define_kind NodeFeatureRule nfd.k8s-sigs.io v1alpha1 Cluster
quietly kubectl create -f - <<<'{"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "nvidia"}, "handler": "nvidia"}'

accepts nvidia --set podMonitor.enabled=true,prometheusRule.enabled=true,dashboards.enabled=true \
    --set 'nodeSelector.nvidia\.com/gpu\.present=true' --set settings.probe.max-memory=1GiB --set 'settings.devices\.expect={gpu=8,cpu=1}'
accepts amd --set vendor=amd --set 'deviceGroups={44,109}'
accepts intel --set vendor=intel --set 'deviceGroups={109}' --set podSecurityContext.seLinuxOptions.type=spc_t
accepts none --set vendor=none,port=9999,webConfig.secretName=web --set-json 'settings={"--probe.max-memory": 536870912}'
# What `helm upgrade --reuse-values` makes of release 0.1.0's values.
accepts reused --set nfd=null,amd=null,nvidia.followOperator=null,nvidia.nri=null

equals "NVIDIA's runtime shows every GPU" "$(pod nvidia .runtimeClassName) $(variable nvidia NVIDIA_VISIBLE_DEVICES)" "nvidia all"
equals "settings become variables" \
    "$(variable nvidia OPENCL_EXPORTER_PROBE_MAX_MEMORY) $(variable nvidia OPENCL_EXPORTER_DEVICES_EXPECT)" "1GiB gpu=8,cpu=1"
equals "a large number keeps its digits" "$(variable none OPENCL_EXPORTER_PROBE_MAX_MEMORY)" 536870912
equals "only NVIDIA's pod sees the node's processes" "$(pod nvidia .hostPID) $(pod amd .hostPID)" "true null"
equals "a security context is added to the chart's" \
    "$(pod intel '.securityContext | [.seLinuxOptions.type, .supplementalGroups]')" '["spc_t",[109]]'
equals "only AMD and Intel are privileged" \
    "$(for release in nvidia amd intel none; do pod $release '.containers[0].securityContext.privileged'; done | xargs)" "null true true null"
equals "the inventory is on the node" "$(pod amd '.volumes[] | select(.name == "state").hostPath.path')" \
    /var/lib/opencl-exporter-pods/amd-opencl-exporter
equals "probes need no login" "$(pod none '.containers[0] | [.livenessProbe, .readinessProbe] | map(has("tcpSocket"))')" '[true,true]'
holds "a misspelt value is refused" prints nodeSelecter helm template "$chart" --set nodeSelecter.a=b
holds "a misspelt inner value is refused" prints enabld helm template "$chart" --set podMonitor.enabld=true
holds "a misspelt setting is refused" prints 'probe.intervall is no flag' helm template "$chart" --set settings.probe.intervall=1h
mapfile -t flags < <("$binary" --help | sed -nE 's/^ {6}--([a-z.-]+).*/\1/p' | sort)
equals "every flag is a setting" \
    "$(helm template "$chart" --set settings.none=1 2>&1 | sed -n 's/.*It has: //p' | tr -d , | xargs -n 1 | sort | xargs)" "${flags[*]}"
holds "AMD without its groups is refused" prints 'deviceGroups is empty' helm template "$chart" --set vendor=amd

equals "no node is tainted unless that is asked for" "$(kubectl get nodefeaturerule -o name)" ""
accepts acting --set nfd.enabled=true,nfd.taint.enabled=true,nfd.taint.effect=NoExecute,nvidia.followOperator=true,nvidia.nri=true \
    --set-json 'tolerations=[]' --set settings.devices.expect=gpu=1
holds "a taint without the label is refused" prints 'needs nfd.enabled' helm template "$chart" --set nfd.taint.enabled=true
rule=$(kubectl get nodefeaturerule default-acting-opencl-exporter -o json | jq '.spec.rules[0]')
jq '{apiVersion: "v1", kind: "Node", metadata: {name: "gpu-7"}, spec: {taints}}' <<<"$rule" | quietly kubectl create --validate=strict -f -
equals "a node takes the taint, and the pod tolerates it with any effect" \
    "$(pod acting '.tolerations[0] | [.key, .operator, .effect]')" "$(jq -c '[.taints[0].key, "Exists", null]' <<<"$rule")"
equals "only a pod that follows the GPU Operator needs its label" \
    "$(for release in acting nvidia; do pod $release '.nodeSelector["nvidia.com/gpu.deploy.client"]'; done | xargs)" "true null"
equals "under NRI an annotation takes the runtime class's place" \
    "$(jq -c '[.spec.runtimeClassName, .metadata.annotations["nvidia.cdi.k8s.io/container." + .spec.containers[0].name]]' "$work/acting.json")" \
    '[null,"management.nvidia.com/gpu=all"]'

node=$work/node
features=$node/etc/kubernetes/node-feature-discovery/features.d
start=(unshare --mount tests/packaging/pod-start.sh "$work/acting.json")
# Node Feature Discovery's worker is neither root nor the exporter's user.
read_features() { env -C "$features" setpriv --reuid 65534 --regid 65534 --clear-groups sh -c 'cat -- *'; }
serve "$work/wait.log" timeout 300 "${start[@]}" wait-for-driver "$node" "$binary"
eventually "the pod waits while the operator has not validated the driver" grep -q Waiting "$work/wait.log"
install -D -m 644 /dev/null "$node/run/nvidia/validations/toolkit-ready"
holds "and goes on once it has" wait "${servers[-1]}"
for time in first second; do
    holds "the $time pod on a node links its feature file" "${start[@]}" link-feature-file "$node" "$binary"
done
equals "only root may write features.d" "$(stat -c '%u %g %a' "$features")" "0 0 755"
serve "$work/exporter.log" "${start[@]}" exporter "$node" "$binary"
eventually "a card too few gives the label that the rule looks for" \
    prints "^$(jq -r '.matchFeatures[0].matchExpressions | to_entries[] | select(.value.op == "IsFalse").key' <<<"$rule")=false$" read_features

for dashboard in fleet device; do
    holds "the $dashboard dashboard arrives unchanged" cmp "dashboards/$dashboard.json" \
        <(kubectl get configmap "nvidia-opencl-exporter-$dashboard" -o json | jq -j '.data[]')
done
kubectl get podmonitor,prometheusrule -o json >"$work/operator.json"
# The server is the YAML reader for the source file too.
printf 'apiVersion: monitoring.coreos.com/v1\nkind: PrometheusRule\nmetadata: {name: source}\n' |
    cat - packaging/prometheus/opencl.rules.yml | kubectl create --dry-run=server -o json -f - | jq -eS .groups >"$work/source.json"
holds "the rules arrive whole and in order" cmp "$work/source.json" <(jq -S '.items[1].spec.groups' "$work/operator.json")

quietly npm install --prefix "$work" --ignore-scripts @kubernetes-models/prometheus-operator@6.0.0
holds "the operator's schemas accept both of its objects" env -C "$work" node --input-type=module -e '
    import * as kinds from "@kubernetes-models/prometheus-operator/monitoring.coreos.com/v1";
    import { readFileSync } from "node:fs";
    for (const item of JSON.parse(readFileSync("operator.json")).items) new kinds[item.kind](item).validate();'

# The operator turns relabelings into these, and discovery gives a pod such labels.
port=$(free_port)
jq --arg target "127.0.0.1:$port" '.items[0].spec.podMetricsEndpoints[0].relabelings | {scrape_configs: [{
    job_name: "pods",
    static_configs: [{targets: [$target], labels: {__meta_kubernetes_pod_node_name: "gpu-7"}}],
    relabel_configs: map({action, source_labels: .sourceLabels, target_label: .targetLabel})}]}' "$work/operator.json" >"$work/prometheus.yml"
serve "$work/prometheus.log" prometheus --config.file "$work/prometheus.yml" --storage.tsdb.path "$work/data" --web.listen-address "127.0.0.1:$port"
eventually "Prometheus knows a pod by its node" prints '"instance":"gpu-7"' curl -s "http://127.0.0.1:$port/api/v1/targets"

# shellcheck source=tests/packaging/chart-taints.sh
source tests/packaging/chart-taints.sh
