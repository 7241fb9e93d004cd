# What NVIDIA's GPU Operator would bring, as far as the chart's pod meets it.
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: nvidia}
handler: nvidia
---
apiVersion: v1
kind: Pod
metadata:
  name: operator
  annotations: {kubectl.kubernetes.io/default-container: validator}
spec:
  nodeName: gpu-7
  automountServiceAccountToken: false
  containers:
    - name: validator
      image: localhost/sandbox:test
      imagePullPolicy: Never
      volumeMounts:
        - {name: run-nvidia, mountPath: /run/nvidia}
    - name: worker
      image: localhost/sandbox:test
      imagePullPolicy: Never
      securityContext: {runAsUser: 65534, runAsGroup: 65534}
      volumeMounts:
        - {name: features, mountPath: /etc/kubernetes/node-feature-discovery/features.d, readOnly: true}
  volumes:
    - {name: run-nvidia, hostPath: {path: /run/nvidia, type: DirectoryOrCreate}}
    - {name: features, hostPath: {path: /etc/kubernetes/node-feature-discovery/features.d, type: DirectoryOrCreate}}
