apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupDriver: cgroupfs
makeIPTablesUtilChains: false
# For `kubectl exec`. Only the check's own network reaches the node.
authentication:
  anonymous: {enabled: true}
  webhook: {enabled: false}
authorization: {mode: AlwaysAllow}
# An emulated processor is slow, and measuring folders would keep it busy.
runtimeRequestTimeout: 10m
localStorageCapacityIsolation: false
