//! The black-box test bed: scratch hosts on which the built exporter runs against real loaders.
//!
//! ```ignore
//! let host = Host::new();
//! host.install("nvidia", &platform("gtx690"));
//! let exporter = host.start(&[]);
//! exporter.until_present(2, 0);
//! host.install("nvidia", &platform("gtx690").fault("crash_on_list", 1));
//! exporter.until_values("opencl_driver_up{driver='nvidia'}", &[0.0]);
//! ```
#![allow(
    dead_code,
    unused_imports,
    unused_macros,
    reason = "each test target uses a part of the rig"
)]

mod driver;
mod exporter;
mod fixture;
mod host;
mod http;
mod machine;
mod metrics;
mod process;
mod prometheus;
mod runtime;
pub mod runtime_checks;
mod wait;

use std::path::{Path, PathBuf};

pub use driver::{Call, Driver};
pub use exporter::Exporter;
pub use fixture::stored_just_now;
pub use host::{EXPORTER, Host};
pub use http::{Response, get, request};
pub use machine::{Platform, gpu, machine, machine_names, platform, raw};
pub use metrics::{Metrics, Sample};
pub use process::{Outcome, Process, has_mapped, is_alive};
pub use prometheus::Prometheus;
pub use runtime::Runtime;
pub use rustix::process::Signal;
pub use wait::{until, until_some, until_within};

/// A path in the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A program that `tests/tools/install.sh` has unpacked.
pub fn tool(name: &str) -> PathBuf {
    let path = repository("target/tools/bin").join(name);
    assert!(
        path.exists(),
        "{name} is missing: run tests/tools/install.sh test slow"
    );
    path
}

/// One test for each line, as in `cases! { a_crash_is_named: fails("crash_in_kernel", "crash"); }`.
macro_rules! cases {
    ($($(#[$attribute:meta])* $name:ident: $body:expr;)*) => {$(
        #[test]
        $(#[$attribute])*
        fn $name() {
            $body;
        }
    )*};
}
pub(crate) use cases;
