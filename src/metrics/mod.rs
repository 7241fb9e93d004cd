//! A verdict and its snapshot as Prometheus text.

pub mod catalog;
mod device;
mod exposition;
mod host;
mod problem;
pub mod property;
#[cfg(test)]
mod tests;

use crate::health::Verdict;
use exposition::Exposition;

/// Every series but `process_*`.
pub fn render(verdict: &Verdict) -> String {
    let mut exposition = Exposition::default();
    problem::add(&mut exposition, verdict);
    host::add(&mut exposition, verdict);
    for device in &verdict.snapshot.devices {
        device::add(&mut exposition, device, verdict);
    }
    exposition.into_text()
}

/// The `process_*` series, as they are now.
pub fn render_process() -> String {
    exposition::encode(&crate::os::process_metrics().unwrap_or_default())
}
