# Alerts for opencl-exporter. The runbook is alerts.md, in /usr/share/doc/opencl-exporter or the source's docs folder.
groups:
  # The exporter decides what is wrong. An alert only waits until the problem has stood for so many seconds.
  - name: opencl
    interval: 30s
    rules:
      # Bridges a restart or a new pod, and keeps every other label of the target.
      - record: opencl:problem_seconds
        expr: max without (pod, pod_name, kubernetes_pod_name, pod_ip, uid, container_id, controller_revision_hash, pod_template_generation)
          (last_over_time(opencl_problem_duration_seconds[15m]))

      - alert: OpenCLDeviceMissing
        expr: max without (problem) (opencl:problem_seconds{problem="device_missing"}) >= 300
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.model }} ({{ $labels.device_id }}) on {{ $labels.instance }} is missing"
          description: "`opencl-exporter doctor` says whether it has left the PCI bus. If it is gone for good, run `opencl-exporter forget {{ $labels.device_id }}`."
          runbook_url: file:///usr/share/doc/opencl-exporter/alerts.md#opencldevicemissing
      - alert: OpenCLDeviceUnavailable
        expr: max without (problem) (opencl:problem_seconds{problem="device_unavailable"}) >= 300
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.model }} ({{ $labels.device_id }}) on {{ $labels.instance }} is unavailable"
          description: "Its driver says that it can take no work. Drain the host; `opencl-exporter doctor` tells whether to reset, reboot or replace."
          runbook_url: file:///usr/share/doc/opencl-exporter/alerts.md#opencldeviceunavailable
      - alert: OpenCLWrongResult
        expr: max without (problem) (opencl:problem_seconds{problem="wrong_result"}) > 0
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.model }} ({{ $labels.device_id }}) on {{ $labels.instance }} computed a wrong result"
          description: "Jobs on it may be wrong too, so drain it, and test it with `opencl-exporter burn-in {{ $labels.device_id }}`. This alert stays until you replace the card or run `opencl-exporter clear {{ $labels.device_id }}`."
          runbook_url: file:///usr/share/doc/opencl-exporter/alerts.md#openclwrongresult
      - alert: OpenCLProbeFailing
        expr: max without (problem) (opencl:problem_seconds{problem="probe_failing"}) >= 600
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.model }} ({{ $labels.device_id }}) on {{ $labels.instance }} fails its probes"
          description: "Two or more in a row have failed. `opencl-exporter probe {{ $labels.device_id }}` prints the error."
          runbook_url: file:///usr/share/doc/opencl-exporter/alerts.md#openclprobefailing
      - alert: OpenCLFlapping
        expr: max without (problem) (opencl:problem_seconds{problem="flapping"}) > 0
        labels: {severity: page}
        annotations:
          summary: "{{ with $labels.driver }}OpenCL driver {{ . }}{{ else }}{{ $labels.model }} ({{ $labels.device_id }}){{ end }} on {{ $labels.instance }} keeps failing and coming back"
          description: "It has done so three times within two hours. `opencl-exporter events {{ or $labels.driver $labels.device_id }}` lists the times."
          runbook_url: file:///usr/share/doc/opencl-exporter/alerts.md#openclflapping
      - alert: OpenCLDriverDown
        expr: max without (problem) (opencl:problem_seconds{problem="driver_down"}) >= 600
        labels: {severity: page}
        annotations:
          summary: "OpenCL driver {{ $labels.driver }} on {{ $labels.instance }} is down or has lost all its devices"
          description: "Run `opencl-exporter doctor`. If it was removed on purpose, run `opencl-exporter forget --missing`."
          runbook_url: file:///usr/share/doc/opencl-exporter/alerts.md#opencldriverdown
      - alert: OpenCLDriverProbesFailing
        expr: max without (problem) (opencl:problem_seconds{problem="driver_probes_failing"}) >= 600
        labels: {severity: page}
        annotations:
          summary: "OpenCL driver {{ $labels.driver }} on {{ $labels.instance }} fails its probes on every device"
          description: "Suspect the driver or its compiler. `opencl-exporter probe` prints the error."
          runbook_url: file:///usr/share/doc/opencl-exporter/alerts.md#opencldriverprobesfailing
      - alert: OpenCLWorkerStuck
        expr: max without (problem) (opencl:problem_seconds{problem="worker_stuck"}) >= 300
        labels: {severity: page}
        annotations:
          summary: "OpenCL driver {{ $labels.driver }} on {{ $labels.instance }} hangs, and its worker cannot be killed"
          description: "Its devices are no longer watched. Read the kernel log; it usually takes a reboot."
          runbook_url: file:///usr/share/doc/opencl-exporter/alerts.md#openclworkerstuck
      - alert: OpenCLFewerDevicesThanExpected
        expr: max without (problem) (opencl:problem_seconds{problem="too_few_devices"}) >= 600
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} has fewer devices matching {{ $labels.match }} than expected"
          description: "Compare `opencl-exporter list` with `lspci` and with --devices.expect."
          runbook_url: file:///usr/share/doc/opencl-exporter/alerts.md#openclfewerdevicesthanexpected
      - alert: OpenCLNotWorking
        expr: max without (problem) (opencl:problem_seconds{problem="no_opencl"}) >= 600
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} has no working OpenCL platform"
          description: "The loader is absent or no driver offers a platform. Run `opencl-exporter doctor`."
          runbook_url: file:///usr/share/doc/opencl-exporter/alerts.md#openclnotworking
      - alert: OpenCLNoDevice
        expr: max without (problem) (opencl:problem_seconds{problem="no_device"}) >= 1800
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.instance }} has an OpenCL platform, but no device"
          description: "A driver answers and lists nothing, or --devices.exclude leaves every device out. Run `opencl-exporter doctor`."
          runbook_url: file:///usr/share/doc/opencl-exporter/alerts.md#openclnodevice
      - alert: OpenCLDriverUnusable
        expr: max without (problem) (opencl:problem_seconds{problem="driver_unusable"}) >= 1800
        labels: {severity: ticket}
        annotations:
          summary: "OpenCL driver {{ $labels.driver }} on {{ $labels.instance }} does not work and has no known device"
          description: "Probably a leftover .icd file. `opencl-exporter doctor` names it."
          runbook_url: file:///usr/share/doc/opencl-exporter/alerts.md#opencldriverunusable
      - alert: OpenCLBandwidthDropped
        expr: max without (problem) (opencl:problem_seconds{problem="slow"}) >= 3600
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.model }} ({{ $labels.device_id }}) on {{ $labels.instance }} runs at under 70% of its usual speed or its twins', or its clock is held back"
          description: "`opencl-exporter doctor` has the figures. Look for throttling, a power cap or a new driver."
          runbook_url: file:///usr/share/doc/opencl-exporter/alerts.md#openclbandwidthdropped
      - alert: OpenCLLinkNarrowed
        expr: max without (problem) (opencl:problem_seconds{problem="link_narrowed"}) >= 1800
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.model }} ({{ $labels.device_id }}) on {{ $labels.instance }} has a poorer PCIe link than card and slot allow"
          description: "Compare LnkCap with LnkSta in `lspci -vv`, and reseat the card and its riser."
          runbook_url: file:///usr/share/doc/opencl-exporter/alerts.md#opencllinknarrowed
      - alert: OpenCLDeviceUnlisted
        expr: max without (problem) (opencl:problem_seconds{problem="device_unlisted"}) >= 1800
        labels: {severity: ticket}
        annotations:
          summary: "The card at {{ $labels.pci_address }} on {{ $labels.instance }} is on the bus, and no OpenCL driver lists it"
          description: "It failed at boot, or its OpenCL driver does not work. Read the kernel log, and run `opencl-exporter doctor`."
          runbook_url: file:///usr/share/doc/opencl-exporter/alerts.md#opencldeviceunlisted
      - alert: OpenCLMemoryShrunk
        expr: max without (problem) (opencl:problem_seconds{problem="memory_shrunk"}) >= 1800
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.model }} ({{ $labels.device_id }}) on {{ $labels.instance }} offers less than three quarters of the memory that it had"
          description: "Look for a new driver or a changed firmware setting. If it is meant to be so, run `opencl-exporter clear {{ $labels.device_id }}`."
          runbook_url: file:///usr/share/doc/opencl-exporter/alerts.md#openclmemoryshrunk
      - alert: OpenCLInventoryNotSaved
        expr: max without (problem) (opencl:problem_seconds{problem="state_not_saved"}) >= 900
        labels: {severity: ticket}
        annotations:
          summary: "opencl-exporter on {{ $labels.instance }} cannot save its state"
          description: "A restart may forget a missing card or a wrong result. Check space and permissions in the state directory."
          runbook_url: file:///usr/share/doc/opencl-exporter/alerts.md#openclinventorynotsaved
      - alert: OpenCLNoRecentProbe
        expr: max without (problem) (opencl:problem_seconds{problem="no_recent_probe"}) >= 3600
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.model }} ({{ $labels.device_id }}) on {{ $labels.instance }} has passed no probe for a day or more"
          description: "`opencl-exporter doctor` tells why: always busy, a forgotten pause, or no compiler."
          runbook_url: file:///usr/share/doc/opencl-exporter/alerts.md#openclnorecentprobe

  # The same, since Mimir takes only 20 rules in a group. Groups run in no fixed order, so these do not read the recorded series.
  - name: opencl-hardware
    interval: 30s
    rules:
      - alert: OpenCLHardwareErrors
        expr: max without (problem, pod, pod_name, kubernetes_pod_name, pod_ip, uid, container_id, controller_revision_hash, pod_template_generation)
          (last_over_time(opencl_problem_duration_seconds{problem="hardware_errors"}[15m])) >= 1800
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.model }} ({{ $labels.device_id }}) on {{ $labels.instance }} has new memory or PCIe errors"
          description: "`opencl-exporter doctor` tells which. Drain the host, then reset the card for memory errors, or reseat it for PCIe errors."
          runbook_url: file:///usr/share/doc/opencl-exporter/alerts.md#openclhardwareerrors
      - alert: OpenCLCapabilityLost
        expr: max without (problem, pod, pod_name, kubernetes_pod_name, pod_ip, uid, container_id, controller_revision_hash, pod_template_generation)
          (last_over_time(opencl_problem_duration_seconds{problem="capability_lost"}[15m])) >= 1800
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.model }} ({{ $labels.device_id }}) on {{ $labels.instance }} has lost fp64, images, an OpenCL version or compute units"
          description: "`opencl-exporter doctor` tells which. Look for a new driver. If it is meant to be so, run `opencl-exporter clear {{ $labels.device_id }}`."
          runbook_url: file:///usr/share/doc/opencl-exporter/alerts.md#openclcapabilitylost

  # What an exporter cannot say about itself.
  - name: opencl-exporters
    interval: 1m
    rules:
      # An exporter that answers. A job that scrapes node_exporter's textfile collector has its own alert for a host that is down.
      - record: opencl:exporter_seen
        expr: group without (version, pod, pod_name, kubernetes_pod_name, pod_ip, uid, container_id, controller_revision_hash, pod_template_generation)
          (opencl_exporter_build_info or opencl_up) unless on (job) node_exporter_build_info
      # 1 while a target that was an exporter within the last day answers, and 0 while it does not.
      - record: opencl:exporter
        expr: max without (pod, pod_name, kubernetes_pod_name, pod_ip, uid, container_id, controller_revision_hash, pod_template_generation)
          (up) and last_over_time(opencl:exporter_seen[1d])
      # A job that also scrapes other programs. There, a target that has never answered may be anything.
      - record: opencl:shared_job
        expr: group by (job) (up == 1 unless ignoring (version) (opencl_exporter_build_info or opencl_up) or node_exporter_build_info)
          and on (job) (opencl_exporter_build_info or opencl_up)
      # The chart's DaemonSets, by the job that the Prometheus Operator gives their pods. The five minutes bridge a restart of kube-state-metrics.
      - record: opencl:daemonset
        expr: label_join(group by (cluster, namespace, daemonset) (last_over_time(kube_daemonset_status_desired_number_scheduled{daemonset=~".*opencl-ex.*"}[5m])),
          "job", "/", "namespace", "daemonset")
      # When a Kubernetes node last had a target. It is kept for a day, and longer while the node is closed as for an upgrade.
      # It goes at once with the node or with the release.
      - record: opencl:node_watched_at
        expr: (timestamp(opencl:exporter)
            or on (cluster, instance) (last_over_time(opencl:node_watched_at[3h]) > time() - 86400
              or last_over_time(opencl:node_watched_at[3h]) and on (cluster, instance) label_replace(group by (cluster, node)
                (last_over_time(kube_node_spec_taint{key=~"node.kubernetes.io/unschedulable|amd-gpu-driver-upgrade|amd-dcm"}[5m])),
                "instance", "$1", "node", "(.+)")))
          and on (cluster, instance) label_replace(group by (cluster, node) (last_over_time(kube_node_info[5m])), "instance", "$1", "node", "(.+)")
          and on (cluster) opencl:daemonset
          unless on (cluster, job) (last_over_time(opencl:daemonset[4h]) unless opencl:daemonset)

      # The chart's job is NAMESPACE/NAME. That name has `opencl-exporter` in it, unless it was cut to 63 characters.
      - alert: OpenCLExporterDown
        expr: opencl:exporter{sleeps!="true"} == 0
          or max without (pod, pod_name, kubernetes_pod_name, pod_ip, uid, container_id, controller_revision_hash, pod_template_generation)
            (up{sleeps!="true"}) == 0
            and on (job) (up{job=~"opencl|(.*/)?opencl[-_]exporter|.+/(.*opencl-exporter.*|.{48,53}-opencl-ex.*)"}
              or opencl:exporter unless on (job) last_over_time(opencl:shared_job[1d]))
        for: 10m
        labels: {severity: page}
        annotations:
          summary: "opencl-exporter on {{ $labels.instance }} does not answer"
          description: "Its devices are not watched. Check the host, then `systemctl status opencl-exporter`."
          runbook_url: file:///usr/share/doc/opencl-exporter/alerts.md#openclexporterdown
      # Without a pod there is no target to be down. A driver upgrade with a reboot may take most of the hour.
      - alert: OpenCLPodMissing
        expr: opencl:node_watched_at{sleeps!="true"} unless on (cluster, instance) opencl:exporter unless on (cluster, job, instance) up
        for: 1h
        labels: {severity: ticket}
        annotations:
          summary: "The pod of opencl-exporter has left the node {{ $labels.instance }} and has not come back"
          description: "Its devices are not watched. Look for a driver upgrade that failed, in `kubectl describe node {{ $labels.instance }}`."
          runbook_url: file:///usr/share/doc/opencl-exporter/alerts.md#openclpodmissing
      # The timestamp has stood still for three intervals or more. It is never compared with the time, since a host's clock may be wrong.
      - alert: OpenCLReadingsStale
        expr: group without (pod, pod_name, kubernetes_pod_name, pod_ip, uid, container_id, controller_revision_hash, pod_template_generation) (
            (opencl_driver_enumeration_timestamp_seconds == opencl_driver_enumeration_timestamp_seconds offset 10m
              and ignoring (driver) opencl_exporter_enumerate_interval_seconds <= 200
            or opencl_driver_enumeration_timestamp_seconds == opencl_driver_enumeration_timestamp_seconds offset 1h
              and ignoring (driver) opencl_exporter_enumerate_interval_seconds <= 1200
            or opencl_driver_enumeration_timestamp_seconds == opencl_driver_enumeration_timestamp_seconds offset 1d
              and ignoring (driver) opencl_exporter_enumerate_interval_seconds <= 28800)
            unless (opencl_exporter_stuck_workers > 0 or opencl_driver_up == 0)
            unless ignoring (driver, scope) opencl_exporter_paused{scope="all"} == 1)
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "OpenCL driver {{ $labels.driver }} on {{ $labels.instance }} is no longer being asked for its devices"
          description: "A lost card would go unnoticed. Read the log, then restart opencl-exporter."
          runbook_url: file:///usr/share/doc/opencl-exporter/alerts.md#openclreadingsstale

  # What takes the whole fleet to tell, or reads a series of every device.
  - name: opencl-fleet
    interval: 3m
    rules:
      # What makes two cards peers: platform, model, chip (the label `device`) and compute units.
      - record: opencl:device_kind
        expr: topk without (model, pci_address, compute_units) (1,
            group without (vendor, device_type, opencl_version, opencl_c_version, profile, board, uuid, driver) (opencl_device_info{device_type!="cpu"})
            * ignoring (model, pci_address, compute_units) group_left (compute_units) count_values without () ("compute_units", opencl_device_compute_units))
          and ignoring (model, pci_address, compute_units, operation) opencl_probe_bandwidth_bytes_per_second{operation="read"}
      # The time of the last probe, for each card that it found under 70% of the median of three or more peers.
      # Transfers are left out: they differ with the slot.
      - record: opencl:below_peers_at
        expr: max without (operation, platform, device, driver_version, compute_units, pod, pod_name, kubernetes_pod_name, pod_ip, uid, container_id, controller_revision_hash, pod_template_generation) (
            (opencl_probe_bandwidth_bytes_per_second{operation=~"read|write|copy"}
                * ignoring (operation, model, pci_address, compute_units) group_left (model, pci_address, compute_units) opencl:device_kind
              < on (platform, model, device, compute_units, operation) group_left () 0.7 * quantile by (platform, model, device, compute_units, operation) (0.5,
                opencl_probe_bandwidth_bytes_per_second{operation=~"read|write|copy"}
                * ignoring (operation, model, pci_address, compute_units) group_left (model, pci_address, compute_units) opencl:device_kind)
              and on (platform, model, device, compute_units) count by (platform, model, device, compute_units) (opencl:device_kind) >= 3)
            * 0 + ignoring (operation, model, pci_address, compute_units) group_left () opencl_probe_last_success_timestamp_seconds)

      # A reading is published until the next probe, however long that takes, so it counts once a second probe agrees.
      - alert: OpenCLBandwidthBelowPeers
        expr: last_over_time(opencl:below_peers_at[10m])
          and max_over_time((opencl:below_peers_at != opencl:below_peers_at offset 3m)[1d:3m])
        for: 1h
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.model }} ({{ $labels.device_id }}) on {{ $labels.instance }} has under 70% of its peers' median bandwidth"
          description: "Compare its clocks, cooling and driver with those of the same model on other hosts."
          runbook_url: file:///usr/share/doc/opencl-exporter/alerts.md#openclbandwidthbelowpeers
      # Every later release has a device's health, or a problem that says why there is no device.
      - alert: OpenCLExporterTooOld
        expr: group without (pod, pod_name, kubernetes_pod_name, pod_ip, uid, container_id, controller_revision_hash, pod_template_generation)
          (opencl_exporter_build_info
            unless ignoring (version, platform, device, driver_version, device_id) opencl_device_healthy
            unless ignoring (version, problem, device_id, model, pci_address, driver, match) opencl_problem_duration_seconds
            unless ignoring (version, scope) opencl_exporter_paused{scope="all"} == 1)
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "opencl-exporter {{ $labels.version }} on {{ $labels.instance }} is too old for these rules"
          description: "No alert about its devices can fire. Upgrade it."
          runbook_url: file:///usr/share/doc/opencl-exporter/alerts.md#openclexportertooold
