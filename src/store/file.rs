//! Reading and replacing one file that carries its format version.

use std::io::{self, ErrorKind, Write};
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::directory::is_absent;
use crate::os;

const VERSION: u64 = 1;
const MAX_FILE_BYTES: u64 = 64 << 20;

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("is damaged ({0})")]
    Damaged(String),
    #[error(
        "has format version {0}, from a newer opencl-exporter. Upgrade again, or move the file away"
    )]
    Newer(u64),
    #[error("cannot be read: {0}")]
    Unreadable(io::Error),
}

/// One JSON object with a format version beside its own fields.
#[derive(Serialize)]
struct Versioned<'a, T> {
    version: u64,
    #[serde(flatten)]
    known: &'a T,
    #[serde(flatten)]
    unknown: &'a Map<String, Value>,
}

/// Without a line's end.
pub fn to_line(known: &impl Serialize) -> serde_json::Result<String> {
    serde_json::to_string(&Versioned {
        version: VERSION,
        known,
        unknown: &Map::new(),
    })
}

/// Indented, as the whole of a file.
pub(super) fn to_page(known: &impl Serialize, unknown: &Map<String, Value>) -> io::Result<Vec<u8>> {
    let whole = Versioned {
        version: VERSION,
        known,
        unknown,
    };
    Ok((serde_json::to_string_pretty(&whole)? + "\n").into())
}

pub fn parse<T: DeserializeOwned>(json: &[u8]) -> Result<T, ReadError> {
    #[derive(Deserialize)]
    struct Header {
        version: u64,
    }
    let json = without_bom(json);
    let damaged = |error: serde_json::Error| ReadError::Damaged(error.to_string());
    match serde_json::from_slice(json).map_err(damaged)? {
        Header { version } if version > VERSION => Err(ReadError::Newer(version)),
        Header { .. } => serde_json::from_slice(json).map_err(damaged),
    }
}

pub(super) fn write(path: &Path, content: &impl Serialize) -> io::Result<()> {
    replace(path, &to_page(content, &Map::new())?)
}

pub(super) fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, ReadError> {
    read_bytes(path)?.map(|json| parse(&json)).transpose()
}

pub(super) fn without_bom(text: &[u8]) -> &[u8] {
    text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text)
}

/// None when there is no such file.
pub(super) fn read_bytes(path: &Path) -> Result<Option<Vec<u8>>, ReadError> {
    match os::read_file(path, MAX_FILE_BYTES) {
        Err(error) if is_absent(&error) => Ok(None),
        bytes => bytes.map(Some).map_err(ReadError::Unreadable),
    }
}

/// Replaces a file so that a reader, a crash or a full disk finds either the old content or
/// the new. Everyone may read it: the daemon and the commands often run as different users.
pub fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    let folder = path.parent().filter(|folder| *folder != Path::new(""));
    let folder = folder.unwrap_or(Path::new("."));
    let prefix = format!(".{}.", path.file_name().unwrap_or_default().display());
    // Its errors would name the draft, which differs each time and means nothing to a user.
    let plain = |error: io::Error| match error.kind() {
        ErrorKind::NotFound => io::Error::new(error.kind(), "its folder does not exist"),
        kind => kind.into(),
    };
    let mut draft = tempfile::Builder::new()
        .prefix(&prefix)
        .tempfile_in(folder)
        .map_err(plain)?;
    draft.as_file_mut().write_all(content)?;
    os::put_in_place(draft, path, folder)
}
