//! A snapshot as Prometheus text.

pub mod catalog;
mod device;
mod exposition;
mod host;
pub mod property;
#[cfg(test)]
mod tests;

use prometheus::core::Collector;
use prometheus::process_collector::ProcessCollector;

use crate::model::Snapshot;
use exposition::Exposition;

/// Every series but `process_*`.
pub fn render(snapshot: &Snapshot) -> String {
    let mut exposition = Exposition::default();
    host::add(&mut exposition, snapshot);
    for device in &snapshot.devices {
        device::add(&mut exposition, device, &snapshot.settings);
    }
    exposition.into_text()
}

/// The `process_*` series, read from `/proc` now.
pub fn render_process() -> String {
    exposition::encode(&ProcessCollector::for_self().collect())
}
