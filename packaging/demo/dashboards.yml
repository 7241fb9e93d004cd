apiVersion: 1
providers:
  - name: opencl
    type: file
    options:
      path: /etc/grafana/dashboards
