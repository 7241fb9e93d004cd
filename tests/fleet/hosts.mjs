// The simulated hosts: what each one publishes, and the faults planted among them.

export const HOSTS = 1000;
export const DEVICES = 8;
export const OPERATIONS = ['read', 'write', 'copy', 'host_to_device', 'device_to_host'];
export const RATES = { int32: 2e12, fp32: 8e12, fp64: 2.5e11 };
/** Hosts with one fault each; a fault of a card is on the first. */
export const FAULTY = { offBus: 1, unavailable: 2, failing: 3, wrong: 4, driverDown: 5, silent: 6, slow: 7, narrow: 8, vfio: 9, stuck: 10 };
/** The last hosts still run release 0.2.0, which gives no verdict and no serial numbers. */
export const OLD_HOSTS = 50;
/** What the upgraded driver leaves of a card's bandwidth. */
export const AFTER_UPGRADE = 0.8;
/** The other cards of an upgraded host have been busy ever since, and keep their figures. */
const PROBED_SINCE_UPGRADE = 3;
/** The first host's second card was missing for these ten minutes, in seconds before the run. */
const OUTAGE = { from: 150 * 60, until: 140 * 60 };

/** The problem that the exporter makes of each fault, and whether its subject is the driver. */
const PROBLEMS = {
  offBus: ['device_missing'], unavailable: ['device_unavailable'], failing: ['probe_failing'], wrong: ['wrong_result'],
  driverDown: ['driver_down', true], slow: ['slow'], narrow: ['link_narrowed'], vfio: ['passed_through'], stuck: ['worker_stuck', true],
};
const MODELS = [['Tesla T4', 2.5e11], ['NVIDIA L40S', 7e11], ['NVIDIA A100', 1.4e12], ['NVIDIA H100', 3e12]];
const FAILURES = ['context', 'build', 'kernel', 'wrong_result', 'timeout', 'crash'];
const PROPERTIES = {
  compute_units: 40, global_memory_bytes: 2 ** 34, local_memory_bytes: 49152, max_clock_hertz: 1.59e9, max_allocation_bytes: 2 ** 32,
  global_memory_cache_bytes: 2 ** 20, constant_buffer_bytes: 65536, max_work_group_size: 1024, compiler_available: 1,
  error_correction: 1, pcie_max_link_width: 16, probe_enabled: 1,
  pcie_link_transfers_per_second: 16e9, pcie_max_link_transfers_per_second: 16e9,
};

/** A name, its labels as text, and a value. @typedef {[string, string, number]} Sample */

/** @type {(host: number) => string} */
export const instance = (host) => `node${host}`;
/** @type {(slot: number) => string} */
export const deviceId = (slot) => `0000:1${slot}:00.0`;
/** A tenth of the fleet was upgraded three hours before the run. @type {(host: number, age: number) => string} */
export const driverVersion = (host, age) => (host % 10 === 0 && age < 3 * 3600 ? '570.86' : '550.54');

/** @type {(host: number) => boolean} */
const isOld = (host) => host >= HOSTS - OLD_HOSTS;

/** @type {(host: number, slot: number, now: number, age: number) => Generator<Sample>} */
function* device(host, slot, now, age) {
  const [model, speed] = MODELS[host % MODELS.length];
  const is = Object.fromEntries(Object.entries(FAULTY).map(([fault, at]) => [fault, at === host && slot === 0]));
  const hasOutage = host === 0 && slot === 1;
  if (hasOutage && age <= OUTAGE.from && age > OUTAGE.until) is.offBus = true;
  const present = !(is.offBus || is.vfio || host === FAULTY.driverDown);
  const id = deviceId(slot);
  const labels = `platform="NVIDIA CUDA",device="${model}",driver_version="${driverVersion(host, age)}",device_id="${id}"`;

  yield ['opencl_device_info', `${labels},vendor="NVIDIA",device_type="gpu",model="${model}",pci_address="${id}",driver="nvidia"`, 1];
  if (!isOld(host)) yield ['opencl_device_serial_info', `${labels},serial="${host * DEVICES + slot}"`, 1];
  yield ['opencl_device_present', labels, +present];
  yield ['opencl_device_available', labels, +(present && !is.unavailable)];
  const isCritical = is.offBus || is.unavailable || is.failing || is.wrong || [FAULTY.driverDown, FAULTY.stuck].includes(host);
  yield ['opencl_device_healthy', labels, +!isCritical];
  yield ['opencl_device_losses_total', labels, +(!present || (hasOutage && age <= OUTAGE.from))];
  for (const [fault, [problem, isOfDriver]] of Object.entries(PROBLEMS)) {
    const subject = isOfDriver ? 'driver="nvidia"' : `device_id="${id}",model="${model}",pci_address="${id}"`;
    if (is[fault]) yield ['opencl_problem_duration_seconds', `problem="${problem}",${subject}`, 24 * 3600 - age];
  }
  yield ['opencl_device_last_seen_timestamp_seconds', labels, present ? now - age : now - (hasOutage ? OUTAGE.from : 24 * 3600)];
  yield ['opencl_device_on_bus', labels, +!is.offBus];
  if (!is.offBus) yield ['opencl_device_kernel_driver_info', `${labels},kernel_driver="${is.vfio ? 'vfio-pci' : 'nvidia'}"`, 1];
  if (!present) return;
  for (const [name, value] of Object.entries(PROPERTIES)) yield [`opencl_device_${name}`, labels, value];
  yield ['opencl_device_pcie_link_width', labels, is.narrow ? 4 : 16];

  const failure = (is.failing && 'timeout') || (is.wrong && 'wrong_result');
  yield ['opencl_probe_success', labels, +!failure];
  yield ['opencl_probe_last_success_timestamp_seconds', labels, failure ? 1 : now - age];
  yield ['opencl_probe_runs_total', labels, 100];
  for (const name of ['duration_seconds', 'build_seconds', 'launch_latency_seconds', 'buffer_bytes']) yield [`opencl_probe_${name}`, labels, 1];
  for (const reason of FAILURES) {
    for (const name of ['consecutive_failures', 'failures_total']) yield [`opencl_probe_${name}`, `${labels},reason="${reason}"`, reason === failure ? 2 : 0];
  }
  for (const reason of ['busy', 'paused', 'unavailable', 'no_compiler', 'exclusive_mode', 'discarded']) yield ['opencl_probe_skips_total', `${labels},reason="${reason}"`, 0];
  const usual = driverVersion(host, age) === driverVersion(host, 0) || slot >= PROBED_SINCE_UPGRADE ? speed : speed / AFTER_UPGRADE;
  for (const operation of failure ? [] : OPERATIONS) {
    yield ['opencl_probe_bandwidth_bytes_per_second', `${labels},operation="${operation}"`, is.slow && age === 0 ? usual / 2 : usual];
  }
  for (const [type, rate] of failure ? [] : Object.entries(RATES)) yield ['opencl_probe_operations_per_second', `${labels},type="${type}"`, rate];
}

/** A host's scrape as it was `age` seconds before `now`. @type {(host: number, now: number, age: number) => Generator<Sample>} */
export function* scrape(host, now, age) {
  const driver = 'driver="nvidia"';
  const up = +(host !== FAULTY.driverDown);
  yield ['opencl_exporter_build_info', 'version="0"', 1];
  yield ['opencl_up', '', up];
  yield ['opencl_driver_up', driver, up];
  for (const reason of ['icd_file', 'load', 'error', 'timeout', 'crash']) yield ['opencl_driver_failures_total', `${driver},reason="${reason}"`, 0];
  yield ['opencl_driver_enumeration_timestamp_seconds', driver, now - age];
  yield ['opencl_driver_enumeration_duration_seconds', driver, 0.2];
  yield ['opencl_platform_info', `platform="NVIDIA CUDA",${driver}`, 1];
  yield ['opencl_exporter_stuck_workers', driver, +(host === FAULTY.stuck)];
  yield ['opencl_exporter_state_ok', '', 1];
  for (const scope of ['probe', 'all']) yield ['opencl_exporter_paused', `scope="${scope}"`, 0];
  yield ['opencl_exporter_enumerate_interval_seconds', '', 15];
  yield ['opencl_exporter_probe_interval_seconds', '', 600];

  let found = 0;
  let isReady = true;
  for (let slot = 0; slot < DEVICES; slot++) {
    for (const sample of device(host, slot, now, age)) {
      if (sample[0] === 'opencl_device_present') found += sample[2];
      if (sample[0] === 'opencl_device_healthy' && !sample[2]) isReady = false;
      yield sample;
    }
  }
  if (!isOld(host)) yield ['opencl_host_ready', '', +isReady];
  yield ['opencl_platform_devices', `platform="NVIDIA CUDA",${driver}`, found];
  yield ['opencl_devices_expected', 'match="gpu"', DEVICES];
  yield ['opencl_devices_found', 'match="gpu"', found];
}
