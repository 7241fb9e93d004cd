# promtool test rules opencl.rules.test.yml
#
# When each alert fires, and with which labels. Every check lists all that is firing, so an extra alert fails it.
# A value such as 1+60x20 is a problem that ages by a minute, 20 times; _x5 is five minutes without a sample.
rule_files: [opencl.rules.yml]
evaluation_interval: 1m
group_eval_order: [opencl, opencl-hardware, opencl-exporters, opencl-fleet]

tests:
  - name: these fire at once, and resolve when their problem ends
    interval: 1m
    input_series:
      - series: 'opencl_problem_duration_seconds{job="gpus", instance="n1", problem="wrong_result", device_id="a", model="T4"}'
        values: 0 1+60x1 0x5
      - series: 'opencl_problem_duration_seconds{job="gpus", instance="n1", problem="flapping", device_id="a", model="T4"}'
        values: 0 1+60x1 0x5
    promql_expr_test:
      - eval_time: 0m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []
      - eval_time: 1m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {value: 1, labels: '{alertname="OpenCLWrongResult", severity="page", job="gpus", instance="n1", device_id="a", model="T4"}'}
          - {value: 1, labels: '{alertname="OpenCLFlapping", severity="page", job="gpus", instance="n1", device_id="a", model="T4"}'}
      - eval_time: 3m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []

  - name: these fire after 5 minutes, and resolve when their problem ends
    interval: 1m
    input_series:
      - series: 'opencl_problem_duration_seconds{job="gpus", instance="n1", problem="device_missing", device_id="a", model="T4"}'
        values: 0 1+60x6 0x5
      - series: 'opencl_problem_duration_seconds{job="gpus", instance="n1", problem="device_unavailable", device_id="a", model="T4"}'
        values: 0 1+60x6 0x5
      - series: 'opencl_problem_duration_seconds{job="gpus", instance="n1", problem="worker_stuck", driver="nv"}'
        values: 0 1+60x6 0x5
    promql_expr_test:
      - eval_time: 5m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []
      - eval_time: 6m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {value: 1, labels: '{alertname="OpenCLDeviceMissing", severity="page", job="gpus", instance="n1", device_id="a", model="T4"}'}
          - {value: 1, labels: '{alertname="OpenCLDeviceUnavailable", severity="page", job="gpus", instance="n1", device_id="a", model="T4"}'}
          - {value: 1, labels: '{alertname="OpenCLWorkerStuck", severity="page", job="gpus", instance="n1", driver="nv"}'}
      - eval_time: 8m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []

  - name: these fire after 10 minutes, and resolve when their problem ends
    interval: 1m
    input_series:
      - series: 'opencl_problem_duration_seconds{job="gpus", instance="n1", problem="probe_failing", device_id="a", model="T4"}'
        values: 0 1+60x11 0x5
      - series: 'opencl_problem_duration_seconds{job="gpus", instance="n1", problem="driver_down", driver="nv"}'
        values: 0 1+60x11 0x5
      - series: 'opencl_problem_duration_seconds{job="gpus", instance="n1", problem="driver_probes_failing", driver="nv"}'
        values: 0 1+60x11 0x5
      - series: 'opencl_problem_duration_seconds{job="gpus", instance="n1", problem="too_few_devices", match="gpu"}'
        values: 0 1+60x11 0x5
      - series: 'opencl_problem_duration_seconds{job="gpus", instance="n1", problem="no_opencl"}'
        values: 0 1+60x11 0x5
    promql_expr_test:
      - eval_time: 10m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []
      - eval_time: 11m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {value: 1, labels: '{alertname="OpenCLProbeFailing", severity="page", job="gpus", instance="n1", device_id="a", model="T4"}'}
          - {value: 1, labels: '{alertname="OpenCLDriverDown", severity="page", job="gpus", instance="n1", driver="nv"}'}
          - {value: 1, labels: '{alertname="OpenCLDriverProbesFailing", severity="page", job="gpus", instance="n1", driver="nv"}'}
          - {value: 1, labels: '{alertname="OpenCLFewerDevicesThanExpected", severity="page", job="gpus", instance="n1", match="gpu"}'}
          - {value: 1, labels: '{alertname="OpenCLNotWorking", severity="page", job="gpus", instance="n1"}'}
      - eval_time: 13m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []

  - name: these fire after 15 minutes, and resolve when their problem ends
    interval: 1m
    input_series:
      - series: 'opencl_problem_duration_seconds{job="gpus", instance="n1", problem="state_not_saved"}'
        values: 0 1+60x16 0x5
    promql_expr_test:
      - eval_time: 15m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []
      - eval_time: 16m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {value: 1, labels: '{alertname="OpenCLInventoryNotSaved", severity="ticket", job="gpus", instance="n1"}'}
      - eval_time: 18m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []

  - name: these fire after 30 minutes, and resolve when their problem ends
    interval: 1m
    input_series:
      - series: 'opencl_problem_duration_seconds{job="gpus", instance="n1", problem="driver_unusable", driver="nv"}'
        values: 0 1+60x31 0x5
      - series: 'opencl_problem_duration_seconds{job="gpus", instance="n1", problem="link_narrowed", device_id="a", model="T4"}'
        values: 0 1+60x31 0x5
      - series: 'opencl_problem_duration_seconds{job="gpus", instance="n1", problem="device_unlisted", pci_address="0000:1b:00.0"}'
        values: 0 1+60x31 0x5
      - series: 'opencl_problem_duration_seconds{job="gpus", instance="n1", problem="memory_shrunk", device_id="a", model="T4"}'
        values: 0 1+60x31 0x5
      - series: 'opencl_problem_duration_seconds{job="gpus", instance="n1", problem="hardware_errors", device_id="a", model="T4"}'
        values: 0 1+60x31 0x5
      - series: 'opencl_problem_duration_seconds{job="gpus", instance="n1", problem="capability_lost", device_id="a", model="T4"}'
        values: 0 1+60x31 0x5
      - series: 'opencl_problem_duration_seconds{job="gpus", instance="n2", problem="no_device"}'
        values: 0 1+60x31 0x5
    promql_expr_test:
      - eval_time: 30m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []
      - eval_time: 31m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {value: 1, labels: '{alertname="OpenCLDriverUnusable", severity="ticket", job="gpus", instance="n1", driver="nv"}'}
          - {value: 1, labels: '{alertname="OpenCLLinkNarrowed", severity="ticket", job="gpus", instance="n1", device_id="a", model="T4"}'}
          - {value: 1, labels: '{alertname="OpenCLDeviceUnlisted", severity="ticket", job="gpus", instance="n1", pci_address="0000:1b:00.0"}'}
          - {value: 1, labels: '{alertname="OpenCLMemoryShrunk", severity="ticket", job="gpus", instance="n1", device_id="a", model="T4"}'}
          - {value: 1, labels: '{alertname="OpenCLHardwareErrors", severity="ticket", job="gpus", instance="n1", device_id="a", model="T4"}'}
          - {value: 1, labels: '{alertname="OpenCLCapabilityLost", severity="ticket", job="gpus", instance="n1", device_id="a", model="T4"}'}
          - {value: 1, labels: '{alertname="OpenCLNoDevice", severity="ticket", job="gpus", instance="n2"}'}
      - eval_time: 33m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []

  - name: these fire after 60 minutes, and resolve when their problem ends
    interval: 1m
    input_series:
      - series: 'opencl_problem_duration_seconds{job="gpus", instance="n1", problem="slow", device_id="a", model="T4"}'
        values: 0 1+60x61 0x5
      - series: 'opencl_problem_duration_seconds{job="gpus", instance="n1", problem="no_recent_probe", device_id="a", model="T4"}'
        values: 0 1+60x61 0x5
    promql_expr_test:
      - eval_time: 60m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []
      - eval_time: 61m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {value: 1, labels: '{alertname="OpenCLBandwidthDropped", severity="ticket", job="gpus", instance="n1", device_id="a", model="T4"}'}
          - {value: 1, labels: '{alertname="OpenCLNoRecentProbe", severity="ticket", job="gpus", instance="n1", device_id="a", model="T4"}'}
      - eval_time: 63m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []

  - name: the other problems have no alert
    interval: 1m
    input_series:
      - series: 'opencl_problem_duration_seconds{job="gpus", instance="n1", problem="probe_failed", device_id="a", model="T4"}'
        values: 1+60x90
      - series: 'opencl_problem_duration_seconds{job="gpus", instance="n1", problem="passed_through", device_id="a", model="T4"}'
        values: 1+60x90
    promql_expr_test:
      - eval_time: 90m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []

  - name: a card that is away for three minutes pages nobody
    interval: 1m
    input_series:
      - series: 'opencl_problem_duration_seconds{job="gpus", instance="n1", problem="device_missing", device_id="a", model="T4"}'
        values: 1+60x3 0x20
    promql_expr_test:
      - eval_time: 3m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []
      - eval_time: 6m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []

  - name: a page outlasts a restart
    interval: 1m
    input_series:
      - series: 'opencl_problem_duration_seconds{job="gpus", instance="n1", problem="device_missing", device_id="a", model="T4"}'
        values: 1+60x9 stale _x4 901+60x10
    promql_expr_test:
      - eval_time: 9m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {value: 1, labels: '{alertname="OpenCLDeviceMissing", severity="page", job="gpus", instance="n1", device_id="a", model="T4"}'}
      - eval_time: 12m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {value: 1, labels: '{alertname="OpenCLDeviceMissing", severity="page", job="gpus", instance="n1", device_id="a", model="T4"}'}
      - eval_time: 20m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {value: 1, labels: '{alertname="OpenCLDeviceMissing", severity="page", job="gpus", instance="n1", device_id="a", model="T4"}'}

  - name: a restart does not delay a page
    interval: 1m
    input_series:
      - series: 'opencl_problem_duration_seconds{job="gpus", instance="n1", problem="device_missing", device_id="a", model="T4"}'
        values: 1+60x2 stale 241+60x10
    promql_expr_test:
      - eval_time: 4m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []
      - eval_time: 5m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {value: 1, labels: '{alertname="OpenCLDeviceMissing", severity="page", job="gpus", instance="n1", device_id="a", model="T4"}'}

  - name: a reboot pages nobody, even when the card goes first
    interval: 1m
    input_series:
      - series: 'up{job="gpus", instance="n1"}'
        values: 1x1 0x7 1x20
      - series: 'opencl_up{job="gpus", instance="n1"}'
        values: 1x1 stale _x7 1x20
      - series: 'opencl_problem_duration_seconds{job="gpus", instance="n1", problem="device_missing", device_id="a", model="T4"}'
        values: 1 61 stale _x7 61 0x20
    promql_expr_test:
      - eval_time: 9m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []
      - eval_time: 10m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []
      - eval_time: 20m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []

  - name: a new pod that overlaps the old neither resets nor doubles a page, which keeps the target's other labels
    interval: 1m
    input_series:
      - series: 'opencl_problem_duration_seconds{job="gpus", instance="n1", team="x", pod="old", problem="device_missing", device_id="a", model="T4"}'
        values: 1+60x10
      - series: 'opencl_problem_duration_seconds{job="gpus", instance="n1", team="x", pod="new", problem="device_missing", device_id="a", model="T4"}'
        values: _x9 541+60x30
    promql_expr_test:
      - eval_time: 8m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {value: 1, labels: '{alertname="OpenCLDeviceMissing", severity="page", job="gpus", instance="n1", team="x", device_id="a", model="T4"}'}
      - eval_time: 10m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {value: 1, labels: '{alertname="OpenCLDeviceMissing", severity="page", job="gpus", instance="n1", team="x", device_id="a", model="T4"}'}
      - eval_time: 30m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {value: 1, labels: '{alertname="OpenCLDeviceMissing", severity="page", job="gpus", instance="n1", team="x", device_id="a", model="T4"}'}

  - name: a page outlasts minutes without a pod
    interval: 1m
    input_series:
      - series: 'opencl_problem_duration_seconds{job="gpus", instance="n1", team="x", pod="old", problem="device_missing", device_id="a", model="T4"}'
        values: 1+60x10 stale
      - series: 'opencl_problem_duration_seconds{job="gpus", instance="n1", team="x", pod="new", problem="device_missing", device_id="a", model="T4"}'
        values: _x20 1201+60x10
    promql_expr_test:
      - eval_time: 19m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {value: 1, labels: '{alertname="OpenCLDeviceMissing", severity="page", job="gpus", instance="n1", team="x", device_id="a", model="T4"}'}
      - eval_time: 21m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {value: 1, labels: '{alertname="OpenCLDeviceMissing", severity="page", job="gpus", instance="n1", team="x", device_id="a", model="T4"}'}

  - name: when an exporter stays silent, its own page takes over from its card's
    interval: 1m
    input_series:
      - series: 'up{job="gpus", instance="n1"}'
        values: 1x9 0x30
      - series: 'opencl_up{job="gpus", instance="n1"}'
        values: 1x9 stale
      - series: 'opencl_problem_duration_seconds{job="gpus", instance="n1", problem="device_missing", device_id="a", model="T4"}'
        values: 1+60x9 stale
    promql_expr_test:
      - eval_time: 19m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {value: 1, labels: '{alertname="OpenCLDeviceMissing", severity="page", job="gpus", instance="n1", device_id="a", model="T4"}'}
      - eval_time: 20m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {value: 1, labels: '{alertname="OpenCLDeviceMissing", severity="page", job="gpus", instance="n1", device_id="a", model="T4"}'}
          - {value: 1, labels: '{alertname="OpenCLExporterDown", severity="page", job="gpus", instance="n1"}'}
      - eval_time: 26m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {value: 1, labels: '{alertname="OpenCLExporterDown", severity="page", job="gpus", instance="n1"}'}

  - name: hosts of one name in two clusters stay apart
    interval: 1m
    input_series:
      - series: 'opencl_problem_duration_seconds{job="gpus", instance="n1", cluster="east", problem="device_missing", device_id="a", model="T4"}'
        values: 1+60x30
      - series: 'opencl_problem_duration_seconds{job="gpus", instance="n1", cluster="west", problem="device_missing", device_id="a", model="T4"}'
        values: 1+60x9 0x20
      - series: 'up{job="gpus", instance="n1", cluster="east"}'
        values: 1x30
      - series: 'up{job="gpus", instance="n1", cluster="west"}'
        values: 1x14 0x20
      - series: 'opencl_up{job="gpus", instance="n1", cluster="east"}'
        values: 1x30
      - series: 'opencl_up{job="gpus", instance="n1", cluster="west"}'
        values: 1x14 stale
    promql_expr_test:
      - eval_time: 6m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {value: 1, labels: '{alertname="OpenCLDeviceMissing", severity="page", job="gpus", instance="n1", cluster="east", device_id="a", model="T4"}'}
          - {value: 1, labels: '{alertname="OpenCLDeviceMissing", severity="page", job="gpus", instance="n1", cluster="west", device_id="a", model="T4"}'}
      - eval_time: 30m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {value: 1, labels: '{alertname="OpenCLDeviceMissing", severity="page", job="gpus", instance="n1", cluster="east", device_id="a", model="T4"}'}
          - {value: 1, labels: '{alertname="OpenCLExporterDown", severity="page", job="gpus", instance="n1", cluster="west"}'}

  - name: an exporter that is down pages for hours on end, whatever its job is called and whatever else that scrapes
    interval: 1m
    input_series:
      - series: 'up{job="gpus", instance="n1"}'
        values: 1x9 0x180
      - series: 'opencl_up{job="gpus", instance="n1"}'
        values: 1x9 stale
      - series: 'up{job="gpus", instance="n3"}'
        values: 1x190
      - series: 'up{job="node", instance="n1"}'
        values: 0x190
    promql_expr_test:
      - eval_time: 19m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []
      - eval_time: 20m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {value: 1, labels: '{alertname="OpenCLExporterDown", severity="page", job="gpus", instance="n1"}'}
      - eval_time: 3h
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {value: 1, labels: '{alertname="OpenCLExporterDown", severity="page", job="gpus", instance="n1"}'}

  - name: an exporter that returns ends its page
    interval: 1m
    input_series:
      - series: 'up{job="gpus", instance="n1"}'
        values: 1 0x19 1x10
      - series: 'opencl_up{job="gpus", instance="n1"}'
        values: 1 stale _x19 1x10
    promql_expr_test:
      - eval_time: 20m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {value: 1, labels: '{alertname="OpenCLExporterDown", severity="page", job="gpus", instance="n1"}'}
      - eval_time: 21m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []

  - name: a target that has never answered pages in a job of exporters, or by its job's name
    interval: 1m
    input_series:
      - series: 'up{job="gpus", instance="n1"}'
        values: 1x20
      - series: 'opencl_up{job="gpus", instance="n1"}'
        values: 1x20
      - series: 'up{job="gpus", instance="n2"}'
        values: 0x20
      - series: 'up{job="opencl", instance="n9"}'
        values: 0x20
    promql_expr_test:
      - eval_time: 10m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {value: 1, labels: '{alertname="OpenCLExporterDown", severity="page", job="gpus", instance="n2"}'}
          - {value: 1, labels: '{alertname="OpenCLExporterDown", severity="page", job="opencl", instance="n9"}'}

  - name: another program in the exporters' job pages nobody
    interval: 1m
    input_series:
      - series: 'up{job="gpus", instance="n1"}'
        values: 1x40
      - series: 'opencl_up{job="gpus", instance="n1"}'
        values: 1x40
      - series: 'up{job="gpus", instance="n2"}'
        values: 1x9 0x30
    promql_expr_test:
      - eval_time: 40m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []

  - name: a textfile collector's host is left to its own alerts
    interval: 1m
    input_series:
      - series: 'up{job="gpus", instance="n1"}'
        values: 1x9 0x30
      - series: 'opencl_up{job="gpus", instance="n1"}'
        values: 1x9 stale
      - series: 'node_exporter_build_info{job="gpus", instance="n1"}'
        values: 1x9 stale
    promql_expr_test:
      - eval_time: 40m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []

  - name: a host that sleeps pages nobody
    interval: 1m
    input_series:
      - series: 'up{job="gpus", instance="n1", sleeps="true"}'
        values: 1x9 0x30
      - series: 'opencl_up{job="gpus", instance="n1", sleeps="true"}'
        values: 1x9 stale
    promql_expr_test:
      - eval_time: 40m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []

  - name: a pod that stays away is a ticket after an hour, through a restart of kube-state-metrics, until a new one comes
    interval: 1m
    input_series:
      - series: 'up{job="mon/opencl-exporter", instance="n1", pod="a", team="gpu"}'
        values: 1x9 stale
      - series: 'opencl_up{job="mon/opencl-exporter", instance="n1", pod="a", team="gpu"}'
        values: 1x9 stale
      - series: 'up{job="mon/opencl-exporter", instance="n1", pod="b", team="gpu"}'
        values: _x90 1x9
      - series: 'opencl_up{job="mon/opencl-exporter", instance="n1", pod="b", team="gpu"}'
        values: _x90 1x9
      - series: 'kube_node_info{instance="ksm", node="n1"}'
        values: 1x39 stale _x2 1x60
      - series: 'kube_daemonset_status_desired_number_scheduled{instance="ksm", namespace="mon", daemonset="opencl-exporter"}'
        values: 1x39 stale _x2 1x60
    promql_expr_test:
      - eval_time: 69m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []
      - eval_time: 70m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {value: 1, labels: '{alertname="OpenCLPodMissing", severity="ticket", job="mon/opencl-exporter", instance="n1", team="gpu"}'}
      - eval_time: 89m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {value: 1, labels: '{alertname="OpenCLPodMissing", severity="ticket", job="mon/opencl-exporter", instance="n1", team="gpu"}'}
      - eval_time: 90m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []

  - name: two replicas of kube-state-metrics make one ticket
    interval: 1m
    input_series:
      - series: 'up{job="mon/opencl-exporter", instance="n1", pod="a"}'
        values: 1x9 stale
      - series: 'opencl_up{job="mon/opencl-exporter", instance="n1", pod="a"}'
        values: 1x9 stale
      - series: 'kube_node_info{instance="ksm", node="n1"}'
        values: 1x70
      - series: 'kube_node_info{instance="ksm-2", node="n1"}'
        values: 1x70
      - series: 'kube_daemonset_status_desired_number_scheduled{instance="ksm", namespace="mon", daemonset="opencl-exporter"}'
        values: 1x70
      - series: 'kube_daemonset_status_desired_number_scheduled{instance="ksm-2", namespace="mon", daemonset="opencl-exporter"}'
        values: 1x70
    promql_expr_test:
      - eval_time: 70m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {value: 1, labels: '{alertname="OpenCLPodMissing", severity="ticket", job="mon/opencl-exporter", instance="n1"}'}

  - name: a node that was removed is none, nor one that never had a pod, nor one that sleeps
    interval: 1m
    input_series:
      - series: 'up{job="mon/opencl-exporter", instance="removed", pod="a"}'
        values: 1x9 stale
      - series: 'opencl_up{job="mon/opencl-exporter", instance="removed", pod="a"}'
        values: 1x9 stale
      - series: 'kube_node_info{instance="ksm", node="removed"}'
        values: 1x29 stale
      - series: 'kube_node_info{instance="ksm", node="cpu-only"}'
        values: 1x80
      - series: 'up{job="mon/opencl-exporter", instance="asleep", pod="a", sleeps="true"}'
        values: 1x9 stale
      - series: 'opencl_up{job="mon/opencl-exporter", instance="asleep", pod="a", sleeps="true"}'
        values: 1x9 stale
      - series: 'kube_node_info{instance="ksm", node="asleep"}'
        values: 1x80
      - series: 'kube_daemonset_status_desired_number_scheduled{instance="ksm", namespace="mon", daemonset="opencl-exporter"}'
        values: 1x80
    promql_expr_test:
      - eval_time: 80m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []

  - name: nor is a removed node whose name another cluster has too
    interval: 1m
    input_series:
      - series: 'up{job="mon/opencl-exporter", instance="n1", pod="a", cluster="east"}'
        values: 1x9 stale
      - series: 'opencl_up{job="mon/opencl-exporter", instance="n1", pod="a", cluster="east"}'
        values: 1x9 stale
      - series: 'kube_node_info{instance="ksm", node="n1", cluster="east"}'
        values: 1x9 stale
      - series: 'kube_daemonset_status_desired_number_scheduled{instance="ksm", namespace="mon", daemonset="opencl-exporter", cluster="east"}'
        values: 1x80
      - series: 'up{job="mon/opencl-exporter", instance="n1", pod="a", cluster="west"}'
        values: 1x9 stale
      - series: 'opencl_up{job="mon/opencl-exporter", instance="n1", pod="a", cluster="west"}'
        values: 1x9 stale
      - series: 'kube_node_info{instance="ksm", node="n1", cluster="west"}'
        values: 1x80
      - series: 'kube_daemonset_status_desired_number_scheduled{instance="ksm", namespace="mon", daemonset="opencl-exporter", cluster="west"}'
        values: 1x80
    promql_expr_test:
      - eval_time: 80m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {value: 1, labels: '{alertname="OpenCLPodMissing", severity="ticket", job="mon/opencl-exporter", instance="n1", cluster="west"}'}

  - name: nor a release that was uninstalled beside another, nor a target that has new labels
    interval: 1m
    input_series:
      - series: 'up{job="mon/amd-opencl-exporter", instance="n1", pod="a"}'
        values: 1x9 stale
      - series: 'opencl_up{job="mon/amd-opencl-exporter", instance="n1", pod="a"}'
        values: 1x9 stale
      - series: 'kube_node_info{instance="ksm", node="n1"}'
        values: 1x400
      - series: 'kube_daemonset_status_desired_number_scheduled{instance="ksm", namespace="mon", daemonset="amd-opencl-exporter"}'
        values: 1x9 stale
      - series: 'up{job="mon/opencl-exporter", instance="n2", pod="a"}'
        values: 1x9 stale
      - series: 'opencl_up{job="mon/opencl-exporter", instance="n2", pod="a"}'
        values: 1x9 stale
      - series: 'up{job="gpus", instance="n2", pod="a", team="gpu"}'
        values: _x10 1x390
      - series: 'opencl_up{job="gpus", instance="n2", pod="a", team="gpu"}'
        values: _x10 1x390
      - series: 'kube_node_info{instance="ksm", node="n2"}'
        values: 1x400
      - series: 'kube_daemonset_status_desired_number_scheduled{instance="ksm", namespace="mon", daemonset="opencl-exporter"}'
        values: 1x400
    promql_expr_test:
      - eval_time: 80m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []
      - eval_time: 400m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []

  - name: nor the last release, whatever its job is called
    interval: 1m
    input_series:
      - series: 'up{job="pods", instance="n1", pod="a"}'
        values: 1x9 stale
      - series: 'opencl_up{job="pods", instance="n1", pod="a"}'
        values: 1x9 stale
      - series: 'kube_node_info{instance="ksm", node="n1"}'
        values: 1x80
      - series: 'kube_daemonset_status_desired_number_scheduled{instance="ksm", namespace="mon", daemonset="opencl-exporter"}'
        values: 1x9 stale
    promql_expr_test:
      - eval_time: 80m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []

  - name: a pod that comes back and does not answer is a page, and no ticket beside it
    interval: 1m
    input_series:
      - series: 'up{job="mon/opencl-exporter", instance="n1", pod="a"}'
        values: 1x9 stale
      - series: 'opencl_up{job="mon/opencl-exporter", instance="n1", pod="a"}'
        values: 1x9 stale
      - series: 'up{job="mon/opencl-exporter", instance="n1", pod="b"}'
        values: _x20 0x70
      - series: 'kube_node_info{instance="ksm", node="n1"}'
        values: 1x90
      - series: 'kube_daemonset_status_desired_number_scheduled{instance="ksm", namespace="mon", daemonset="opencl-exporter"}'
        values: 1x90
    promql_expr_test:
      - eval_time: 90m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {value: 1, labels: '{alertname="OpenCLExporterDown", severity="page", job="mon/opencl-exporter", instance="n1"}'}

  - name: a missing pod is forgotten after a day, unless its node is still closed for the upgrade
    interval: 4m
    input_series:
      - series: 'up{job="mon/opencl-exporter", instance="open", pod="a"}'
        values: 1 1 stale
      - series: 'opencl_up{job="mon/opencl-exporter", instance="open", pod="a"}'
        values: 1 1 stale
      - series: 'kube_node_info{instance="ksm", node="open"}'
        values: 1x450
      - series: 'up{job="mon/opencl-exporter", instance="cordoned", pod="a"}'
        values: 1 1 stale
      - series: 'opencl_up{job="mon/opencl-exporter", instance="cordoned", pod="a"}'
        values: 1 1 stale
      - series: 'kube_node_info{instance="ksm", node="cordoned"}'
        values: 1x450
      - series: 'up{job="mon/opencl-exporter", instance="amd", pod="a"}'
        values: 1 1 stale
      - series: 'opencl_up{job="mon/opencl-exporter", instance="amd", pod="a"}'
        values: 1 1 stale
      - series: 'kube_node_info{instance="ksm", node="amd"}'
        values: 1x450
      - series: 'kube_daemonset_status_desired_number_scheduled{instance="ksm", namespace="mon", daemonset="opencl-exporter"}'
        values: 1x450
      - series: 'kube_node_spec_taint{instance="ksm", node="open", key="nvidia.com/gpu"}'
        values: 1x450
      - series: 'kube_node_spec_taint{instance="ksm", node="cordoned", key="node.kubernetes.io/unschedulable"}'
        values: 1x450
      - series: 'kube_node_spec_taint{instance="ksm", node="amd", key="amd-gpu-driver-upgrade"}'
        values: 1x450
    promql_expr_test:
      - eval_time: 24h
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {value: 1, labels: '{alertname="OpenCLPodMissing", severity="ticket", job="mon/opencl-exporter", instance="open"}'}
          - {value: 1, labels: '{alertname="OpenCLPodMissing", severity="ticket", job="mon/opencl-exporter", instance="cordoned"}'}
          - {value: 1, labels: '{alertname="OpenCLPodMissing", severity="ticket", job="mon/opencl-exporter", instance="amd"}'}
      - eval_time: 30h
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {value: 1, labels: '{alertname="OpenCLPodMissing", severity="ticket", job="mon/opencl-exporter", instance="cordoned"}'}
          - {value: 1, labels: '{alertname="OpenCLPodMissing", severity="ticket", job="mon/opencl-exporter", instance="amd"}'}

  - name: readings that stand still are a ticket
    interval: 1m
    input_series:
      - series: 'opencl_driver_enumeration_timestamp_seconds{job="gpus", instance="n1", driver="nv"}'
        values: 0+60x9 540x20 1800+60x9
      - series: 'opencl_exporter_enumerate_interval_seconds{job="gpus", instance="n1"}'
        values: 15x40
    promql_expr_test:
      - eval_time: 23m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []
      - eval_time: 24m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {value: 1, labels: '{alertname="OpenCLReadingsStale", severity="ticket", job="gpus", instance="n1", driver="nv"}'}
      - eval_time: 31m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []

  - name: a timer of ten minutes has an hour
    interval: 1m
    input_series:
      - series: 'opencl_driver_enumeration_timestamp_seconds{job="gpus", instance="n1", driver="nv"}'
        values: 0x70
      - series: 'opencl_exporter_enumerate_interval_seconds{job="gpus", instance="n1"}'
        values: 600x70
    promql_expr_test:
      - eval_time: 64m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []
      - eval_time: 65m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {value: 1, labels: '{alertname="OpenCLReadingsStale", severity="ticket", job="gpus", instance="n1", driver="nv"}'}

  - name: a long interval is not staleness
    interval: 1m
    input_series:
      - series: 'opencl_driver_enumeration_timestamp_seconds{job="gpus", instance="n1", driver="nv"}'
        values: 0x170
      - series: 'opencl_exporter_enumerate_interval_seconds{job="gpus", instance="n1"}'
        values: 3600x170
    promql_expr_test:
      - eval_time: 170m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []

  - name: a clock that is wrong and steps raises nothing
    interval: 1m
    input_series:
      - series: 'opencl_driver_enumeration_timestamp_seconds{job="gpus", instance="n1", driver="nv"}'
        values: 9e8+60x9 5+60x19 2e9+60x20
      - series: 'opencl_exporter_enumerate_interval_seconds{job="gpus", instance="n1"}'
        values: 15x50
    promql_expr_test:
      - eval_time: 25m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []
      - eval_time: 50m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []

  - name: under pause --all the readings may stand still
    interval: 1m
    input_series:
      - series: 'opencl_driver_enumeration_timestamp_seconds{job="gpus", instance="n1", driver="nv"}'
        values: 0x40
      - series: 'opencl_exporter_enumerate_interval_seconds{job="gpus", instance="n1"}'
        values: 15x40
      - series: 'opencl_exporter_paused{job="gpus", instance="n1", scope="all"}'
        values: 1x40
    promql_expr_test:
      - eval_time: 40m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []

  - name: a stuck worker is one page, with nothing about stale readings
    interval: 1m
    input_series:
      - series: 'opencl_driver_enumeration_timestamp_seconds{job="gpus", instance="n1", driver="nv"}'
        values: 0x40
      - series: 'opencl_exporter_enumerate_interval_seconds{job="gpus", instance="n1"}'
        values: 15x40
      - series: 'opencl_exporter_stuck_workers{job="gpus", instance="n1", driver="nv"}'
        values: 1x40
      - series: 'opencl_problem_duration_seconds{job="gpus", instance="n1", problem="worker_stuck", driver="nv"}'
        values: 1+60x40
    promql_expr_test:
      - eval_time: 40m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {value: 1, labels: '{alertname="OpenCLWorkerStuck", severity="page", job="gpus", instance="n1", driver="nv"}'}

  - name: an exporter of release 0.1.0 is a ticket, and a newer one is none with a device or without
    interval: 1m
    input_series:
      - series: 'opencl_exporter_build_info{job="gpus", instance="n1", version="0.1.0"}'
        values: 1x20
      - series: 'opencl_exporter_build_info{job="gpus", instance="n2", version="0.2.0"}'
        values: 1x20
      - series: 'opencl_exporter_build_info{job="gpus", instance="n3", version="0.2.0"}'
        values: 1x20
      - series: 'opencl_device_healthy{job="gpus", instance="n2", platform="P", device="T4", driver_version="1", device_id="a"}'
        values: 1x20
      - series: 'opencl_problem_duration_seconds{job="gpus", instance="n3", problem="no_device"}'
        values: 1+60x20
    promql_expr_test:
      - eval_time: 14m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []
      - eval_time: 15m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {value: 1, labels: '{alertname="OpenCLExporterTooOld", severity="ticket", job="gpus", instance="n1", version="0.1.0"}'}

  - name: bandwidth under the peers' median is a ticket an hour after a second probe agrees, across a restart
    interval: 5m
    input_series:
      - series: 'opencl_device_info{job="gpus", instance="n1", platform="P", device="TU104", device_id="a", model="T4", device_type="gpu"}'
        values: 1x24
      - series: 'opencl_device_compute_units{job="gpus", instance="n1", platform="P", device="TU104", device_id="a"}'
        values: 40x24
      - series: 'opencl_probe_bandwidth_bytes_per_second{job="gpus", instance="n1", platform="P", device="TU104", device_id="a", operation="read"}'
        values: 50x14 stale 50x3 100x5
      - series: 'opencl_probe_last_success_timestamp_seconds{job="gpus", instance="n1", platform="P", device="TU104", device_id="a"}'
        values: 0+300x24
      - series: 'opencl_device_info{job="gpus", instance="n2", platform="P", device="TU104", device_id="a", model="T4", device_type="gpu"}'
        values: 1x24
      - series: 'opencl_device_compute_units{job="gpus", instance="n2", platform="P", device="TU104", device_id="a"}'
        values: 40x24
      - series: 'opencl_probe_bandwidth_bytes_per_second{job="gpus", instance="n2", platform="P", device="TU104", device_id="a", operation="read"}'
        values: 100x24
      - series: 'opencl_device_info{job="gpus", instance="n3", platform="P", device="TU104", device_id="a", model="T4", device_type="gpu"}'
        values: 1x24
      - series: 'opencl_device_compute_units{job="gpus", instance="n3", platform="P", device="TU104", device_id="a"}'
        values: 40x24
      - series: 'opencl_probe_bandwidth_bytes_per_second{job="gpus", instance="n3", platform="P", device="TU104", device_id="a", operation="read"}'
        values: 100x24
    promql_expr_test:
      - eval_time: 64m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []
      - eval_time: 69m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {value: 1, labels: '{alertname="OpenCLBandwidthBelowPeers", severity="ticket", job="gpus", instance="n1", device_id="a", model="T4"}'}
      - eval_time: 79m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples:
          - {value: 1, labels: '{alertname="OpenCLBandwidthBelowPeers", severity="ticket", job="gpus", instance="n1", device_id="a", model="T4"}'}
      - eval_time: 115m
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []

  - name: one low reading that busy skips keep published is none
    interval: 5m
    input_series:
      - series: 'opencl_device_info{job="gpus", instance="n1", platform="P", device="TU104", device_id="a", model="T4", device_type="gpu"}'
        values: 1x24
      - series: 'opencl_device_compute_units{job="gpus", instance="n1", platform="P", device="TU104", device_id="a"}'
        values: 40x24
      - series: 'opencl_probe_bandwidth_bytes_per_second{job="gpus", instance="n1", platform="P", device="TU104", device_id="a", operation="read"}'
        values: 50x24
      - series: 'opencl_probe_last_success_timestamp_seconds{job="gpus", instance="n1", platform="P", device="TU104", device_id="a"}'
        values: 7x24
      - series: 'opencl_device_info{job="gpus", instance="n2", platform="P", device="TU104", device_id="a", model="T4", device_type="gpu"}'
        values: 1x24
      - series: 'opencl_device_compute_units{job="gpus", instance="n2", platform="P", device="TU104", device_id="a"}'
        values: 40x24
      - series: 'opencl_probe_bandwidth_bytes_per_second{job="gpus", instance="n2", platform="P", device="TU104", device_id="a", operation="read"}'
        values: 100x24
      - series: 'opencl_device_info{job="gpus", instance="n3", platform="P", device="TU104", device_id="a", model="T4", device_type="gpu"}'
        values: 1x24
      - series: 'opencl_device_compute_units{job="gpus", instance="n3", platform="P", device="TU104", device_id="a"}'
        values: 40x24
      - series: 'opencl_probe_bandwidth_bytes_per_second{job="gpus", instance="n3", platform="P", device="TU104", device_id="a", operation="read"}'
        values: 100x24
    promql_expr_test:
      - eval_time: 2h
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []

  - name: nor are two low readings with good ones between them
    interval: 5m
    input_series:
      - series: 'opencl_device_info{job="gpus", instance="n1", platform="P", device="TU104", device_id="a", model="T4", device_type="gpu"}'
        values: 1x24
      - series: 'opencl_device_compute_units{job="gpus", instance="n1", platform="P", device="TU104", device_id="a"}'
        values: 40x24
      - series: 'opencl_probe_bandwidth_bytes_per_second{job="gpus", instance="n1", platform="P", device="TU104", device_id="a", operation="read"}'
        values: 50 100x3 50x19
      - series: 'opencl_probe_last_success_timestamp_seconds{job="gpus", instance="n1", platform="P", device="TU104", device_id="a"}'
        values: 0+300x5 1500x18
      - series: 'opencl_device_info{job="gpus", instance="n2", platform="P", device="TU104", device_id="a", model="T4", device_type="gpu"}'
        values: 1x24
      - series: 'opencl_device_compute_units{job="gpus", instance="n2", platform="P", device="TU104", device_id="a"}'
        values: 40x24
      - series: 'opencl_probe_bandwidth_bytes_per_second{job="gpus", instance="n2", platform="P", device="TU104", device_id="a", operation="read"}'
        values: 100x24
      - series: 'opencl_device_info{job="gpus", instance="n3", platform="P", device="TU104", device_id="a", model="T4", device_type="gpu"}'
        values: 1x24
      - series: 'opencl_device_compute_units{job="gpus", instance="n3", platform="P", device="TU104", device_id="a"}'
        values: 40x24
      - series: 'opencl_probe_bandwidth_bytes_per_second{job="gpus", instance="n3", platform="P", device="TU104", device_id="a", operation="read"}'
        values: 100x24
    promql_expr_test:
      - eval_time: 2h
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []

  - name: a faster card of another model, chip or count of compute units is no peer
    interval: 5m
    input_series:
      - series: 'opencl_device_info{job="gpus", instance="n1", platform="P", device="TU104", device_id="a", model="T4", device_type="gpu"}'
        values: 1x24
      - series: 'opencl_device_compute_units{job="gpus", instance="n1", platform="P", device="TU104", device_id="a"}'
        values: 40x24
      - series: 'opencl_probe_bandwidth_bytes_per_second{job="gpus", instance="n1", platform="P", device="TU104", device_id="a", operation="read"}'
        values: 50x24
      - series: 'opencl_probe_last_success_timestamp_seconds{job="gpus", instance="n1", platform="P", device="TU104", device_id="a"}'
        values: 0+300x24
      - series: 'opencl_device_info{job="gpus", instance="n2", platform="P", device="TU104", device_id="a", model="T4", device_type="gpu"}'
        values: 1x24
      - series: 'opencl_device_compute_units{job="gpus", instance="n2", platform="P", device="TU104", device_id="a"}'
        values: 40x24
      - series: 'opencl_probe_bandwidth_bytes_per_second{job="gpus", instance="n2", platform="P", device="TU104", device_id="a", operation="read"}'
        values: 100x24
      - series: 'opencl_device_info{job="gpus", instance="n3", platform="P", device="TU104", device_id="a", model="H100", device_type="gpu"}'
        values: 1x24
      - series: 'opencl_device_compute_units{job="gpus", instance="n3", platform="P", device="TU104", device_id="a"}'
        values: 40x24
      - series: 'opencl_probe_bandwidth_bytes_per_second{job="gpus", instance="n3", platform="P", device="TU104", device_id="a", operation="read"}'
        values: 100x24
      - series: 'opencl_device_info{job="gpus", instance="n4", platform="P", device="GH100", device_id="a", model="T4", device_type="gpu"}'
        values: 1x24
      - series: 'opencl_device_compute_units{job="gpus", instance="n4", platform="P", device="GH100", device_id="a"}'
        values: 40x24
      - series: 'opencl_probe_bandwidth_bytes_per_second{job="gpus", instance="n4", platform="P", device="GH100", device_id="a", operation="read"}'
        values: 100x24
      - series: 'opencl_device_info{job="gpus", instance="n5", platform="P", device="TU104", device_id="a", model="T4", device_type="gpu"}'
        values: 1x24
      - series: 'opencl_device_compute_units{job="gpus", instance="n5", platform="P", device="TU104", device_id="a"}'
        values: 80x24
      - series: 'opencl_probe_bandwidth_bytes_per_second{job="gpus", instance="n5", platform="P", device="TU104", device_id="a", operation="read"}'
        values: 100x24
    promql_expr_test:
      - eval_time: 2h
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []

  - name: CPUs are not compared, since the host's load decides their figure
    interval: 5m
    input_series:
      - series: 'opencl_device_info{job="gpus", instance="n1", platform="P", device="TU104", device_id="a", model="T4", device_type="cpu"}'
        values: 1x24
      - series: 'opencl_device_compute_units{job="gpus", instance="n1", platform="P", device="TU104", device_id="a"}'
        values: 40x24
      - series: 'opencl_probe_bandwidth_bytes_per_second{job="gpus", instance="n1", platform="P", device="TU104", device_id="a", operation="read"}'
        values: 20x24
      - series: 'opencl_probe_last_success_timestamp_seconds{job="gpus", instance="n1", platform="P", device="TU104", device_id="a"}'
        values: 0+300x24
      - series: 'opencl_device_info{job="gpus", instance="n2", platform="P", device="TU104", device_id="a", model="T4", device_type="cpu"}'
        values: 1x24
      - series: 'opencl_device_compute_units{job="gpus", instance="n2", platform="P", device="TU104", device_id="a"}'
        values: 40x24
      - series: 'opencl_probe_bandwidth_bytes_per_second{job="gpus", instance="n2", platform="P", device="TU104", device_id="a", operation="read"}'
        values: 100x24
      - series: 'opencl_device_info{job="gpus", instance="n3", platform="P", device="TU104", device_id="a", model="T4", device_type="cpu"}'
        values: 1x24
      - series: 'opencl_device_compute_units{job="gpus", instance="n3", platform="P", device="TU104", device_id="a"}'
        values: 40x24
      - series: 'opencl_probe_bandwidth_bytes_per_second{job="gpus", instance="n3", platform="P", device="TU104", device_id="a", operation="read"}'
        values: 100x24
    promql_expr_test:
      - eval_time: 2h
        expr: group without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []
