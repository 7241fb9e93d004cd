# Alerts for opencl-exporter. The runbook is docs/alerts.md.
#
# A host is (job, instance) and a card is (job, instance, device_id). Each evaluation goes in three steps, so order matters:
#   opencl:symptom  what is wrong now, less what a deeper cause explains
#   opencl:fault    the symptoms, under labels that stay put, carried over the times when the exporter cannot tell
#   the alerts      a fault that has lasted
# A rule that reads itself, a later rule or another group sees the previous evaluation. No rule reads a host's clock.
groups:
  - name: opencl
    interval: 30s
    rules:
      # 1 while an exporter answers, 0 for as long as it stays a target and does not.
      - record: opencl:exporter
        expr: group by (job, instance) (opencl_exporter_build_info or opencl_up or opencl_driver_up or opencl_device_present)
            unless max by (job, instance) (up) == 0
          or max by (job, instance) (up) == 0 and last_over_time(opencl:exporter[2h])
      # Jobs that also scrape other programs: there, a target that never answered may be anything.
      - record: opencl:shared_job
        expr: (group by (job) (up == 1 unless on (job, instance) opencl:exporter) or opencl:shared_job) and on (job) opencl:exporter
      # Jobs that get these series from node_exporter's textfile collector, and have their own alert for a host that is down.
      - record: opencl:textfile_job
        expr: (group by (job) (node_exporter_build_info or node_textfile_scrape_error) or opencl:textfile_job) and on (job) opencl:exporter
      - record: opencl:symptom
        labels: {alertname: OpenCLExporterDown}
        expr: up{sleeps!="true"} == 0
          and on (job, instance) (
            opencl:exporter or up{job=~"opencl|(.*/)?opencl[-_]exporter"}
            or (up == 0 and on (job) opencl:exporter unless on (job) opencl:shared_job))
          unless on (job, instance) (up == 1 or opencl:exporter == 1) unless on (job) opencl:textfile_job

      - record: opencl:card_passed_through
        expr: group by (job, instance, device_id) (opencl_device_kernel_driver_info{kernel_driver=~".*vfio.*"})
      - record: opencl:card_missing
        expr: group without (platform, device, driver_version, vendor, device_type, opencl_version, opencl_c_version, profile, board, uuid) (
            opencl_device_info and on (job, instance, platform, device_id) max by (job, instance, platform, device_id) (opencl_device_present) == 0
            or opencl_device_info and on (job, instance, driver) max by (job, instance, driver) (opencl_driver_up) == 0)
          unless on (job, instance, device_id) opencl:card_passed_through
      # The number of cards a driver took with it. A card that already has its own page is not counted,
      # and the only card of a driver that answers gets its own.
      - record: opencl:driver_lost_cards
        expr: count by (job, instance, driver) (group by (job, instance, driver, device_id) (opencl:card_missing)
            unless on (job, instance, device_id) ALERTS{alertname="OpenCLDeviceMissing", alertstate="firing"})
          > on (job, instance, driver) (
            0 * group by (job, instance, driver) (opencl_driver_up == 0 or opencl:fault{alertname="OpenCLDriverDown"})
            or group by (job, instance, driver) (opencl:card_missing))
          unless on (job, instance, driver) (opencl_device_info
            unless on (job, instance, driver, device_id) opencl:card_missing unless on (job, instance, device_id) opencl:card_passed_through)
      - record: opencl:card_lost_with_driver
        expr: opencl:card_missing and on (job, instance, driver) opencl:driver_lost_cards

      # A hang is "driver down" or "stuck worker", whichever came first. A restarted exporter has no stuck worker until it tries again.
      - record: opencl:symptom
        labels: {alertname: OpenCLWorkerStuck}
        expr: opencl_exporter_stuck_workers > 0 unless on (job, instance, driver) opencl:driver_lost_cards
          or max_over_time(opencl_exporter_stuck_workers[10m]) > 0
            and on (job, instance, driver) (
              opencl:fault{alertname="OpenCLWorkerStuck"} or last_over_time(opencl:fault_shared{alertname="OpenCLWorkerStuck"}[10m]))
            and on (job, instance) opencl:exporter == 1 unless on (job, instance, driver) opencl_driver_up == 1
      - record: opencl:card_stuck
        expr: group by (job, instance, device_id) (opencl_device_info and on (job, instance, driver) opencl:symptom{alertname="OpenCLWorkerStuck"})
      # Of two drivers that lost the same cards, one speaks for both: the one that already does, else the one that lost most.
      - record: opencl:symptom
        labels: {alertname: OpenCLDriverDown}
        expr: group without (device_id, model, pci_address) (topk by (job, instance, device_id) (1,
            (opencl:card_lost_with_driver unless on (job, instance, device_id) opencl:card_stuck)
            * on (job, instance, driver) group_left () (
              1e6 * group by (job, instance, driver) (opencl:fault{alertname="OpenCLDriverDown"})
              or 1e3 * topk by (job, instance) (1, opencl:driver_lost_cards) or opencl:driver_lost_cards)))
      - record: opencl:symptom
        labels: {alertname: OpenCLDeviceMissing}
        expr: group without (driver, model, pci_address) (opencl:card_missing)
          unless on (job, instance, device_id) (
            (opencl:card_lost_with_driver or opencl:card_stuck)
            unless on (job, instance, device_id) ALERTS{alertname="OpenCLDeviceMissing", alertstate="firing"})
          or opencl_device_present == 0 unless on (job, instance, device_id) (opencl:card_missing or opencl:card_passed_through) unless on (job, instance) opencl_driver_up == 0
      - record: opencl:symptom
        labels: {alertname: OpenCLNotWorking}
        expr: opencl_up == 0 unless on (job, instance) (opencl:card_missing or opencl:card_passed_through
            or opencl:symptom{alertname=~"OpenCL(DeviceMissing|WorkerStuck)"}
            or ALERTS{alertname="OpenCLFewerDevicesThanExpected", alertstate="firing"})
      # Only the part of a shortfall that the remembered cards do not explain.
      - record: opencl:symptom
        labels: {alertname: OpenCLFewerDevicesThanExpected}
        expr: opencl_devices_expected - opencl_devices_found
          > on (job, instance) group_left () (
            count by (job, instance) (group by (job, instance, device_id) (opencl_device_present == 0))
            or 0 * group by (job, instance) (opencl_devices_expected))
          unless on (job, instance) (
            (opencl:symptom{alertname=~"OpenCL(DriverDown|WorkerStuck|NotWorking)"} or opencl:fault{alertname="OpenCLNotWorking"}
              or opencl_exporter_paused{scope="all"} == 1)
            unless on (job, instance) ALERTS{alertname="OpenCLFewerDevicesThanExpected", alertstate="firing"})
      - record: opencl:symptom
        labels: {alertname: OpenCLDriverUnusable}
        expr: (last_over_time(opencl_driver_up[3m]) == 0 or opencl_driver_up == 0)
          unless on (job, instance, driver) (opencl_driver_up == 1 or opencl_device_info or opencl:symptom{alertname="OpenCLWorkerStuck"})
          unless on (job, instance) opencl:symptom{alertname="OpenCLNotWorking"}

      # Cards of which nothing lesser is worth saying.
      - record: opencl:card_explained
        expr: group by (job, instance, device_id) (opencl:symptom{alertname="OpenCLDeviceMissing"} or opencl:card_stuck or opencl:card_passed_through)
      # The counter tells of a wrong result that a good probe followed before the rules could look.
      - record: opencl:card_wrong
        expr: group without (reason) (opencl_probe_consecutive_failures{reason="wrong_result"} > 0
            or opencl_probe_failures_total{reason="wrong_result"} > opencl_probe_failures_total{reason="wrong_result"} offset 2m)
      # One good probe does not acquit: a marginal card would page at every other one.
      - record: opencl:symptom
        labels: {alertname: OpenCLWrongResult}
        expr: last_over_time(opencl:card_wrong[30m]) unless on (job, instance, device_id) opencl:symptom{alertname="OpenCLDeviceMissing"}
      - record: opencl:symptom
        labels: {alertname: OpenCLDeviceUnavailable}
        expr: opencl_device_available == 0 unless opencl_device_present == 0
          unless on (job, instance, device_id) (opencl:card_explained or opencl:symptom{alertname="OpenCLWrongResult"}
            or ALERTS{alertname="OpenCLProbeFailing", alertstate="firing"}
            or last_over_time(opencl:card_failing_info[15m]) and on (job, instance) ALERTS{alertname="OpenCLDriverProbesFailing", alertstate="firing"})
      - record: opencl:card_failing
        expr: sum without (reason) (opencl_probe_consecutive_failures > 0) >= 2
          unless on (job, instance, device_id) (opencl:card_explained or opencl:symptom{alertname=~"OpenCL(WrongResult|DeviceUnavailable)"})
      - record: opencl:card_failing_info
        expr: opencl_device_info and on (job, instance, platform, device_id) opencl:card_failing
      # A broken compiler fails every card of its driver.
      - record: opencl:symptom
        labels: {alertname: OpenCLDriverProbesFailing}
        expr: group without (platform, device, driver_version, vendor, device_type, opencl_version, opencl_c_version, profile, board, uuid,
            device_id, model, pci_address) (opencl:card_failing_info)
          and on (job, instance, driver) (opencl:fault{alertname="OpenCLDriverProbesFailing"} or opencl:fault_shared{alertname="OpenCLDriverProbesFailing"}
            or count by (job, instance, driver) (group by (job, instance, driver, device_id) (opencl:card_failing_info
                unless on (job, instance, device_id) ALERTS{alertname="OpenCLProbeFailing", alertstate="firing"})) > 1
              unless on (job, instance, driver) (opencl_device_info unless on (job, instance, device_id) (
                opencl:card_failing or opencl:card_explained or opencl_device_probe_enabled == 0)))
      - record: opencl:symptom
        labels: {alertname: OpenCLProbeFailing}
        expr: opencl:card_failing unless on (job, instance, device_id) (
            opencl:card_failing_info and on (job, instance, driver) opencl:symptom{alertname="OpenCLDriverProbesFailing"}
            unless on (job, instance, device_id) ALERTS{alertname="OpenCLProbeFailing", alertstate="firing"})

      - record: opencl:symptom
        labels: {alertname: OpenCLLinkNarrowed}
        expr: opencl_device_pcie_link_width > 0 < opencl_device_pcie_max_link_width
          unless on (job, instance, device_id) opencl:card_explained
      - record: opencl:symptom
        labels: {alertname: OpenCLInventoryNotSaved}
        expr: opencl_exporter_state_ok == 0
      # Since when, by Prometheus's clock, a driver's timestamp has stood still.
      - record: opencl:driver_unasked_since
        expr: (opencl:driver_unasked_since or time() * group by (job, instance, driver) (opencl_driver_enumeration_timestamp_seconds))
          and max by (job, instance, driver) (changes(opencl_driver_enumeration_timestamp_seconds[10m])) == 0
          unless on (job, instance) opencl_exporter_paused{scope="all"} == 1
      - record: opencl:symptom
        labels: {alertname: OpenCLReadingsStale}
        expr: opencl_driver_enumeration_timestamp_seconds
          and on (job, instance, driver) time() - opencl:driver_unasked_since
            > on (job, instance) group_left () 3 * max by (job, instance) (opencl_exporter_enumerate_interval_seconds)
          unless on (job, instance, driver) (opencl_exporter_stuck_workers > 0 or opencl_driver_up == 0)
      - record: opencl:symptom
        labels: {alertname: OpenCLNoRecentProbe}
        expr: opencl_device_probe_enabled == 1
          and on (job, instance, device_id) time() - opencl:card_unprobed_since > 23 * 3600
            > on (job, instance) group_left () 3 * max by (job, instance) (opencl_exporter_probe_interval_seconds)
          unless on (job, instance, device_id) (opencl:card_explained or opencl:card_failing
            or opencl:symptom{alertname=~"OpenCL(WrongResult|DeviceUnavailable)"})
      # A reading is published until the next probe, however long that takes, so a low one counts once a second probe agrees.
      - record: opencl:symptom
        labels: {alertname: OpenCLBandwidthDropped}
        expr: opencl_device_present == 1 and on (job, instance, platform, device_id) opencl:bandwidth_low_at{against="past"}
          unless on (job, instance, platform, device_id) opencl:bandwidth_low_at{against="past"}
            == on (job, instance, platform, device_id) max by (job, instance, platform, device_id) (opencl_probe_last_success_timestamp_seconds)
      - record: opencl:symptom
        labels: {alertname: OpenCLBandwidthBelowPeers}
        expr: opencl_device_present == 1 and on (job, instance, platform, device_id) opencl:bandwidth_low_at{against="peers"}
          unless on (job, instance, platform, device_id) opencl:bandwidth_low_at{against="peers"}
            == on (job, instance, platform, device_id) max by (job, instance, platform, device_id) (opencl_probe_last_success_timestamp_seconds)

      # One series for each host, alert and card or driver, unless the host's exporter has gone silent.
      - record: opencl:fault_reported
        expr: topk by (job, instance, alertname, device_id, driver) (1,
            group without (platform, device, driver_version, pod, pod_name, kubernetes_pod_name, pod_ip, uid, container_id,
                controller_revision_hash, pod_template_generation) (
              opencl:symptom{alertname="OpenCLExporterDown"}
              or opencl:symptom unless on (job, instance) (last_over_time(opencl:exporter[30m]) unless opencl:exporter == 1)))
      # Cards or drivers that fail in the same way on one host share a page, which has neither label. One that already pages keeps its own.
      - record: opencl:fault_shared
        expr: opencl:fault_reported{alertname=~"OpenCL(DeviceUnavailable|WrongResult|WorkerStuck|DriverProbesFailing)"}
          and on (job, instance, alertname) (count by (job, instance, alertname) (opencl:fault_reported) > 1 or opencl:fault{device_id="", driver=""})
          unless on (job, instance, alertname, device_id, driver) ALERTS{alertname=~"OpenCL.+", alertstate="firing"}
      - record: opencl:fault_seen
        expr: opencl:fault_reported unless opencl:fault_shared
          or topk by (job, instance, alertname) (1, group without (device_id, driver) (opencl:fault_shared))
      # Faults of which there is no news: the exporter is silent or has just started, or the card has just gone out of sight
      # (until a minute before the page for that is due). One that fires stays; one that is pending gets three minutes.
      # `up` is read afresh because a failed scrape can land in the middle of an evaluation.
      - record: opencl:fault_held
        expr: (opencl:fault and on (job, instance) (
              last_over_time(opencl:exporter[10m]) unless (opencl:exporter == 1 and on (job, instance) (up == 1 or opencl_up or opencl_driver_up or opencl_device_present)))
              unless on (job, instance, alertname) (opencl:fault{alertname="OpenCLExporterDown"} and on (job, instance) up == 1)
            or opencl:fault{alertname=~"OpenCL(NotWorking|FewerDevicesThanExpected|WorkerStuck|DriverUnusable|InventoryNotSaved)"}
              and on (job, instance) opencl:exporter and on (job, instance) (opencl_exporter_build_info or last_over_time(opencl_up[10m]))
              unless on (job, instance) opencl_up
            or opencl:fault{device_id!="", alertname!="OpenCLDeviceMissing"} and on (job, instance, device_id) (
              opencl:card_explained unless opencl:card_explained offset 4m
              or opencl:card_lost_with_driver unless on (job, instance, device_id) opencl:card_lost_with_driver offset 9m)
            or opencl:fault{alertname="OpenCLDriverProbesFailing"} and on (job, instance, driver) (
              opencl:driver_lost_cards unless opencl:driver_lost_cards offset 9m)
            or opencl:fault{device_id="", driver=""} and on (job, instance, alertname) last_over_time(opencl:fault_shared[9m])
              and on (job, instance) opencl:driver_lost_cards
          ) and on (job, instance, alertname, device_id, driver) (
            ALERTS{alertname=~"OpenCL.+", alertstate="firing"}
            or last_over_time(opencl:fault_seen[3m]) and on (job, instance) max_over_time(opencl:exporter[3m]) == 1)
      # A fault keeps the labels it began with, whichever of them change later.
      - record: opencl:fault
        expr: opencl:fault_held or opencl:fault and on (job, instance, alertname, device_id, driver) opencl:fault_seen
          or on (job, instance, alertname, device_id, driver) opencl:fault_seen
            * on (job, instance, device_id) group_left (model, pci_address) topk by (job, instance, device_id) (1,
              opencl_device_info or on (job, instance, device_id) label_replace(opencl:symptom{device!=""}, "model", "$1", "device", "(.*)"))
          or on (job, instance, alertname, device_id, driver) opencl:fault_seen

      - alert: OpenCLDeviceMissing
        expr: opencl:fault{alertname="OpenCLDeviceMissing"}
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.model }} ({{ $labels.device_id }}) on {{ $labels.instance }} is missing"
          description: |-
            {{ with printf "opencl_device_on_bus{job=%q, instance=%q, device_id=%q}" $labels.job $labels.instance $labels.device_id | query }}
            {{- if eq (first . | value) 0.0 }}It has left the PCI bus: suspect the hardware.
            {{- else }}It is still on the PCI bus: suspect the driver or permissions.{{ end }} {{ end -}}
            Run `opencl-exporter doctor`. If it is gone for good, run `opencl-exporter forget {{ $labels.device_id }}`.
      - alert: OpenCLDeviceUnavailable
        expr: opencl:fault{alertname="OpenCLDeviceUnavailable"}
        for: 5m
        labels: {severity: page}
        annotations:
          summary: |-
            {{ if $labels.device_id }}{{ $labels.model }} ({{ $labels.device_id }}){{ else }}More than one device{{ end }} on {{ $labels.instance }} is unavailable
            {{- if not $labels.device_id }}
            {{- $cards := printf "opencl_device_info{job=%q, instance=%q} and on (job, instance, device_id) opencl:fault_reported{alertname='OpenCLDeviceUnavailable'}" $labels.job $labels.instance }}
            {{- range $i, $card := printf "topk by (device_id) (1, %s)" $cards | query | sortByLabel "device_id" }}
            {{- if $i }},{{ else }}:{{ end }} {{ $card.Labels.model }} ({{ $card.Labels.device_id }}){{ end }}{{ end }}
          description: "Its driver lists it but takes no work for it. Read the kernel log, and reset the card or reboot."
      - alert: OpenCLFewerDevicesThanExpected
        expr: opencl:fault{alertname="OpenCLFewerDevicesThanExpected"}
        for: 10m
        labels: {severity: page}
        annotations: {summary: "{{ $labels.instance }} has fewer devices matching {{ $labels.match }} than expected",
          description: "Compare `opencl-exporter list` with `lspci` and with --devices.expect."}
      - alert: OpenCLDriverDown
        expr: opencl:fault{alertname="OpenCLDriverDown"}
        for: 10m
        labels: {severity: page}
        annotations:
          summary: |-
            OpenCL driver {{ $labels.driver }} on {{ $labels.instance }} is down or has lost all its devices
            {{- range $i, $card := printf "opencl:card_lost_with_driver{job=%q, instance=%q, driver=%q}" $labels.job $labels.instance $labels.driver | query | sortByLabel "device_id" }}
            {{- if $i }},{{ else }}:{{ end }} {{ $card.Labels.model }} ({{ $card.Labels.device_id }}){{ end }}
          description: "Run `opencl-exporter doctor`. If it was removed on purpose, run `opencl-exporter forget --missing`."
      - alert: OpenCLNotWorking
        expr: opencl:fault{alertname="OpenCLNotWorking"}
        for: 10m
        labels: {severity: page}
        annotations: {summary: "{{ $labels.instance }} has no working OpenCL platform",
          description: "The loader is absent or no driver offers a platform. Run `opencl-exporter doctor`."}
      - alert: OpenCLWrongResult
        expr: opencl:fault{alertname="OpenCLWrongResult"}
        labels: {severity: page}
        annotations:
          summary: |-
            {{ if $labels.device_id }}{{ $labels.model }} ({{ $labels.device_id }}){{ else }}More than one device{{ end }} on {{ $labels.instance }} computed a wrong result
            {{- if not $labels.device_id }}
            {{- $cards := printf "opencl_device_info{job=%q, instance=%q} and on (job, instance, device_id) opencl:fault_reported{alertname='OpenCLWrongResult'}" $labels.job $labels.instance }}
            {{- range $i, $card := printf "topk by (device_id) (1, %s)" $cards | query | sortByLabel "device_id" }}
            {{- if $i }},{{ else }}:{{ end }} {{ $card.Labels.model }} ({{ $card.Labels.device_id }}){{ end }}{{ end }}
          description: "Jobs on it may be wrong too. Drain it, then run `opencl-exporter probe{{ with $labels.device_id }} {{ . }}{{ end }}`."
      - alert: OpenCLProbeFailing
        expr: opencl:fault{alertname="OpenCLProbeFailing"}
        for: 10m
        labels: {severity: page}
        annotations: {summary: "{{ $labels.model }} ({{ $labels.device_id }}) on {{ $labels.instance }} fails its probes",
          description: "Two or more in a row have failed. `opencl-exporter probe {{ $labels.device_id }}` prints the error."}
      - alert: OpenCLDriverProbesFailing
        expr: opencl:fault{alertname="OpenCLDriverProbesFailing"}
        for: 10m
        labels: {severity: page}
        annotations:
          summary: |-
            {{ with $labels.driver }}OpenCL driver {{ . }}{{ else }}More than one OpenCL driver{{ end }} on {{ $labels.instance }} fails its probes on every device
            {{- $driver := and $labels.driver (printf ", driver=%q" $labels.driver) }}
            {{- $cards := printf "opencl:card_failing_info{job=%q, instance=%q%s} and on (job, instance, driver) opencl:fault_reported{alertname='OpenCLDriverProbesFailing'}" $labels.job $labels.instance $driver }}
            {{- range $i, $card := printf "topk by (device_id) (1, %s)" $cards | query | sortByLabel "device_id" }}
            {{- if $i }},{{ else }}:{{ end }} {{ $card.Labels.model }} ({{ $card.Labels.device_id }}){{ end }}
          description: "Suspect the driver or its compiler. `opencl-exporter probe` prints the error."
      - alert: OpenCLWorkerStuck
        expr: opencl:fault{alertname="OpenCLWorkerStuck"}
        for: 5m
        labels: {severity: page}
        annotations:
          summary: |-
            {{ with $labels.driver }}OpenCL driver {{ . }}{{ else }}More than one OpenCL driver{{ end }} on {{ $labels.instance }} hangs, and its worker cannot be killed
            {{- $driver := and $labels.driver (printf ", driver=%q" $labels.driver) }}
            {{- $cards := printf "opencl_device_info{job=%q, instance=%q%s} and on (job, instance, driver) opencl:fault_reported{alertname='OpenCLWorkerStuck'}" $labels.job $labels.instance $driver }}
            {{- range $i, $card := printf "topk by (device_id) (1, %s)" $cards | query | sortByLabel "device_id" }}
            {{- if $i }},{{ else }}:{{ end }} {{ $card.Labels.model }} ({{ $card.Labels.device_id }}){{ end }}
          description: "Its devices are no longer watched. Read the kernel log; it usually takes a reboot."
      - alert: OpenCLExporterDown
        expr: opencl:fault{alertname="OpenCLExporterDown"}
        for: 10m
        labels: {severity: page}
        annotations: {summary: "opencl-exporter on {{ $labels.instance }} does not answer",
          description: "Its devices are not watched. Check the host, then `systemctl status opencl-exporter`."}
      - alert: OpenCLDriverUnusable
        expr: opencl:fault{alertname="OpenCLDriverUnusable"}
        for: 30m
        labels: {severity: ticket}
        annotations: {summary: "OpenCL driver {{ $labels.driver }} on {{ $labels.instance }} does not work and has no known device",
          description: "Probably a leftover .icd file. `opencl-exporter doctor` names it."}
      - alert: OpenCLBandwidthDropped
        expr: opencl:fault{alertname="OpenCLBandwidthDropped"}
        for: 1h
        labels: {severity: ticket}
        annotations: {summary: "{{ $labels.model }} ({{ $labels.device_id }}) on {{ $labels.instance }} has under 70% of its usual bandwidth",
          description: "Look for throttling, a power cap, a narrowed link or a new driver."}
      - alert: OpenCLBandwidthBelowPeers
        expr: opencl:fault{alertname="OpenCLBandwidthBelowPeers"}
        for: 1h
        labels: {severity: ticket}
        annotations: {summary: "{{ $labels.model }} ({{ $labels.device_id }}) on {{ $labels.instance }} has under 70% of its model's median bandwidth",
          description: "Compare its clocks, cooling and driver with those of the same model on other hosts."}
      - alert: OpenCLLinkNarrowed
        expr: opencl:fault{alertname="OpenCLLinkNarrowed"}
        for: 30m
        labels: {severity: ticket}
        annotations: {summary: "{{ $labels.model }} ({{ $labels.device_id }}) on {{ $labels.instance }} uses fewer PCIe lanes than card and slot allow",
          description: "Reseat the card and its riser."}
      - alert: OpenCLReadingsStale
        expr: opencl:fault{alertname="OpenCLReadingsStale"}
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: |-
            OpenCL driver {{ $labels.driver }} on {{ $labels.instance }} is no longer being asked for its devices
            {{- range $i, $card := printf "opencl_device_info{job=%q, instance=%q, driver=%q}" $labels.job $labels.instance $labels.driver | query | sortByLabel "device_id" }}
            {{- if $i }},{{ else }}:{{ end }} {{ $card.Labels.model }} ({{ $card.Labels.device_id }}){{ end }}
          description: "A lost card would go unnoticed. Read the log, then restart opencl-exporter."
      - alert: OpenCLNoRecentProbe
        expr: opencl:fault{alertname="OpenCLNoRecentProbe"}
        for: 1h
        labels: {severity: ticket}
        annotations: {summary: "{{ $labels.model }} ({{ $labels.device_id }}) on {{ $labels.instance }} has not been probed for a day or more",
          description: "opencl_probe_skips_total tells why: always busy, a forgotten pause, or no compiler."}
      - alert: OpenCLInventoryNotSaved
        expr: opencl:fault{alertname="OpenCLInventoryNotSaved"}
        for: 15m
        labels: {severity: ticket}
        annotations: {summary: "opencl-exporter on {{ $labels.instance }} cannot save its inventory",
          description: "A restart may forget a missing card. Check space and permissions in the state directory."}

  - name: opencl-probes
    interval: 2m
    rules:
      # Since when, by Prometheus's clock, a card's last success has stood still. The rule after it keeps the value to compare with.
      - record: opencl:card_unprobed_since
        expr: (opencl:card_unprobed_since
            unless max by (job, instance, device_id) (opencl_probe_last_success_timestamp_seconds) != opencl:card_last_success
            or time() * group by (job, instance, device_id) (opencl_device_probe_enabled == 1))
          and on (job, instance, device_id) (opencl_device_probe_enabled == 1 or opencl_device_present == 0
            or opencl:card_unprobed_since and on (job, instance) (last_over_time(opencl:exporter[10m]) unless on (job, instance) opencl_up))
      - record: opencl:card_last_success
        expr: max by (job, instance, device_id) (opencl_probe_last_success_timestamp_seconds)
          or (opencl:card_last_success or 0 * opencl:card_unprobed_since) and opencl:card_unprobed_since
      # The first probe of a CPU runs even on a loaded host, so it is left out.
      - record: opencl:bandwidth
        expr: max by (job, instance, platform, device_id, operation) (opencl_probe_bandwidth_bytes_per_second)
          * on (job, instance, platform, device_id) group_left (model) topk by (job, instance, platform, device_id) (1,
            opencl_device_info unless on (job, instance, platform, device_id) (
              opencl_device_info{device_type="cpu"} and on (job, instance, platform, device_id) opencl_probe_runs_total < 2))
      # Transfers are compared with a card's own past only: between hosts they differ with the slot.
      - record: opencl:bandwidth_low
        labels: {against: peers}
        expr: group by (job, instance, platform, device_id) (opencl:bandwidth{operation=~"read|write|copy"}
            < on (model, platform, operation) group_left () 0.7 * (
              quantile by (model, platform, operation) (0.5, opencl:bandwidth) and count by (model, platform, operation) (opencl:bandwidth) >= 3))
      - record: opencl:bandwidth_low
        labels: {against: past}
        expr: group by (job, instance, platform, device_id) (opencl:bandwidth < 0.7 * last_over_time(opencl:bandwidth_usual[1h]))
      # The timestamp of the probe that first read low. It stays until a reading says otherwise.
      - record: opencl:bandwidth_low_at
        expr: opencl:bandwidth_low_at and (opencl:bandwidth_low
            or opencl:bandwidth_low_at and on (job, instance, device_id) opencl:card_unprobed_since
              unless on (job, instance, platform, device_id) opencl:bandwidth)
          or opencl:bandwidth_low * on (job, instance, platform, device_id) group_left ()
            max by (job, instance, platform, device_id) (opencl_probe_last_success_timestamp_seconds)
          or opencl:bandwidth_low

  - name: opencl-history
    interval: 15m
    rules:
      # A sparse copy keeps a week cheap to read.
      - record: opencl:bandwidth_sampled
        expr: opencl:bandwidth
      - record: opencl:bandwidth_usual
        expr: quantile_over_time(0.8, opencl:bandwidth_sampled[7d])
