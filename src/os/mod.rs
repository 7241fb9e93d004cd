//! All that differs between systems. Both folders have the same items, and no other code asks
//! which system it runs on.

mod driver_list;
pub mod panics;
mod read;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

pub use read::*;
#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

/// Of all cores together, since the boot.
pub struct Ticks {
    pub busy: u64,
    pub idle: u64,
    pub cores: usize,
}

/// What the daemon tells the system's service manager.
pub enum Notice {
    Ready,
    /// The loop still turns.
    Alive,
    Stopping,
}

/// Sets each of the service's variables that is not set yet.
///
/// # Safety
/// No second thread has started.
#[expect(unsafe_code, reason = "it changes the environment")]
pub unsafe fn take_service_variables() {
    for (name, value) in service_variables() {
        if std::env::var_os(&name).is_none() {
            // SAFETY: passed on to the caller.
            unsafe { std::env::set_var(name, value) };
        }
    }
}
