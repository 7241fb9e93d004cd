//! Every call into a driver. Runs in workers only.

mod arithmetic;
mod bandwidth;
mod bench;
mod burn_in;
mod cooperation;
mod error;
mod kernels;
mod known_answers;
mod layout;
mod loader;
mod memory;
mod pace;
mod probe;
mod query;
mod session;
mod stop;
mod stream;
mod tally;
mod timing;

use std::ffi::OsStr;
use std::path::Path;

pub use burn_in::{Allowance, burn_in};
pub use kernels::Attempts;
pub use probe::{Hooks, probe, small_probe};
pub use stop::Stop;

use crate::model::{Detail, Enumeration, PlatformReport};

/// Lists one driver, or without one whatever the loader finds. Creates no context.
pub fn enumerate(library: Option<&OsStr>, detail: Detail, sysfs: &Path) -> Enumeration {
    let platforms = query::platforms(library, detail, sysfs)?;
    let report = |platform: query::Platform| PlatformReport {
        properties: platform.properties,
        devices: platform
            .devices
            .into_iter()
            .map(|device| device.report)
            .collect(),
    };
    Ok(platforms.into_iter().map(report).collect())
}
