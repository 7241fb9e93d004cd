//! All that differs between systems. Both folders have the same items, and no other code asks
//! which system it runs on.

mod driver_list;
pub mod panics;
mod read;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

pub use read::*;
#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

/// A child running this very program, and both ends of the talk with it.
pub struct Spawned {
    pub child: tokio::process::Child,
    pub group: ProcessGroup,
    pub channel: Channel,
    /// Its standard output and error together.
    pub output: Output,
}

/// A worker's side of `spawn`.
pub struct Attached<C> {
    pub channel: C,
    /// Set when the parent asks, so that a worker can leave the driver between two calls.
    pub asked_to_stop: Arc<AtomicBool>,
}

/// Of all cores together, since the boot.
pub struct Ticks {
    pub busy: u64,
    pub idle: u64,
    pub cores: usize,
}

/// Who may connect to a socket in a folder: those who may read the folder, or those who may write it.
#[derive(Clone, Copy, PartialEq)]
pub enum Audience {
    Readers,
    Writers,
}

/// What the daemon tells the system's service manager.
pub enum Notice {
    Ready,
    /// The loop still turns.
    Alive,
    Stopping,
}

/// The system service's settings. A command that reads its inventory needs them too, or it would
/// miss the devices that only the service's variables reveal.
#[derive(Default)]
pub struct ServiceSettings {
    pub variables: std::collections::BTreeMap<String, Variable>,
    /// Each says where something stands that has no effect, and why.
    pub ignored: Vec<String>,
}

pub struct Variable {
    pub value: String,
    /// As in `/etc/default/opencl-exporter, line 3`.
    pub origin: String,
}

impl ServiceSettings {
    /// Sets each variable that is not set yet.
    ///
    /// # Safety
    /// No second thread has started.
    #[expect(unsafe_code, reason = "it changes the environment")]
    pub unsafe fn take(&self) {
        for (name, Variable { value, .. }) in &self.variables {
            if std::env::var_os(name).is_none() {
                // SAFETY: passed on to the caller.
                unsafe { std::env::set_var(name, value) };
            }
        }
    }
}
