//! The files beside this copy of the library.

use std::ffi::CStr;
use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::PathBuf;

use serde::de::DeserializeOwned;

/// `<this library's path>.<ending>`
pub fn beside(ending: &str) -> PathBuf {
    // SAFETY: the address lies in this library, so `dladdr` fills in the library's name.
    let own = unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(beside as *const libc::c_void, &mut info);
        CStr::from_ptr(info.dli_fname)
    };
    format!("{}.{ending}", own.to_string_lossy()).into()
}

pub fn description<T: DeserializeOwned>() -> T {
    let path = beside("json");
    let text = fs::read(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    serde_json::from_slice(&text).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// One write a line, so that processes do not interleave. A read-only folder just has no log.
pub fn log(event: &str, number: usize) {
    let line = format!("{event} {} {number}\n", std::process::id());
    let file = OpenOptions::new()
        .create(true)
        .append(true)
        .open(beside("log"));
    let _ = file.and_then(|mut file| file.write_all(line.as_bytes()));
}
