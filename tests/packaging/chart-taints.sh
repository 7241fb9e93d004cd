# shellcheck shell=bash disable=SC2154 # chart.sh sets `work` and `chart`.
# The last part of chart.sh: which tainted nodes Kubernetes' own controller gives a pod.

# add_node NAME [TAINT]...
add_node() {
    quietly kubectl create -f - <<<"{\"apiVersion\": \"v1\", \"kind\": \"Node\", \"metadata\": {\"name\": \"$1\", \"labels\": {\"kubernetes.io/os\": \"linux\"}}}"
    quietly kubectl taint node "$1" node.kubernetes.io/not-ready- "${@:2}"
}

# There is no scheduler, so a pod names its node only in its affinity.
# shellcheck disable=SC2016 # This is jq's variable.
pods_by_node='[.items[] | select(.metadata.ownerReferences[0].name == $owner)
    | {(.spec.affinity.nodeAffinity[].nodeSelectorTerms[0].matchFields[0].values[0]): .metadata.name}] | add'
pods_of() { kubectl get pods -o json | jq --arg owner "$1" "$pods_by_node"; }

# wants DAEMONSET COUNT: the annotation makes the controller look again, which a new taint does not always do.
wants() {
    [[ $(kubectl annotate --overwrite daemonset "$1" "asked=$SECONDS" -o 'jsonpath={.status.desiredNumberScheduled}') == "$2" ]]
}

# runs_on DAEMONSET NODE...: on those only, and the controller wants no more.
runs_on() {
    wants "$1" $(($# - 1)) && [[ $(pods_of "$1" | jq -r 'keys | join(" ")') == "${*:2}" ]]
}

unhealthy=feature.node.kubernetes.io/opencl-unhealthy=true
quietly kubectl delete daemonsets,nodes --all --cascade=background
start_daemonset_controller

add_node own dedicated=gpu:NoSchedule
add_node plain amd.com/gpu=present:NoSchedule
add_node sick amd-gpu-unhealthy=AMDGPUXgmi:NoSchedule $unhealthy:NoExecute
amd=("$chart" --set 'vendor=amd,deviceGroups={44}')
quietly helm install stays "${amd[@]}"
quietly helm install follows "${amd[@]}" --set amd.followOperator=true
quietly helm install named "${amd[@]}" --set amd.followOperator=true \
    --set-json 'tolerations=[{"key": "dedicated", "operator": "Exists"}, {"operator": "Exists", "effect": "NoSchedule"}]'
eventually "by default the pod tolerates every taint" runs_on stays-opencl-exporter own plain sick
eventually "one that follows AMD's operator watches an unhealthy node" runs_on follows-opencl-exporter plain sick
eventually "and a node whose taint the user has named" runs_on named-opencl-exporter own plain sick

# For an upgrade the operator taints the node, and then deletes each pod that mounts /dev/dri.
quietly kubectl taint node plain amd-gpu-driver-upgrade=true:NoSchedule
mapfile -t mounting < <(kubectl get pods -o json | jq -r '.items[]
    | select(any(.spec.containers[].volumeMounts[]; .mountPath | startswith("/dev/dri")))
    | select(.spec.affinity.nodeAffinity[].nodeSelectorTerms[0].matchFields[0].values == ["plain"]).metadata.name')
eventually "the controller has seen the taint" wants follows-opencl-exporter 1
quietly kubectl delete pod "${mounting[@]}"
eventually "a pod that tolerates everything returns in the middle of AMD's upgrade" runs_on stays-opencl-exporter own plain sick
eventually "one that follows the operator stays away" runs_on follows-opencl-exporter sick
eventually "also with tolerations of the user's" runs_on named-opencl-exporter own sick
quietly kubectl taint node plain amd-gpu-driver-upgrade-
eventually "it returns after the upgrade" runs_on follows-opencl-exporter plain sick
quietly kubectl taint node plain amd-dcm=up:NoExecute
eventually "it leaves while the cards are partitioned" runs_on follows-opencl-exporter sick

# A stand-in for the chart of NVIDIA's operator, which reads each pod's tolerations from the same value as that does.
quietly kubectl delete daemonsets,nodes --all --cascade=background
operator=$work/gpu-operator
mkdir -p "$operator"/{templates,charts/node-feature-discovery/templates}
# stand_in CHART_FOLDER VALUE...
stand_in() {
    printf 'apiVersion: v2\nname: %s\nversion: 1.0.0\n' "${1##*/}" >"$1/Chart.yaml"
    for value in "${@:2}"; do
        cat >"$1/templates/$value.yaml" <<END
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: $value}
spec:
  selector: {matchLabels: {app: $value}}
  template:
    metadata: {labels: {app: $value}}
    spec:
      containers: [{name: none, image: none}]
      tolerations: {{ toJson .Values.$value.tolerations }}
END
    done
}
stand_in "$operator" daemonsets operator
stand_in "$operator/charts/node-feature-discovery" master worker
add_node control node-role.kubernetes.io/control-plane:NoSchedule
add_node gpu nvidia.com/gpu=present:NoSchedule $unhealthy:NoSchedule
add_node sick $unhealthy:NoExecute
quietly helm install gpu-operator "$operator" --values packaging/kubernetes/gpu-operator-values.yaml
eventually "with the recipe, the worker of NVIDIA's Node Feature Discovery reaches an unhealthy node" runs_on worker control gpu sick
eventually "and so does the driver" runs_on daemonsets gpu sick
for pod in master operator; do
    eventually "the $pod can run when every other node is unhealthy" runs_on $pod control sick
done
