//! A device as JSON.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::health::{Condition, Kind, Verdict};
use crate::model::{
    Device, DeviceType, FailureReason, LastProbe, Link, NumberType, Operation, PciAddress,
    ProbeHistory, Settings, SkipReason, Text, Timestamp,
};
use crate::properties::{self, Property};

/// One device. The names of its strings are the labels of `opencl_device_info`.
#[derive(Debug, Serialize, Deserialize)]
pub struct DeviceJson {
    device_id: Text,
    platform: Text,
    device: Text,
    driver: Text,
    driver_version: Text,
    condition: Condition,
    healthy: bool,
    /// Its own and its driver's.
    problems: Vec<Kind>,
    losses: Option<u64>,
    pub present: bool,
    available: Option<bool>,
    last_seen_timestamp_seconds: f64,
    device_type: Option<DeviceType>,
    vendor: Option<Text>,
    model: Text,
    board: Option<Text>,
    opencl_version: Option<Text>,
    opencl_c_version: Option<Text>,
    profile: Option<Text>,
    uuid: Option<Uuid>,
    serial: Option<Text>,
    pci_address: Option<PciAddress>,
    on_bus: Option<bool>,
    kernel_driver: Option<Text>,
    pcie_link_width: Option<u8>,
    pcie_max_link_width: Option<u8>,
    pcie_link_transfers_per_second: Option<f64>,
    pcie_max_link_transfers_per_second: Option<f64>,
    #[serde(flatten)]
    figures: Figures,
    pub probe: ProbeJson,
}

/// A device's main readings.
#[derive(Debug, Serialize, Deserialize)]
pub struct Figures {
    pub compute_units: Option<u64>,
    pub max_clock_hertz: Option<u64>,
    pub global_memory_bytes: Option<u64>,
    pub local_memory_bytes: Option<u64>,
    pub max_allocation_bytes: Option<u64>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ProbeJson {
    enabled: bool,
    /// It should be probed, and has never passed.
    #[serde(default)]
    pub not_tested: bool,
    /// Of the last probe that ran.
    success: Option<bool>,
    failure: Option<FailureJson>,
    /// Why the latest probe did not run.
    skip_reason: Option<SkipReason>,
    consecutive_failures: u64,
    last_success_timestamp_seconds: Option<f64>,
    bandwidth_bytes_per_second: Option<BTreeMap<Operation, f64>>,
    operations_per_second: Option<BTreeMap<NumberType, f64>>,
    buffer_bytes: Option<u64>,
    build_seconds: Option<f64>,
    launch_latency_seconds: Option<f64>,
    duration_seconds: Option<f64>,
}

#[derive(Debug, Serialize, Deserialize)]
struct FailureJson {
    reason: FailureReason,
    detail: Text,
    timestamp_seconds: f64,
}

impl DeviceJson {
    pub fn all(verdict: &Verdict) -> Vec<Self> {
        let devices = verdict.snapshot.devices.iter();
        devices.map(|device| Self::new(device, verdict)).collect()
    }

    pub fn new(device: &Device, verdict: &Verdict) -> Self {
        let (description, link) = (device.description.clone(), device.link());
        Self {
            device_id: device.id.clone(),
            platform: description.platform,
            device: description.name,
            driver: device.driver.clone(),
            driver_version: description.driver_version,
            condition: verdict.condition(device),
            healthy: verdict.is_healthy(device),
            problems: verdict.concerning(device).map(|it| it.kind).collect(),
            losses: verdict.losses(device),
            present: device.is_present(),
            available: verdict.is_available(device),
            last_seen_timestamp_seconds: device.last_seen.seconds(),
            device_type: description.device_type,
            vendor: description.vendor,
            model: description.model,
            board: description.board,
            opencl_version: description.opencl_version,
            opencl_c_version: description.opencl_c_version,
            profile: description.profile,
            uuid: description.uuid,
            serial: device.serial().cloned(),
            pci_address: description.pci_address,
            on_bus: verdict.is_on_bus(device),
            kernel_driver: device.kernel_driver().cloned(),
            pcie_link_width: link.map(|link| link.width),
            pcie_max_link_width: link.and_then(|link| link.max_width),
            pcie_link_transfers_per_second: link.and_then(Link::transfers_per_second),
            pcie_max_link_transfers_per_second: link.and_then(Link::max_transfers_per_second),
            figures: Figures::new(device),
            probe: ProbeJson::new(device, &verdict.snapshot.settings),
        }
    }
}

impl Figures {
    pub fn new(device: &Device) -> Self {
        let number = |row: Property| row.number(&device.live.reading.as_ref()?.properties);
        let megahertz = number(properties::MAX_CLOCK).filter(|&clock| clock > 0);
        Self {
            compute_units: number(properties::COMPUTE_UNITS),
            max_clock_hertz: megahertz.map(|clock| clock.saturating_mul(1_000_000)),
            global_memory_bytes: number(properties::GLOBAL_MEM_SIZE),
            local_memory_bytes: number(properties::LOCAL_MEM_SIZE),
            max_allocation_bytes: number(properties::MAX_ALLOCATION),
        }
    }
}

impl ProbeJson {
    fn new(device: &Device, settings: &Settings) -> Self {
        let (enabled, none) = (settings.probes(device), ProbeHistory::default());
        let history = if enabled { &device.probes } else { &none };
        let measured = device.live.measurement.as_ref();
        let failure = match &history.last {
            Some(LastProbe::Failed { at, failure }) => Some(FailureJson {
                reason: failure.reason,
                detail: failure.detail.clone(),
                timestamp_seconds: at.seconds(),
            }),
            _ => None,
        };
        Self {
            enabled: enabled && !device.live.is_exclusive,
            not_tested: settings.is_untested(device),
            success: history.last.as_ref().map(|_| failure.is_none()),
            failure,
            skip_reason: device.live.skipped,
            consecutive_failures: history.consecutive_failures.total(),
            last_success_timestamp_seconds: history.last_success.map(Timestamp::seconds),
            bandwidth_bytes_per_second: measured.map(|it| it.bytes_per_second.clone()),
            operations_per_second: measured.map(|it| it.operations_per_second.clone()),
            buffer_bytes: measured.map(|it| it.buffer_bytes),
            build_seconds: measured.map(|it| it.build.as_secs_f64()),
            launch_latency_seconds: measured.map(|it| it.launch_latency.as_secs_f64()),
            duration_seconds: measured.map(|it| it.duration.as_secs_f64()),
        }
    }
}
