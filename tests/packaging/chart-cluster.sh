# shellcheck shell=bash disable=SC2154 # common.sh sets `work`.
# A real Kubernetes control plane, which ends with the check.

PATH=$PWD/target/tools/kubernetes/bin:$PATH
export KUBECONFIG=$work/kubeconfig KUBECACHEDIR=$work/cache HELM_CACHE_HOME=$work/cache

# start_api_server ADDRESS
start_api_server() {
    local etcd port token
    etcd=http://127.0.0.1:$(free_port) port=$(free_port) token=$(openssl rand -hex 16)
    serve "$work/etcd.log" etcd --data-dir "$work/etcd" --listen-client-urls "$etcd" --advertise-client-urls "$etcd" \
        --listen-peer-urls "http://127.0.0.1:$(free_port)"
    quietly openssl genrsa -out "$work/key" 2048
    echo "$token,admin,1,system:masters" >"$work/tokens"
    serve "$work/api.log" kube-apiserver --etcd-servers "$etcd" --bind-address "$1" --secure-port "$port" \
        --advertise-address "$1" --endpoint-reconciler-type none --cert-dir "$work/certificates" \
        --token-auth-file "$work/tokens" --service-account-issuer check --service-account-key-file "$work/key" \
        --service-account-signing-key-file "$work/key" --service-cluster-ip-range 10.0.0.0/24 --allow-privileged \
        --kubelet-preferred-address-types InternalIP
    quietly kubectl config set-cluster check --server "https://$1:$port" --certificate-authority "$work/certificates/apiserver.crt"
    quietly kubectl config set-credentials admin --token "$token"
    quietly kubectl config set-context check --cluster check --user admin
    quietly kubectl config use-context check
    eventually "the API server is ready" kubectl get --raw /readyz
    eventually "it has a namespace" kubectl create serviceaccount default
}

# The one controller that the chart needs. It decides which nodes get a pod.
start_daemonset_controller() {
    serve "$work/controller.log" kube-controller-manager --kubeconfig "$KUBECONFIG" --controllers daemonset-controller \
        --leader-elect=false --secure-port 0 --flex-volume-plugin-dir "$work/volume-plugins"
}

# define_kind KIND GROUP VERSION SCOPE: it takes any content. The operator's own schemas are applied further down.
define_kind() {
    local name=${1,,}s.$2
    quietly kubectl create -f - <<END
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: $name}
spec:
  group: $2
  scope: $4
  names: {kind: $1, plural: ${1,,}s}
  versions: [{name: $3, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
END
    eventually "it knows $1" kubectl get "$name"
}
