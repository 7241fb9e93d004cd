//! Windows.
#![expect(unsafe_code, reason = "most of it calls the Win32 API")]

mod clock;
mod drivers;
mod event_log;
mod files;
mod inspect;
mod local;
mod net;
mod paths;
mod process;
mod service;
mod service_setup;
mod settings;
mod signals;
mod usage;
pub mod words;

use std::io;
use std::os::windows::io::{FromRawHandle, OwnedHandle, RawHandle};

pub use clock::*;
pub use drivers::*;
pub use event_log::*;
pub use files::*;
pub use inspect::*;
pub use local::*;
pub use net::*;
pub use paths::*;
pub use process::*;
pub use service::*;
pub use settings::*;
pub use signals::*;
pub use usage::*;

/// Of the service, its source in the event log, its folders and its registry key.
const NAME: &str = env!("CARGO_PKG_NAME");

/// For a call that returns zero when it fails.
fn check(result: i32) -> io::Result<()> {
    match result {
        0 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

/// # Safety
/// `handle` is null, or open and nobody else's to close.
unsafe fn own(handle: RawHandle) -> io::Result<OwnedHandle> {
    check((!handle.is_null()).into())?;
    // SAFETY: passed on to the caller.
    Ok(unsafe { OwnedHandle::from_raw_handle(handle) })
}

/// A name that no other process can take first.
fn unguessable_name() -> io::Result<String> {
    let random = ring::rand::generate::<[u8; 16]>(&ring::rand::SystemRandom::new())
        .map_err(|_| io::Error::other("the system gives no random numbers"))?;
    let random = u128::from_ne_bytes(random.expose());
    Ok(format!("{NAME}-{random:032x}"))
}

fn new_pipe_name() -> io::Result<String> {
    Ok(format!(r"\\.\pipe\{}", unguessable_name()?))
}
