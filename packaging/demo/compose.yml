# Grafana with both dashboards, for a running `make demo`, at http://127.0.0.1:3000/
name: opencl-demo
services:
  grafana:
    image: grafana/grafana:11.6.1
    # The demo's Prometheus listens on the host's loopback only.
    network_mode: host
    environment:
      PROMETHEUS_URL: http://127.0.0.1:${DEMO_PORT:-9090}
      GF_SERVER_HTTP_ADDR: 127.0.0.1
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/fleet.json
    volumes:
      - ./datasource.yml:/etc/grafana/provisioning/datasources/opencl.yml:ro
      - ./dashboards.yml:/etc/grafana/provisioning/dashboards/opencl.yml:ro
      - ../../dashboards:/etc/grafana/dashboards:ro
