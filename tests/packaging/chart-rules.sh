#!/usr/bin/env bash
# The chart's rules as its values tune them, evaluated by promtool.
# shellcheck source=tests/packaging/common.sh
source "$(dirname "$0")/common.sh"

PATH=$PWD/target/tools/kubernetes/bin:$PATH
quietly make chart PACKAGES="$work"
shipped=packaging/prometheus/opencl.rules.yml

# render [HELM_FLAG]...: prints a rule file.
render() {
    helm template "$work"/*.tgz --show-only templates/prometheusrule.yaml --set prometheusRule.enabled=true "$@" |
        sed '1,/^spec:/d'
}

cat >"$work/values.yml" <<'END'
prometheusRule:
  alertLabels: {team: gpu, cost_centre: 20000000}
  severities: {page: critical, ticket: warning}
  runbookBaseUrl: https://wiki.example/gpu/
  alerts:
    OpenCLDeviceMissing: {delay: 1h30m, labels: {team: hardware}}
    OpenCLDriverDown: {delay: 0s, labels: {severity: info}}
    OpenCLExporterDown: {delay: 2m}
    OpenCLHardwareErrors: {delay: 1m, labels: {severity: critical}}
    OpenCLNoRecentProbe: {enabled: false}
END
render --values "$work/values.yml" >"$work/tuned.yml"
quietly promtool check rules "$work/tuned.yml"

cat >"$work/test.yml" <<'END'
rule_files: [tuned.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'opencl_problem_duration_seconds{instance="young",problem="device_missing"}', values: 5399x9}
      - {series: 'opencl_problem_duration_seconds{instance="old",problem="device_missing"}', values: 5400x9}
      - {series: 'opencl_problem_duration_seconds{instance="young",problem="driver_down"}', values: 1x9}
      - {series: 'opencl_problem_duration_seconds{instance="ended",problem="driver_down"}', values: 0x9}
      - {series: 'opencl_problem_duration_seconds{instance="old",problem="no_recent_probe"}', values: 99999x9}
      - {series: 'opencl_problem_duration_seconds{instance="old",problem="slow"}', values: 3600x9}
      - {series: 'opencl_problem_duration_seconds{instance="young",problem="slow"}', values: 3599x9}
      - {series: 'opencl_problem_duration_seconds{instance="young",problem="hardware_errors"}', values: 60x9}
      - {series: 'opencl_problem_duration_seconds{instance="old",problem="capability_lost"}', values: 1800x9}
      - {series: 'up{instance="down",job="opencl"}', values: 0x9}
    promql_expr_test:
      - expr: group by (alertname, instance, severity, team) (ALERTS{alertstate="firing", cost_centre="20000000"})
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="OpenCLDeviceMissing",instance="old",severity="critical",team="hardware"}', value: 1}
          - {labels: '{alertname="OpenCLDriverDown",instance="young",severity="info",team="gpu"}', value: 1}
          - {labels: '{alertname="OpenCLBandwidthDropped",instance="old",severity="warning",team="gpu"}', value: 1}
          - {labels: '{alertname="OpenCLHardwareErrors",instance="young",severity="critical",team="gpu"}', value: 1}
          - {labels: '{alertname="OpenCLCapabilityLost",instance="old",severity="warning",team="gpu"}', value: 1}
          - {labels: '{alertname="OpenCLExporterDown",instance="down",severity="critical",team="gpu"}', value: 1}
END
holds "tuned alerts fire when and as they are told to" promtool test rules "$work/test.yml"

# The Prometheus Operator names a job after its PodMonitor. No pod has ever answered here, so only that name tells whose it is.
for release in opencl-exporter gpu opencl-exporter-amd my-opencl-exporter-2 "$(printf 'a%.0s' {1..48})" "$(printf 'a%.0s' {1..53})"; do
    job=monitoring/$(helm template "$release" "$work"/*.tgz --show-only templates/podmonitor.yaml --set podMonitor.enabled=true |
        sed -n 's/^  name: //p')
    cat >"$work/test.yml" <<END
rule_files: [$PWD/$shipped]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="$job",instance="n1"}', values: 0x10}
      - {series: 'up{job="monitoring/opencl-examples",instance="n1"}', values: 0x10}
    promql_expr_test:
      - expr: group by (job) (ALERTS{alertname="OpenCLExporterDown", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{job="$job"}', value: 1}]
END
    holds "a pod of the release $release pages if it never answers" quietly promtool test rules "$work/test.yml"
done

mapfile -t alerts < <(sed -n 's/^ *- alert: //p' $shipped)
equals "each alert that is left links to the given runbook" \
    "$(grep -c 'runbook_url: https://wiki.example/gpu/alerts.md#opencl' "$work/tuned.yml")" $((${#alerts[@]} - 1))

# This fails for a new alert whose delay is written in a way that the chart does not know.
render --set "$(printf 'prometheusRule.alerts.%s.delay=77s,' "${alerts[@]}")" >"$work/delayed.yml"
quietly promtool check rules "$work/delayed.yml"
equals "every alert's delay can be changed" "$(grep -cE '(^| )77$|for: 77s$' "$work/delayed.yml")" ${#alerts[@]}

holds "a misspelt alert is refused" prints 'OpenCLMissing is no alert' render --set prometheusRule.alerts.OpenCLMissing.enabled=false
holds "a delay with no unit is refused" prints 'OpenCLFlapping.delay' render --set-string prometheusRule.alerts.OpenCLFlapping.delay=30
holds "a label that Prometheus would refuse is refused" prints 'cost-centre' render --set prometheusRule.alertLabels.cost-centre=1
