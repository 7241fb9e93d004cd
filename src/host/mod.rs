//! Facts about this host, read from its files.

pub mod cache;
pub mod drivers;
pub mod inspect;
pub mod libraries;
pub mod load;
pub mod memory;
pub mod service;
pub mod sysfs;

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::path::Path;
use std::str::FromStr;

/// Reads a regular file of at most `limit` bytes. A FIFO or a device could block for ever.
pub fn read_file(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut bytes = Vec::new();
    let file = crate::unix::open_to_read(path)?;
    file.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        return Err(io::Error::other(format!("it is over {limit} bytes long")));
    }
    Ok(bytes)
}

/// One of the kernel's or the system's small text files.
pub fn read_text(path: impl AsRef<Path>) -> Option<String> {
    String::from_utf8(read_file(path.as_ref(), 1 << 20).ok()?).ok()
}

fn read_number<T: FromStr>(path: impl AsRef<Path>) -> Option<T> {
    read_text(path)?.trim().parse().ok()
}

/// Really writes, since permissions say nothing of a full disk. Leaves nothing behind.
fn try_writing_in(folder: &Path) -> io::Result<()> {
    let mut file = tempfile::tempfile_in(folder).map_err(|error| error.kind())?;
    file.write_all(&[0; 4096])
}

/// An environment variable, unless it is empty.
pub fn variable(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}
