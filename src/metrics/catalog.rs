//! The name and meaning of each series that is not a row of the property table.

use prometheus::proto::MetricType::{self, COUNTER, GAUGE};

#[derive(Clone, Copy)]
pub struct Family {
    pub name: &'static str,
    pub help: &'static str,
    pub kind: MetricType,
    /// Beside the four that every series of a device has.
    pub labels: &'static [&'static str],
}

/// Makes a constant of each family, and lists them for the manual.
macro_rules! families {
    ($group:ident: $($constant:ident = $kind:ident $name:literal [$($label:ident),*] $help:literal;)*) => {
        $(pub const $constant: Family = Family {
            name: $name,
            help: $help,
            kind: $kind,
            labels: &[$(stringify!($label)),*],
        };)*
        #[cfg(test)]
        pub const $group: &[Family] = &[$($constant),*];
    };
}

families! { PROBLEM_FAMILIES:
    PROBLEM = GAUGE "opencl_problem_duration_seconds" [problem, device_id, model, pci_address, driver, match]
        "How long the problem has stood; 0 for a while after it has ended.";
}

families! { DEVICE_FAMILIES:
    DEVICE_INFO = GAUGE "opencl_device_info" [vendor, device_type, opencl_version, opencl_c_version, profile, board, model, uuid, pci_address, driver]
        "1, with what the device is. A label that the driver does not answer is left out.";
    SERIAL = GAUGE "opencl_device_serial_info" [serial]
        "1, for a card whose serial number is known; also while it is missing.";
    PRESENT = GAUGE "opencl_device_present" []
        "1 when the driver lists the device; 0 when it was seen before and is not now. Absent for a card that MIG hides.";
    AVAILABLE = GAUGE "opencl_device_available" []
        "1 when the driver calls the device available; 0 when not, when NVML condemns it, or when it is missing.";
    HEALTHY = GAUGE "opencl_device_healthy" []
        "0 while a critical problem concerns the device or its driver, else 1.";
    LOSSES = COUNTER "opencl_device_losses_total" []
        "Times that its driver stopped listing the device, for any cause but a hand-over to vfio. Outlasts a restart.";
    LAST_SEEN = GAUGE "opencl_device_last_seen_timestamp_seconds" []
        "When the driver last listed the device.";
    ON_BUS = GAUGE "opencl_device_on_bus" []
        "1 when sysfs has the device's card; 0 when it had it, and the card is gone.";
    KERNEL_DRIVER = GAUGE "opencl_device_kernel_driver_info" [kernel_driver]
        "1, with the kernel driver that holds the device's PCI address.";
    LINK_WIDTH = GAUGE "opencl_device_pcie_link_width" []
        "The lanes of the PCIe link at the device's slot.";
    MAX_LINK_WIDTH = GAUGE "opencl_device_pcie_max_link_width" []
        "The most lanes that both the card and its slot have.";
    LINK_SPEED = GAUGE "opencl_device_pcie_link_transfers_per_second" []
        "The speed of one lane of that link; 32e9 is PCIe 5. An idle card lowers it.";
    MAX_LINK_SPEED = GAUGE "opencl_device_pcie_max_link_transfers_per_second" []
        "The highest speed that both the card and its slot have.";
    PROBE_ENABLED = GAUGE "opencl_device_probe_enabled" []
        "1 when the device is to be probed. 0 when probes are off, or it is in --probe.exclude or in exclusive mode.";
}

families! { PROBE_FAMILIES:
    BANDWIDTH = GAUGE "opencl_probe_bandwidth_bytes_per_second" [operation]
        "Bandwidth in the last probe; copy counts bytes read plus bytes written. It is absent after a failed probe, and stays when one is skipped.";
    OPERATIONS = GAUGE "opencl_probe_operations_per_second" [type]
        "Verified arithmetic in the last probe; a multiply-add counts as two. It is absent after a failed probe, and stays when one is skipped.";
    SUCCESS = GAUGE "opencl_probe_success" []
        "1 when the last probe that ran succeeded, else 0.";
    LAST_SUCCESS = GAUGE "opencl_probe_last_success_timestamp_seconds" []
        "When a probe last succeeded.";
    DURATION = GAUGE "opencl_probe_duration_seconds" []
        "How long the last successful probe held the device.";
    BUFFER = GAUGE "opencl_probe_buffer_bytes" []
        "The data that the last successful probe ran over, in its two buffers together.";
    BUILD = GAUGE "opencl_probe_build_seconds" []
        "How long the last successful probe took to build its kernels.";
    LATENCY = GAUGE "opencl_probe_launch_latency_seconds" []
        "The time from enqueueing an empty kernel until the host sees it done.";
    RUNS = COUNTER "opencl_probe_runs_total" []
        "Probes that succeeded or failed. Skips are not counted.";
    CONSECUTIVE_FAILURES = GAUGE "opencl_probe_consecutive_failures" [reason]
        "Failed probes since the last success.";
    FAILURES = COUNTER "opencl_probe_failures_total" [reason]
        "Failed probes.";
    SKIPS = COUNTER "opencl_probe_skips_total" [reason]
        "Probes that were due and did not run, or said nothing about the device.";
}

families! { HOST_FAMILIES:
    HOST_READY = GAUGE "opencl_host_ready" []
        "1 while `check` would say OK or WARNING of this host; 0 while it has a critical problem, or that cannot be told.";
    UP = GAUGE "opencl_up" []
        "1 when the loader works and at least one platform answered. Absent until that is known.";
    DRIVER_UP = GAUGE "opencl_driver_up" [driver]
        "1 when the driver answered, even with no device; 0 when it failed, or is uninstalled and its devices are remembered.";
    DRIVER_FAILURES = COUNTER "opencl_driver_failures_total" [driver, reason]
        "Enumerations that failed, also those whose second try worked.";
    ENUMERATED_AT = GAUGE "opencl_driver_enumeration_timestamp_seconds" [driver]
        "When the last enumeration ended, whether or not it succeeded.";
    ENUMERATION_TIME = GAUGE "opencl_driver_enumeration_duration_seconds" [driver]
        "How long the last enumeration took.";
    PLATFORM_INFO = GAUGE "opencl_platform_info" [platform, driver, vendor, version, profile]
        "1, with what the platform is.";
    PLATFORM_DEVICES = GAUGE "opencl_platform_devices" [platform, driver]
        "Devices that the platform lists, without the excluded ones.";
    EXPECTED = GAUGE "opencl_devices_expected" [match]
        "The count given to --devices.expect.";
    FOUND = GAUGE "opencl_devices_found" [match]
        "Present devices that meet a --devices.expect. One card under two platforms counts once.";
    STATE_OK = GAUGE "opencl_exporter_state_ok" []
        "0 while the state cannot be saved, else 1.";
    PAUSED = GAUGE "opencl_exporter_paused" [scope]
        "For scope probe, 1 under any pause of every card; for scope all, 1 under pause --all.";
    STUCK_WORKERS = GAUGE "opencl_exporter_stuck_workers" [driver]
        "Workers that SIGKILL has not ended.";
    ENUMERATE_INTERVAL = GAUGE "opencl_exporter_enumerate_interval_seconds" []
        "The value of --enumerate.interval, or of --enumerate.asleep-interval while that is longer and a card sleeps.";
    PROBE_INTERVAL = GAUGE "opencl_exporter_probe_interval_seconds" []
        "The value of --probe.interval.";
    BUILD_INFO = GAUGE "opencl_exporter_build_info" [version]
        "1, with the exporter's version.";
}

families! { CAPABILITY_FAMILIES:
    PLATFORM_EXTENSION = GAUGE "opencl_platform_extension_info" [platform, driver, extension]
        "1 for each extension that the platform lists.";
}
