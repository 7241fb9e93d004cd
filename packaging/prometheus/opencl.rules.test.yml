# promtool test rules opencl.rules.test.yml
#
# Most tests ask for how many evaluations each alert has fired, so a late, reset, doubled or extra alert fails them.
# A series is written out where it is first used (&name) and referred to afterwards (*name); *name_1 is that series at 1 throughout.
rule_files: [opencl.rules.yml]
evaluation_interval: 1m
group_eval_order: [opencl-probes, opencl-history, opencl]

tests:
  - name: a healthy host raises nothing
    interval: 1m
    input_series: [&up_1 {series: &up 'up{job="gpus", instance="n1"}', values: 1x600}, &opencl_1 {series: &opencl 'opencl_up{job="gpus", instance="n1"}', values: 1x600},
      &driver_1 {series: &driver 'opencl_driver_up{job="gpus", instance="n1", driver="nv"}', values: 1x600},
      &a_info_1 {series: &a_info 'opencl_device_info{job="gpus", instance="n1", platform="P", device_id="a", driver="nv", model="T4", device_type="gpu"}', values: 1x600},
      &a_present_1 {series: &a_present 'opencl_device_present{job="gpus", instance="n1", platform="P", device_id="a"}', values: 1x600},
      {series: &a_available 'opencl_device_available{job="gpus", instance="n1", platform="P", device_id="a"}', values: 1x600},
      {series: &a_failures 'opencl_probe_consecutive_failures{job="gpus", instance="n1", platform="P", device_id="a", reason="timeout"}', values: 0x60},
      {series: &a_wrong 'opencl_probe_consecutive_failures{job="gpus", instance="n1", platform="P", device_id="a", reason="wrong_result"}', values: 0x60},
      {series: &stuck 'opencl_exporter_stuck_workers{job="gpus", instance="n1", driver="nv"}', values: 0x60},
      &expected_1 {series: &expected 'opencl_devices_expected{job="gpus", instance="n1", match="gpu"}', values: 1x600},
      &found_1 {series: &found 'opencl_devices_found{job="gpus", instance="n1", match="gpu"}', values: 1x600},
      {series: &saved 'opencl_exporter_state_ok{job="gpus", instance="n1"}', values: 1x600},
      {series: &a_width 'opencl_device_pcie_link_width{job="gpus", instance="n1", platform="P", device_id="a"}', values: 16x60},
      {series: &a_max_width 'opencl_device_pcie_max_link_width{job="gpus", instance="n1", platform="P", device_id="a"}', values: 16x60},
      {series: &asked 'opencl_driver_enumeration_timestamp_seconds{job="gpus", instance="n1", driver="nv"}', values: 0+60x60},
      {series: &ask_interval 'opencl_exporter_enumerate_interval_seconds{job="gpus", instance="n1"}', values: 15x60}]
    promql_expr_test: [{expr: &fired 'sum by (alertname, device_id, driver) (count_over_time(ALERTS{alertstate="firing"}[3d]))', eval_time: 40m, exp_samples: []}]
  - name: a missing card pages once, not as unavailable or as one too few
    interval: 1m
    input_series: [*up_1, *opencl_1, *driver_1, *a_info_1,
      &b_info_1 {series: &b_info 'opencl_device_info{job="gpus", instance="n1", platform="P", device_id="b", driver="nv", model="T4", device_type="gpu"}', values: 1x600},
      &b_present_1 {series: &b_present 'opencl_device_present{job="gpus", instance="n1", platform="P", device_id="b"}', values: 1x600}, {series: *a_present, values: 1x9 0x50},
      {series: *a_available, values: 1x9 0x50}, {series: 'opencl_device_on_bus{job="gpus", instance="n1", platform="P", device_id="a"}', values: 1x9 0x50},
      {series: *expected, values: 2x60}, {series: *found, values: 2x9 1x50}]
    promql_expr_test: [{expr: *fired, eval_time: 40m, exp_samples: [{labels: '{alertname="OpenCLDeviceMissing", device_id="a"}', value: 26}]}]
    alert_rule_test: [{eval_time: 40m, alertname: OpenCLDeviceMissing, exp_alerts: [{exp_labels: {severity: page, job: gpus, instance: n1, device_id: a, model: T4},
      exp_annotations: {summary: "T4 (a) on n1 is missing", description: "It has left the PCI bus: suspect the hardware. Run `opencl-exporter doctor`. If it is gone for good, run `opencl-exporter forget a`."}}]}]
  - name: a card that is away for three minutes pages nobody
    interval: 1m
    input_series: [*up_1, *opencl_1, *driver_1, *a_info_1, {series: *a_present, values: 1x9 0x2 1x50}]
    promql_expr_test: [{expr: *fired, eval_time: 40m, exp_samples: []}]
  - name: a card that returns ends its page
    interval: 1m
    input_series: [*up_1, *opencl_1, *driver_1, *a_info_1, {series: *a_present, values: 0x19 1x40}]
    promql_expr_test: [{expr: *fired, eval_time: 40m, exp_samples: [{labels: '{alertname="OpenCLDeviceMissing", device_id="a"}', value: 15}]}]
  - name: the presence series alone is enough to page by name, and to resolve
    interval: 1m
    input_series: [{series: 'opencl_device_present{job="gpus", instance="n1", platform="P", device="Tesla T4", driver_version="1", device_id="a"}', values: 0x9 1x10}]
    promql_expr_test: [{expr: *fired, eval_time: 20m, exp_samples: [{labels: '{alertname="OpenCLDeviceMissing", device_id="a"}', value: 5}]}]
    alert_rule_test: [{eval_time: 8m, alertname: OpenCLDeviceMissing, exp_alerts: [{exp_labels: {severity: page, job: gpus, instance: n1, device_id: a, model: Tesla T4},
      exp_annotations: {summary: "Tesla T4 (a) on n1 is missing", description: "Run `opencl-exporter doctor`. If it is gone for good, run `opencl-exporter forget a`."}}]}]
  - name: a forgotten card ends its page
    interval: 1m
    input_series: [*up_1, *opencl_1, *driver_1, {series: *a_info, values: 1x19 stale}, {series: *a_present, values: 0x19 stale}]
    promql_expr_test: [{expr: *fired, eval_time: 40m, exp_samples: [{labels: '{alertname="OpenCLDeviceMissing", device_id="a"}', value: 15}]}]
  - name: a driver's only card is named
    interval: 1m
    input_series: [*up_1, *driver_1, {series: *opencl, values: 1x9 0x50}, *a_info_1, {series: *a_present, values: 1x9 0x50}, *expected_1, {series: *found, values: 1x9 0x50}]
    promql_expr_test: [{expr: *fired, eval_time: 40m, exp_samples: [{labels: '{alertname="OpenCLDeviceMissing", device_id="a"}', value: 26}]}]
  - name: one card under two platforms is one page
    interval: 1m
    input_series: [*up_1, *opencl_1, *driver_1, *a_info_1,
      &a_mesa_info_1 {series: 'opencl_device_info{job="gpus", instance="n1", platform="M", device_id="a", driver="mesa", model="Tesla", device_type="gpu"}', values: 1x600},
      {series: *a_present, values: 1x9 0x50}, {series: &a_mesa_present 'opencl_device_present{job="gpus", instance="n1", platform="M", device_id="a"}', values: 1x19 0x40}]
    promql_expr_test: [{expr: *fired, eval_time: 40m, exp_samples: [{labels: '{alertname="OpenCLDeviceMissing", device_id="a"}', value: 26}]}]
  - name: a missing card's page outlasts a restart
    interval: 1m
    input_series: [{series: *up, values: 1x19 0x1 1x40}, {series: *opencl, values: 1x19 stale _x2 1x40}, {series: *driver, values: 1x19 stale _x2 1x40},
      {series: *a_info, values: 1x19 stale _ 1x40}, {series: *a_present, values: 0x19 stale _ 0x40}]
    promql_expr_test: [{expr: *fired, eval_time: 40m, exp_samples: [{labels: '{alertname="OpenCLDeviceMissing", device_id="a"}', value: 36}]}]
  - name: a restart does not delay a page
    interval: 1m
    input_series: [{series: *up, values: 1x2 0 1x40}, {series: *a_info, values: 1x2 stale 1x40}, {series: *a_present, values: 0x2 stale 0x40}]
    promql_expr_test: [{expr: *fired, eval_time: 40m, exp_samples: [{labels: '{alertname="OpenCLDeviceMissing", device_id="a"}', value: 36}]}]
  - name: a new pod and driver version that overlap the old neither reset nor double a page
    interval: 1m
    input_series: [{series: &old_up 'up{job="gpus", instance="n1", team="x", pod="old"}', values: 1x19},
      {series: &old_info 'opencl_device_info{job="gpus", instance="n1", team="x", pod="old", platform="P", device_id="a", driver_version="1", driver="nv", model="T4", device_type="gpu"}', values: 1x19},
      {series: &old_present 'opencl_device_present{job="gpus", instance="n1", team="x", pod="old", platform="P", device_id="a", driver_version="1"}', values: 0x19},
      {series: &new_up 'up{job="gpus", instance="n1", team="x", pod="new"}', values: _x20 1x40},
      {series: &new_info 'opencl_device_info{job="gpus", instance="n1", team="x", pod="new", platform="P", device_id="a", driver_version="2", driver="nv", model="T4", device_type="gpu"}', values: _x20 1x40},
      {series: &new_present 'opencl_device_present{job="gpus", instance="n1", team="x", pod="new", platform="P", device_id="a", driver_version="2"}', values: _x20 0x40}]
    promql_expr_test: [{expr: *fired, eval_time: 40m, exp_samples: [{labels: '{alertname="OpenCLDeviceMissing", device_id="a"}', value: 36}]}]
    alert_rule_test: [{eval_time: 40m, alertname: OpenCLDeviceMissing, exp_alerts: [{exp_labels: {severity: page, job: gpus, instance: n1, team: x, device_id: a, model: T4},
      exp_annotations: {summary: "T4 (a) on n1 is missing", description: "Run `opencl-exporter doctor`. If it is gone for good, run `opencl-exporter forget a`."}}]}]
  - name: a page outlasts minutes without a pod
    interval: 1m
    input_series: [{series: *old_up, values: 1x19 stale}, {series: *old_info, values: 1x19 stale}, {series: *old_present, values: 0x19 stale},
      {series: *new_up, values: _x26 1x40}, {series: *new_info, values: _x26 1x40}, {series: *new_present, values: _x26 0x40}]
    promql_expr_test: [{expr: *fired, eval_time: 40m, exp_samples: [{labels: '{alertname="OpenCLDeviceMissing", device_id="a"}', value: 36}]}]
  - name: a reboot pages nobody, even when the card goes first
    interval: 1m
    input_series: [{series: *up, values: 1x9 0x7 1x40}, {series: *a_info, values: 1x9 stale _x7 1x40}, {series: *a_present, values: 1x8 0 stale _x7 1x40}]
    promql_expr_test: [{expr: *fired, eval_time: 40m, exp_samples: []}]
  - name: a card handed to vfio-pci pages nobody
    interval: 1m
    input_series: [*up_1, *opencl_1, *driver_1, *a_info_1, *b_info_1, *b_present_1, {series: *a_present, values: 0x60}, {series: *a_available, values: 0x60},
      &a_vfio_1 {series: 'opencl_device_kernel_driver_info{job="gpus", instance="n1", platform="P", device_id="a", kernel_driver="vfio-pci"}', values: 1x600},
      {series: *expected, values: 2x60}, *found_1]
    promql_expr_test: [{expr: *fired, eval_time: 40m, exp_samples: []}]
  - name: all cards handed to vfio-pci page nobody
    interval: 1m
    input_series: [*up_1, {series: *opencl, values: 0x60}, {series: *driver, values: 0x60}, *a_info_1, *b_info_1, {series: *a_present, values: 0x60},
      {series: *b_present, values: 0x60}, *a_vfio_1,
      {series: 'opencl_device_kernel_driver_info{job="gpus", instance="n1", platform="P", device_id="b", kernel_driver="vfio-pci"}', values: 1x600},
      {series: *expected, values: 2x60}, {series: *found, values: 0x60}]
    promql_expr_test: [{expr: *fired, eval_time: 40m, exp_samples: []}]
  - name: a driver that is down or uninstalled is one page
    interval: 1m
    input_series: [*up_1, {series: *opencl, values: 1x9 0x50}, {series: *driver, values: 1x9 0x50}, *a_info_1, *b_info_1, {series: *a_present, values: 1x9 0x50},
      {series: *b_present, values: 1x9 0x50}, {series: *expected, values: 2x60}, {series: *found, values: 2x9 0x50}]
    promql_expr_test: [{expr: *fired, eval_time: 40m, exp_samples: [{labels: '{alertname="OpenCLDriverDown", driver="nv"}', value: 21}]}]
    alert_rule_test: [{eval_time: 40m, alertname: OpenCLDriverDown, exp_alerts: [{exp_labels: {severity: page, job: gpus, instance: n1, driver: nv},
      exp_annotations: {summary: "OpenCL driver nv on n1 is down or has lost all its devices: T4 (a), T4 (b)", description: "Run `opencl-exporter doctor`. If it was removed on purpose, run `opencl-exporter forget --missing`."}}]}]
  - name: a driver that answers with no card is one page
    interval: 1m
    input_series: [*up_1, *opencl_1, *driver_1, *a_info_1, *b_info_1, {series: *a_present, values: 1x9 0x50}, {series: *b_present, values: 1x9 0x50}]
    promql_expr_test: [{expr: *fired, eval_time: 40m, exp_samples: [{labels: '{alertname="OpenCLDriverDown", driver="nv"}', value: 21}]}]
  - name: two drivers that lose the same cards are one page
    interval: 1m
    input_series: [*up_1, *opencl_1, *driver_1, *a_info_1, *b_info_1, {series: *a_present, values: 1x9 0x50}, {series: *b_present, values: 1x9 0x50}, *a_mesa_info_1,
      &b_mesa_info_1 {series: 'opencl_device_info{job="gpus", instance="n1", platform="M", device_id="b", driver="mesa", model="Tesla", device_type="gpu"}', values: 1x600},
      {series: *a_mesa_present, values: 1x11 0x50},
      {series: &b_mesa_present 'opencl_device_present{job="gpus", instance="n1", platform="M", device_id="b"}', values: 1x11 0x50}]
    promql_expr_test: [{expr: *fired, eval_time: 40m, exp_samples: [{labels: '{alertname="OpenCLDriverDown", driver="nv"}', value: 21}]}]
  - name: a driver upgrade pages nobody
    interval: 1m
    input_series: [*up_1, {series: *opencl, values: 1x9 0x7 1x40}, {series: *driver, values: 1x9 0x7 1x40}, *a_info_1, *b_info_1, {series: *a_present, values: 1x9 0x7 1x40},
      {series: *b_present, values: 1x9 0x7 1x40}]
    promql_expr_test: [{expr: *fired, eval_time: 40m, exp_samples: []}]
  - name: a driver's page outlasts a slow restart
    interval: 1m
    input_series: [{series: *up, values: 1x19 0 1x40}, {series: *opencl, values: 0x19 stale _x7 0x40}, {series: *driver, values: 0x19 stale _x7 0x40},
      {series: *a_info, values: 1x19 stale 1x40}, {series: *a_present, values: 0x19 stale 0x40}]
    promql_expr_test: [{expr: *fired, eval_time: 40m, exp_samples: [{labels: '{alertname="OpenCLDriverDown", driver="nv"}', value: 31}]}]
  - name: a card's page goes on when its driver fails later
    interval: 1m
    input_series: [*up_1, {series: *driver, values: 1x19 0x40}, *a_info_1, *b_info_1, {series: *a_present, values: 0x60}, {series: *b_present, values: 1x19 0x40}]
    promql_expr_test: [{expr: *fired, eval_time: 40m, exp_samples: [
      {labels: '{alertname="OpenCLDeviceMissing", device_id="a"}', value: 36}, {labels: '{alertname="OpenCLDriverDown", driver="nv"}', value: 11}]}]
  - name: a hang with its stuck worker is one page
    interval: 1m
    input_series: [*up_1, {series: *opencl, values: 1x9 0x50}, {series: *driver, values: 1x9 0x50}, {series: *stuck, values: 0x10 1x50}, *a_info_1, *b_info_1,
      {series: *a_present, values: 1x9 0x50}, {series: *b_present, values: 1x9 0x50}]
    promql_expr_test: [{expr: *fired, eval_time: 40m, exp_samples: [{labels: '{alertname="OpenCLDriverDown", driver="nv"}', value: 21}]}]
  - name: a stuck probe is one page, with nothing about stale readings
    interval: 1m
    input_series: [*up_1, *opencl_1, *driver_1, {series: *stuck, values: 1x600}, *a_info_1, *a_present_1, {series: *a_failures, values: 2x60},
      &asked_1 {series: *asked, values: 1x600}, {series: *ask_interval, values: 15x60}]
    promql_expr_test: [{expr: *fired, eval_time: 40m, exp_samples: [{labels: '{alertname="OpenCLWorkerStuck", driver="nv"}', value: 36}]}]
    alert_rule_test: [{eval_time: 40m, alertname: OpenCLWorkerStuck, exp_alerts: [{exp_labels: {severity: page, job: gpus, instance: n1, driver: nv},
      exp_annotations: {summary: "OpenCL driver nv on n1 hangs, and its worker cannot be killed: T4 (a)", description: "Its devices are no longer watched. Read the kernel log; it usually takes a reboot."}}]}]
  - name: a stuck worker's page outlasts a restart that finds the driver hanging
    interval: 1m
    input_series: [{series: *up, values: 1x19 0 1x40}, {series: *opencl, values: 1x19 stale _ 0x40}, {series: *driver, values: 1x19 stale _ 0x40},
      {series: *stuck, values: 1x19 stale 0 0 1x40}, {series: *a_info, values: 1x19 stale 1x40}, {series: *a_present, values: 1x19 stale 1 0x40}]
    promql_expr_test: [{expr: *fired, eval_time: 40m, exp_samples: [{labels: '{alertname="OpenCLWorkerStuck", driver="nv"}', value: 36}]}]
  - name: a card that hangs two drivers is one page, across a restart
    interval: 1m
    input_series: [{series: *up, values: 1x9 0 1x20}, {series: *opencl, values: 1x9 stale _ 0x20}, {series: *driver, values: 1x9 stale _ 0x20},
      {series: &mesa 'opencl_driver_up{job="gpus", instance="n1", driver="mesa"}', values: 1x9 stale _ 0x20}, *a_info_1,
      {series: 'opencl_device_info{job="gpus", instance="n1", platform="M", device_id="a", driver="mesa", model="T4"}', values: 1x30}, {series: *stuck, values: 1x9 stale 0 0 1x20},
      {series: 'opencl_exporter_stuck_workers{job="gpus", instance="n1", driver="mesa"}', values: 1x9 stale 0 0 1x20}]
    promql_expr_test: [{expr: *fired, eval_time: 25m, exp_samples: [{labels: '{alertname="OpenCLWorkerStuck"}', value: 21}]}]
    alert_rule_test: [{eval_time: 25m, alertname: OpenCLWorkerStuck, exp_alerts: [{exp_labels: {severity: page, job: gpus, instance: n1},
      exp_annotations: {summary: "More than one OpenCL driver on n1 hangs, and its worker cannot be killed: T4 (a)", description: "Its devices are no longer watched. Read the kernel log; it usually takes a reboot."}}]}]
  - name: a worker that dies late pages nobody
    interval: 1m
    input_series: [*up_1, *opencl_1, *driver_1, {series: *stuck, values: 0x9 1x2 0x50}]
    promql_expr_test: [{expr: *fired, eval_time: 40m, exp_samples: []}]
  - name: two drivers that lose different cards are two pages
    interval: 1m
    input_series: [*up_1, {series: *driver, values: 1x9 0x50}, {series: *mesa, values: 1x9 0x50}, *a_info_1,
      *b_mesa_info_1, {series: *a_present, values: 1x9 0x50}, {series: *b_mesa_present, values: 1x9 0x50}]
    promql_expr_test: [{expr: *fired, eval_time: 40m, exp_samples: [
      {labels: '{alertname="OpenCLDriverDown", driver="nv"}', value: 21}, {labels: '{alertname="OpenCLDriverDown", driver="mesa"}', value: 21}]}]
  - name: a stale .icd file is a ticket
    interval: 1m
    input_series: [*up_1, *opencl_1, *driver_1, {series: *mesa, values: 0x60}, *a_info_1, *a_present_1]
    promql_expr_test: [{expr: *fired, eval_time: 40m, exp_samples: [{labels: '{alertname="OpenCLDriverUnusable", driver="mesa"}', value: 11}]}]
    alert_rule_test: [{eval_time: 40m, alertname: OpenCLDriverUnusable, exp_alerts: [{exp_labels: {severity: ticket, job: gpus, instance: n1, driver: mesa},
      exp_annotations: {summary: "OpenCL driver mesa on n1 does not work and has no known device", description: "Probably a leftover .icd file. `opencl-exporter doctor` names it."}}]}]
  - name: no OpenCL at all is one page, across a restart
    interval: 1m
    input_series: [{series: *up, values: 1x19 0 1x40}, {series: *opencl, values: 0x19 stale _ 0x40}, {series: *driver, values: 0x19 stale 0x40},
      {series: *expected, values: 2x19 stale 2x40}, {series: *found, values: 0x19 stale 0x40}]
    promql_expr_test: [{expr: *fired, eval_time: 40m, exp_samples: [{labels: '{alertname="OpenCLNotWorking"}', value: 31}]}]
    alert_rule_test: [{eval_time: 40m, alertname: OpenCLNotWorking, exp_alerts: [{exp_labels: {severity: page, job: gpus, instance: n1},
      exp_annotations: {summary: "n1 has no working OpenCL platform", description: "The loader is absent or no driver offers a platform. Run `opencl-exporter doctor`."}}]}]
  - name: a card that was never seen pages
    interval: 1m
    input_series: [*up_1, *opencl_1, *driver_1, *a_info_1, *a_present_1, {series: *expected, values: 2x60}, *found_1]
    promql_expr_test: [{expr: *fired, eval_time: 40m, exp_samples: [{labels: '{alertname="OpenCLFewerDevicesThanExpected"}', value: 31}]}]
    alert_rule_test: [{eval_time: 40m, alertname: OpenCLFewerDevicesThanExpected, exp_alerts: [{exp_labels: {severity: page, job: gpus, instance: n1, match: gpu},
      exp_annotations: {summary: "n1 has fewer devices matching gpu than expected", description: "Compare `opencl-exporter list` with `lspci` and with --devices.expect."}}]}]
  - name: a shortfall that is made up ends its page, with no other series of the exporter
    interval: 1m
    input_series: [*up_1, *a_present_1, {series: *expected, values: 2x14 1x10}, *found_1]
    promql_expr_test: [{expr: *fired, eval_time: 20m, exp_samples: [{labels: '{alertname="OpenCLFewerDevicesThanExpected"}', value: 5}]}]
  - name: an unavailable card is one page
    interval: 1m
    input_series: [*up_1, *opencl_1, *driver_1, *a_info_1, *a_present_1, {series: *a_available, values: 0x60}, {series: *a_failures, values: 2x60}]
    promql_expr_test: [{expr: *fired, eval_time: 40m, exp_samples: [{labels: '{alertname="OpenCLDeviceUnavailable", device_id="a"}', value: 36}]}]
    alert_rule_test: [{eval_time: 40m, alertname: OpenCLDeviceUnavailable, exp_alerts: [{exp_labels: {severity: page, job: gpus, instance: n1, device_id: a, model: T4},
      exp_annotations: {summary: "T4 (a) on n1 is unavailable", description: "Its driver lists it but takes no work for it. Read the kernel log, and reset the card or reboot."}}]}]
  - name: cards that become unavailable together are one page, through a restart, an upgrade and the return of one
    interval: 1m
    input_series: [{series: *up, values: 1x9 0 1x40}, {series: *driver, values: 1x9 stale 1x3 0x6 1x20},
      {series: *a_info, values: 1x9 stale 1x40}, {series: *b_info, values: 1x9 stale 1x40}, {series: *a_available, values: 0x9 stale 0x18 1x20},
      {series: &b_available 'opencl_device_available{job="gpus", instance="n1", platform="P", device_id="b"}', values: 1x1 0x7 stale 0x23 1x10}]
    promql_expr_test: [{expr: *fired, eval_time: 40m, exp_samples: [{labels: '{alertname="OpenCLDeviceUnavailable"}', value: 28}]}]
    alert_rule_test: [{eval_time: 25m, alertname: OpenCLDeviceUnavailable, exp_alerts: [{exp_labels: {severity: page, job: gpus, instance: n1},
      exp_annotations: {summary: "More than one device on n1 is unavailable: T4 (a), T4 (b)", description: "Its driver lists it but takes no work for it. Read the kernel log, and reset the card or reboot."}}]}]
  - name: an unavailable card's page does not hide a later one
    interval: 1m
    input_series: [*up_1, *a_info_1, *b_info_1, *a_present_1, {series: *a_available, values: 0x20}, {series: *b_available, values: 1x9 0x10}]
    promql_expr_test: [{expr: *fired, eval_time: 20m, exp_samples: [
      {labels: '{alertname="OpenCLDeviceUnavailable", device_id="a"}', value: 16}, {labels: '{alertname="OpenCLDeviceUnavailable"}', value: 6}]}]
  - name: one failed probe pages nobody, though the card is busy ever after
    interval: 1m
    input_series: [*up_1, *opencl_1, *driver_1, *a_info_1, *a_present_1, &a_failures_1 {series: *a_failures, values: 1x600},
      {series: 'opencl_probe_skips_total{job="gpus", instance="n1", platform="P", device_id="a", reason="busy"}', values: 0+1x60}]
    promql_expr_test: [{expr: *fired, eval_time: 40m, exp_samples: []}]
  - name: one failed probe under each of two platforms pages nobody
    interval: 1m
    input_series: [*up_1, *opencl_1, *driver_1, *a_info_1, *a_mesa_info_1, *a_failures_1,
      {series: 'opencl_probe_consecutive_failures{job="gpus", instance="n1", platform="M", device_id="a", reason="timeout"}', values: 1x600}]
    promql_expr_test: [{expr: *fired, eval_time: 40m, exp_samples: []}]
  - name: failing probes page
    interval: 1m
    input_series: [*up_1, *opencl_1, *driver_1, *a_info_1, *b_info_1, {series: *a_failures, values: 1x9 2x50},
      {series: &b_failures 'opencl_probe_consecutive_failures{job="gpus", instance="n1", platform="P", device_id="b", reason="timeout"}', values: 0x60}]
    promql_expr_test: [{expr: *fired, eval_time: 40m, exp_samples: [{labels: '{alertname="OpenCLProbeFailing", device_id="a"}', value: 21}]}]
    alert_rule_test: [{eval_time: 40m, alertname: OpenCLProbeFailing, exp_alerts: [{exp_labels: {severity: page, job: gpus, instance: n1, device_id: a, model: T4},
      exp_annotations: {summary: "T4 (a) on n1 fails its probes", description: "Two or more in a row have failed. `opencl-exporter probe a` prints the error."}}]}]
  - name: a failing probe keeps its page across a driver upgrade
    interval: 1m
    input_series: [{series: *old_up, values: 1x600}, {series: *driver, values: 1x19 0x5 1x40}, {series: *old_info, values: 1x25 stale},
      {series: *old_present, values: 1x19 0x5 stale},
      {series: 'opencl_probe_consecutive_failures{job="gpus", instance="n1", team="x", pod="old", platform="P", device_id="a", driver_version="1", reason="timeout"}', values: 2x19 stale},
      {series: *new_info, values: _x26 1x40}, {series: *new_present, values: _x26 1x40},
      {series: 'opencl_probe_consecutive_failures{job="gpus", instance="n1", team="x", pod="new", platform="P", device_id="a", driver_version="2", reason="timeout"}', values: _x26 2x40}]
    promql_expr_test: [{expr: *fired, eval_time: 40m, exp_samples: [{labels: '{alertname="OpenCLProbeFailing", device_id="a"}', value: 31}]}]
  - name: a failing card that then drops out has one page at a time
    interval: 1m
    input_series: [*up_1, *opencl_1, *driver_1, *a_info_1, {series: *a_present, values: 1x19 0x40}, {series: *a_failures, values: 2x19 stale}]
    promql_expr_test: [{expr: *fired, eval_time: 40m, exp_samples: [
      {labels: '{alertname="OpenCLProbeFailing", device_id="a"}', value: 14}, {labels: '{alertname="OpenCLDeviceMissing", device_id="a"}', value: 16}]}]
  - name: probes that fail on all of a driver's cards are one page
    interval: 1m
    input_series: [*up_1, *opencl_1, *driver_1, *a_info_1, *b_info_1, {series: *a_failures, values: 2x60}, {series: *b_failures, values: 1x1 2x60}]
    promql_expr_test: [{expr: *fired, eval_time: 40m, exp_samples: [{labels: '{alertname="OpenCLDriverProbesFailing", driver="nv"}', value: 29}]}]
    alert_rule_test: [{eval_time: 40m, alertname: OpenCLDriverProbesFailing, exp_alerts: [{exp_labels: {severity: page, job: gpus, instance: n1, driver: nv},
      exp_annotations: {summary: "OpenCL driver nv on n1 fails its probes on every device: T4 (a), T4 (b)", description: "Suspect the driver or its compiler. `opencl-exporter probe` prints the error."}}]}]
  - name: a driver's failing probes keep their page across a restart
    interval: 1m
    input_series: [{series: *up, values: 1x19 0 1x40}, {series: *opencl, values: 1x19 stale _ 1x40}, {series: *a_info, values: 1x19 stale 1x40},
      {series: *b_info, values: 1x19 stale 1x40}, {series: *a_failures, values: 2x19 stale 2x40}, {series: *b_failures, values: 2x19 stale 2x40}]
    promql_expr_test: [{expr: *fired, eval_time: 40m, exp_samples: [{labels: '{alertname="OpenCLDriverProbesFailing", driver="nv"}', value: 31}]}]
  - name: cards that fail their probes under two drivers are one page, also once they are unavailable
    interval: 1m
    input_series: [*up_1, *opencl_1, *a_info_1, *b_info_1, *a_mesa_info_1, *b_mesa_info_1, {series: *a_failures, values: 2x30}, {series: *b_failures, values: 2x30},
      {series: 'opencl_probe_consecutive_failures{job="gpus", instance="n1", platform="M", device_id="a", reason="build"}', values: 2x30},
      {series: 'opencl_probe_consecutive_failures{job="gpus", instance="n1", platform="M", device_id="b", reason="build"}', values: 2x30},
      {series: *a_available, values: 1x14 0x15}, {series: *b_available, values: 1x14 0x15}]
    promql_expr_test: [{expr: *fired, eval_time: 25m, exp_samples: [{labels: '{alertname="OpenCLDriverProbesFailing"}', value: 16}]}]
  - name: wrong results page at once and alone, and good probes end the page only after half an hour
    interval: 1m
    input_series: [*up_1, *opencl_1, *driver_1, *a_info_1, *a_present_1, {series: *a_wrong, values: 0x1 1x4 0x9 1x4 0x40}, {series: *a_failures, values: 0x2 2x3 0x50}]
    promql_expr_test: [{expr: *fired, eval_time: 55m, exp_samples: [{labels: '{alertname="OpenCLWrongResult", device_id="a"}', value: 50}]}]
    alert_rule_test: [{eval_time: 40m, alertname: OpenCLWrongResult, exp_alerts: [{exp_labels: {severity: page, job: gpus, instance: n1, device_id: a, model: T4},
      exp_annotations: {summary: "T4 (a) on n1 computed a wrong result", description: "Jobs on it may be wrong too. Drain it, then run `opencl-exporter probe a`."}}]}]
  - name: a wrong result between two scrapes pages, and one of long ago does not
    interval: 1m
    input_series: [*up_1, *opencl_1, *a_info_1, *b_info_1, {series: *a_wrong, values: 0x10},
      {series: 'opencl_probe_failures_total{job="gpus", instance="n1", platform="P", device_id="a", reason="wrong_result"}', values: 0x4 1x5},
      {series: 'opencl_probe_failures_total{job="gpus", instance="n1", platform="P", device_id="b", reason="wrong_result"}', values: 3x4 0x5}]
    promql_expr_test: [{expr: *fired, eval_time: 10m, exp_samples: [{labels: '{alertname="OpenCLWrongResult", device_id="a"}', value: 6}]}]
  - name: wrong results on several cards are one page
    interval: 1m
    input_series: [*up_1, *opencl_1, *a_info_1, *b_info_1, {series: *a_wrong, values: 1x10},
      {series: 'opencl_probe_consecutive_failures{job="gpus", instance="n1", platform="P", device_id="b", reason="wrong_result"}', values: 1x10}]
    promql_expr_test: [{expr: *fired, eval_time: 10m, exp_samples: [{labels: '{alertname="OpenCLWrongResult"}', value: 11}]}]
    alert_rule_test: [{eval_time: 10m, alertname: OpenCLWrongResult, exp_alerts: [{exp_labels: {severity: page, job: gpus, instance: n1},
      exp_annotations: {summary: "More than one device on n1 computed a wrong result: T4 (a), T4 (b)", description: "Jobs on it may be wrong too. Drain it, then run `opencl-exporter probe`."}}]}]
  - name: an exporter that is down pages for hours on end, whatever its job is called
    interval: 1m
    input_series: [{series: *up, values: 1x9 0x180}, {series: *opencl, values: 1x9 stale}, {series: 'up{job="gpus", instance="n3"}', values: 1x600},
      {series: 'up{job="node", instance="n1"}', values: 0x180}]
    promql_expr_test: [{expr: *fired, eval_time: 3h, exp_samples: [{labels: '{alertname="OpenCLExporterDown"}', value: 161}]}]
    alert_rule_test: [{eval_time: 40m, alertname: OpenCLExporterDown, exp_alerts: [{exp_labels: {severity: page, job: gpus, instance: n1},
      exp_annotations: {summary: "opencl-exporter on n1 does not answer", description: "Its devices are not watched. Check the host, then `systemctl status opencl-exporter`."}}]}]
  - name: an exporter that returns ends its page
    interval: 1m
    input_series: [{series: *up, values: 1 0x19 1x40}, {series: *opencl, values: 1 stale _x19 1x40}]
    promql_expr_test: [{expr: *fired, eval_time: 40m, exp_samples: [{labels: '{alertname="OpenCLExporterDown"}', value: 10}]}]
  - name: a target that never answered pages in a job of exporters, or by name
    interval: 1m
    input_series: [*up_1, *opencl_1, *driver_1, {series: &n2 'up{job="gpus", instance="n2"}', values: 0x60},
      {series: 'up{job="opencl", instance="n9"}', values: 0x60}]
    promql_expr_test: [{expr: *fired, eval_time: 40m, exp_samples: [{labels: '{alertname="OpenCLExporterDown"}', value: 62}]}]
  - name: another program in the exporters' job pages nobody
    interval: 1m
    input_series: [*up_1, *opencl_1, *driver_1, {series: *n2, values: 1x9 0x50}]
    promql_expr_test: [{expr: *fired, eval_time: 40m, exp_samples: []}]
  - name: a textfile collector's host is left to its own alerts
    interval: 1m
    input_series: [{series: *up, values: 1x9 0x50}, {series: *opencl, values: 1x9 stale},
      {series: 'node_exporter_build_info{job="gpus", instance="n1"}', values: 1x9 stale}]
    promql_expr_test: [{expr: *fired, eval_time: 40m, exp_samples: []}]
  - name: a host that sleeps pages nobody
    interval: 1m
    input_series: [{series: 'up{job="gpus", instance="n1", sleeps="true"}', values: 1x9 0x50}, {series: *opencl, values: 1x9 stale}]
    promql_expr_test: [{expr: *fired, eval_time: 40m, exp_samples: []}]
  - name: a pause raises nothing, even across a restart
    interval: 1m
    input_series: [*up_1, {series: 'opencl_exporter_paused{job="gpus", instance="n1", scope="all"}', values: 1x600}, {series: *opencl, values: 1x9 stale},
      {series: *driver, values: 1x9 stale}, *a_info_1, *a_present_1, *asked_1, {series: *ask_interval, values: 15x60}, {series: *expected, values: 2x60}, *found_1]
    promql_expr_test: [{expr: *fired, eval_time: 40m, exp_samples: []}]
  - name: a clock that is wrong and steps raises nothing
    interval: 1m
    input_series: [*up_1, *opencl_1, *driver_1, {series: *asked, values: 9e8+60x9 5+60x19 2e9+60x40}, {series: *ask_interval, values: 15x60}]
    promql_expr_test: [{expr: *fired, eval_time: 40m, exp_samples: []}]
  - name: readings that stand still are a ticket
    interval: 1m
    input_series: [*up_1, *opencl_1, *driver_1, *a_info_1, {series: *asked, values: 0+60x9 540x50}, {series: *ask_interval, values: 15x60}]
    promql_expr_test: [{expr: *fired, eval_time: 40m, exp_samples: [{labels: '{alertname="OpenCLReadingsStale", driver="nv"}', value: 16}]}]
    alert_rule_test: [{eval_time: 40m, alertname: OpenCLReadingsStale, exp_alerts: [{exp_labels: {severity: ticket, job: gpus, instance: n1, driver: nv},
      exp_annotations: {summary: "OpenCL driver nv on n1 is no longer being asked for its devices: T4 (a)", description: "A lost card would go unnoticed. Read the log, then restart opencl-exporter."}}]}]
  - name: a long interval is not staleness
    interval: 1m
    input_series: [*up_1, *opencl_1, *driver_1, *asked_1, {series: *ask_interval, values: 3600x60}]
    promql_expr_test: [{expr: *fired, eval_time: 40m, exp_samples: []}]
  - name: an inventory that cannot be saved is a ticket
    interval: 1m
    input_series: [*up_1, *opencl_1, *driver_1, {series: *saved, values: 0x60}]
    promql_expr_test: [{expr: *fired, eval_time: 40m, exp_samples: [{labels: '{alertname="OpenCLInventoryNotSaved"}', value: 26}]}]
    alert_rule_test: [{eval_time: 40m, alertname: OpenCLInventoryNotSaved, exp_alerts: [{exp_labels: {severity: ticket, job: gpus, instance: n1},
      exp_annotations: {summary: "opencl-exporter on n1 cannot save its inventory", description: "A restart may forget a missing card. Check space and permissions in the state directory."}}]}]
  - name: a symptom needs no other series beside it
    interval: 1m
    input_series: [{series: *saved, values: 0x20}]
    promql_expr_test: [{expr: *fired, eval_time: 20m, exp_samples: [{labels: '{alertname="OpenCLInventoryNotSaved"}', value: 6}]}]
  - name: a narrowed link is a ticket
    interval: 1m
    input_series: [*up_1, *opencl_1, *driver_1, *a_info_1, {series: *a_width, values: 8x60}, {series: *a_max_width, values: 16x60}]
    promql_expr_test: [{expr: *fired, eval_time: 40m, exp_samples: [{labels: '{alertname="OpenCLLinkNarrowed", device_id="a"}', value: 11}]}]
    alert_rule_test: [{eval_time: 40m, alertname: OpenCLLinkNarrowed, exp_alerts: [{exp_labels: {severity: ticket, job: gpus, instance: n1, device_id: a, model: T4},
      exp_annotations: {summary: "T4 (a) on n1 uses fewer PCIe lanes than card and slot allow", description: "Reseat the card and its riser."}}]}]
  - name: a card busy for a day is a ticket, across a restart, and one that is probed is none
    interval: 5m
    input_series: [{series: *up, values: 1x99 0 1x200}, {series: *opencl, values: 1x99 stale 1x200}, *a_info_1, *b_info_1,
      {series: &a_probed 'opencl_device_probe_enabled{job="gpus", instance="n1", platform="P", device_id="a"}', values: 1x99 stale 1x200},
      {series: &a_success_at 'opencl_probe_last_success_timestamp_seconds{job="gpus", instance="n1", platform="P", device_id="a"}', values: 7x99 stale 7x200},
      {series: 'opencl_device_probe_enabled{job="gpus", instance="n1", platform="P", device_id="b"}', values: 1x600},
      {series: 'opencl_probe_last_success_timestamp_seconds{job="gpus", instance="n1", platform="P", device_id="b"}', values: 9e8-300x300},
      {series: 'opencl_exporter_probe_interval_seconds{job="gpus", instance="n1"}', values: 600x300}]
    promql_expr_test: [{expr: *fired, eval_time: 24h30m, exp_samples: [{labels: '{alertname="OpenCLNoRecentProbe", device_id="a"}', value: 30}]}]
    alert_rule_test: [{eval_time: 24h30m, alertname: OpenCLNoRecentProbe, exp_alerts: [{exp_labels: {severity: ticket, job: gpus, instance: n1, device_id: a, model: T4},
      exp_annotations: {summary: "T4 (a) on n1 has not been probed for a day or more", description: "opencl_probe_skips_total tells why: always busy, a forgotten pause, or no compiler."}}]}]
  - name: bandwidth that stays under its past is a ticket, across a restart
    interval: 1m
    input_series: [*up_1, *opencl_1, *driver_1, *a_info_1, *a_present_1, &a_probed_1 {series: *a_probed, values: 1x600},
      {series: &a_read 'opencl_probe_bandwidth_bytes_per_second{job="gpus", instance="n1", platform="P", device_id="a", operation="read"}', values: 100x59 50x69 stale _x5 50x20},
      {series: *a_success_at, values: 0+60x150}]
    promql_expr_test: [{expr: *fired, eval_time: 150m, exp_samples: [{labels: '{alertname="OpenCLBandwidthDropped", device_id="a"}', value: 30}]}]
    alert_rule_test: [{eval_time: 150m, alertname: OpenCLBandwidthDropped, exp_alerts: [{exp_labels: {severity: ticket, job: gpus, instance: n1, device_id: a, model: T4},
      exp_annotations: {summary: "T4 (a) on n1 has under 70% of its usual bandwidth", description: "Look for throttling, a power cap, a narrowed link or a new driver."}}]}]
  - name: one low reading that busy skips keep published is none
    interval: 1m
    input_series: [*up_1, *opencl_1, *driver_1, *a_info_1, *a_present_1, *a_probed_1, {series: *a_read, values: 100x59 50x90},
      {series: *a_success_at, values: 0+60x60 3600x90}]
    promql_expr_test: [{expr: *fired, eval_time: 150m, exp_samples: []}]
  - name: a CPU's first probe after each start is none
    interval: 1m
    input_series: [*up_1, *opencl_1, *driver_1,
      {series: 'opencl_device_info{job="gpus", instance="n1", platform="P", device_id="cpu0", driver="nv", model="Xeon", device_type="cpu"}', values: 1x600},
      {series: 'opencl_device_present{job="gpus", instance="n1", platform="P", device_id="cpu0"}', values: 1x600},
      {series: 'opencl_device_probe_enabled{job="gpus", instance="n1", platform="P", device_id="cpu0"}', values: 1x600},
      {series: 'opencl_probe_bandwidth_bytes_per_second{job="gpus", instance="n1", platform="P", device_id="cpu0", operation="read"}', values: 100x59 20x90},
      {series: 'opencl_probe_runs_total{job="gpus", instance="n1", platform="P", device_id="cpu0"}', values: 2+1x59 1x90},
      {series: 'opencl_probe_last_success_timestamp_seconds{job="gpus", instance="n1", platform="P", device_id="cpu0"}', values: 0+60x60 3600x19 4800x70}]
    promql_expr_test: [{expr: *fired, eval_time: 150m, exp_samples: []}]
  - name: bandwidth under the model's median is a ticket
    interval: 1m
    input_series: [*up_1, *opencl_1, *driver_1, *a_info_1, *b_info_1, *a_present_1, *a_probed_1, {series: *a_read, values: 50x90}, {series: *a_success_at, values: 0+60x90},
      {series: &b_read 'opencl_probe_bandwidth_bytes_per_second{job="gpus", instance="n1", platform="P", device_id="b", operation="read"}', values: 100x90},
      {series: 'opencl_device_info{job="gpus", instance="n1", platform="P", device_id="c", driver="nv", model="T4", device_type="gpu"}', values: 1x600},
      {series: 'opencl_probe_bandwidth_bytes_per_second{job="gpus", instance="n1", platform="P", device_id="c", operation="read"}', values: 100x90}]
    promql_expr_test: [{expr: *fired, eval_time: 90m, exp_samples: [{labels: '{alertname="OpenCLBandwidthBelowPeers", device_id="a"}', value: 30}]}]
    alert_rule_test: [{eval_time: 90m, alertname: OpenCLBandwidthBelowPeers, exp_alerts: [{exp_labels: {severity: ticket, job: gpus, instance: n1, device_id: a, model: T4},
      exp_annotations: {summary: "T4 (a) on n1 has under 70% of its model's median bandwidth", description: "Compare its clocks, cooling and driver with those of the same model on other hosts."}}]}]
  - name: a faster card of another model is no peer
    interval: 1m
    input_series: [*up_1, *opencl_1, *driver_1, *a_info_1, *b_info_1, *a_present_1, *a_probed_1, {series: *a_read, values: 50x90}, {series: *a_success_at, values: 0+60x90},
      {series: *b_read, values: 100x90},
      {series: 'opencl_device_info{job="gpus", instance="n1", platform="P", device_id="c", driver="nv", model="H100", device_type="gpu"}', values: 1x600},
      {series: 'opencl_probe_bandwidth_bytes_per_second{job="gpus", instance="n1", platform="P", device_id="c", operation="read"}', values: 900x90}]
    promql_expr_test: [{expr: *fired, eval_time: 90m, exp_samples: []}]
