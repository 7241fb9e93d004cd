# Merge this into the `spec` of node-problem-detector's pod. It brings the plugin, the exporter's program and the exporter's state.
initContainers:
  - name: opencl-plugin
    image: REGISTRY/opencl-exporter:TAG
    command: [sh, -c, cp /usr/bin/opencl-exporter /usr/share/opencl-exporter/node-problem-detector/* /plugin]
    volumeMounts:
      - {name: opencl-plugin, mountPath: /plugin}
containers:
  - name: node-problem-detector
    volumeMounts:
      - {name: opencl-plugin, mountPath: /usr/share/opencl-exporter/node-problem-detector}
      - {name: opencl-state, mountPath: /var/lib/opencl-exporter, readOnly: true}
volumes:
  - {name: opencl-plugin, emptyDir: {}}
  # The last part of the path is the name of the exporter's DaemonSet.
  - {name: opencl-state, hostPath: {path: /var/lib/opencl-exporter-pods/opencl-exporter, type: DirectoryOrCreate}}
