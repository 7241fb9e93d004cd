//! Reading small files and variables, alike on every system.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use itertools::Itertools;

use super::open_to_read;
use crate::model::{Text, units};

/// Reads a regular file of at most `limit` bytes. A FIFO or a device could block for ever.
pub fn read_file(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut bytes = Vec::new();
    let file = open_to_read(path)?;
    file.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        let limit = units::bytes(limit);
        return Err(io::Error::other(format!("it is larger than {limit}")));
    }
    Ok(bytes)
}

/// One of the kernel's or the system's small text files.
pub fn read_text(path: impl AsRef<Path>) -> Option<String> {
    String::from_utf8(read_file(path.as_ref(), 1 << 20).ok()?).ok()
}

pub fn read_number<T: FromStr>(path: impl AsRef<Path>) -> Option<T> {
    read_text(path)?.trim().parse().ok()
}

/// In order, and none where the folder cannot be read.
pub fn entries(folder: &Path) -> std::vec::IntoIter<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).sorted()
}

/// The number after `name`, in a text of one such pair a line.
pub fn field(text: &str, name: &str) -> Option<u64> {
    let mut lines = text.lines().map(str::split_whitespace);
    lines.find_map(|mut words| (words.next()? == name).then(|| words.next()?.parse().ok())?)
}

/// Really writes, since permissions say nothing of a full disk. Leaves nothing behind.
pub fn try_writing_in(folder: &Path) -> io::Result<()> {
    let mut file = tempfile::tempfile_in(folder).map_err(|error| error.kind())?;
    file.write_all(&[0; 4096])
}

/// Tries the folder, or where it would be made, without making it.
pub fn why_unwritable(folder: &Path) -> Option<Text> {
    let existing = folder.ancestors().find(|path| path.exists());
    let error = try_writing_in(existing.unwrap_or(Path::new("."))).err()?;
    Some(format!("{} cannot be written: {error}", folder.display()).into())
}

/// An environment variable, unless it is empty.
pub fn variable(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}
