//! The series of one device and of its probe.

use strum::VariantArray;

use super::catalog::*;
use super::exposition::{Exposition, Series};
use super::property;
use crate::health::Verdict;
use crate::model::{Device, FailureReason, SkipReason};

pub fn add(exposition: &mut Exposition, device: &Device, verdict: &Verdict) {
    let (description, settings) = (&device.description, &verdict.snapshot.settings);
    let series = &mut exposition.with_labels(&[
        ("platform", &description.platform),
        ("device", &description.name),
        ("driver_version", &description.driver_version),
        ("device_id", &device.id),
    ]);
    add_info(series, device);
    add_presence(series, device);
    series.add(AVAILABLE, &[], verdict.is_available(device));
    series.add(ON_BUS, &[], verdict.is_on_bus(device));
    series.add(HEALTHY, &[], verdict.is_healthy(device));
    series.add(LOSSES, &[], verdict.losses(device));
    if !device.is_present() {
        return;
    }
    if let Some(reading) = &device.live.reading {
        property::add(series, &reading.properties, settings.capabilities);
    }
    let probed = settings.probes(device);
    series.add(PROBE_ENABLED, &[], probed && !device.live.is_exclusive);
    if probed {
        add_probe(series, device);
    }
}

fn add_info(series: &mut Series, device: &Device) {
    fn label(value: Option<impl ToString>) -> String {
        value.map(|value| value.to_string()).unwrap_or_default()
    }
    let description = &device.description;
    let labels: [&str; DEVICE_INFO.labels.len()] = [
        &label(description.vendor.as_ref()),
        &label(description.device_type),
        &label(description.opencl_version.as_ref()),
        &label(description.opencl_c_version.as_ref()),
        &label(description.profile.as_ref()),
        &label(description.board.as_ref()),
        &description.model,
        &label(description.uuid),
        &label(description.pci_address),
        &device.driver,
    ];
    series.add(DEVICE_INFO, &labels, true);
    if let Some(serial) = device.serial() {
        series.add(SERIAL, &[serial], true);
    }
}

fn add_presence(series: &mut Series, device: &Device) {
    // Rules take a 0 for a loss.
    if !device.is_hidden_by_mig() {
        series.add(PRESENT, &[], device.is_present());
    }
    series.add(LAST_SEEN, &[], device.last_seen);
    if let Some(kernel_driver) = device.kernel_driver() {
        series.add(KERNEL_DRIVER, &[kernel_driver], true);
    }
    if let Some(link) = device.link() {
        series.add(LINK_WIDTH, &[], link.width);
        series.add(MAX_LINK_WIDTH, &[], link.max_width);
        series.add(LINK_SPEED, &[], link.transfers_per_second());
        series.add(MAX_LINK_SPEED, &[], link.max_transfers_per_second());
    }
}

fn add_probe(series: &mut Series, device: &Device) {
    let (history, live) = (&device.probes, &device.live);
    if history.last.is_some() {
        series.add(SUCCESS, &[], history.failure().is_none());
    }
    series.add(LAST_SUCCESS, &[], history.last_success);
    series.add(RUNS, &[], live.runs);
    for &reason in FailureReason::VARIANTS {
        let label = reason.to_string();
        let in_a_row = history.consecutive_failures.of(reason);
        series.add(CONSECUTIVE_FAILURES, &[&label], in_a_row);
        series.add(FAILURES, &[&label], live.failures.of(reason));
    }
    for &reason in SkipReason::VARIANTS {
        series.add(SKIPS, &[&reason.to_string()], live.skips.of(reason));
    }
    if let Some(measurement) = &live.measurement {
        for (operation, &speed) in &measurement.bytes_per_second {
            series.add(BANDWIDTH, &[&operation.to_string()], speed);
        }
        for (of, &rate) in &measurement.operations_per_second {
            series.add(OPERATIONS, &[&of.to_string()], rate);
        }
        series.add(DURATION, &[], measurement.duration);
        series.add(BUFFER, &[], measurement.buffer_bytes);
        series.add(BUILD, &[], measurement.build);
        series.add(LATENCY, &[], measurement.launch_latency);
    }
}
