//! The state directory: the inventory, locks, pauses, and requests to forget.

pub mod forget;
pub mod holds;
pub mod inventory;
mod keeper;
mod lock;
pub mod stuck;

use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use keeper::Keeper;
pub use lock::{Lock, LockName};

use crate::host::{self, variable};
use crate::unix;

pub const SYSTEM_DIRECTORY: &str = "/var/lib/opencl-exporter";
const LONGEST_FILE: u64 = 64 << 20;

#[derive(Clone, Copy)]
pub enum Access {
    Read,
    Write,
}

#[derive(Clone, Debug)]
pub struct StateDirectory(PathBuf);

impl StateDirectory {
    pub fn choose(flag: Option<&Path>, access: Access) -> Self {
        let system = Path::new(SYSTEM_DIRECTORY);
        let from_systemd = || std::env::split_paths(&variable("STATE_DIRECTORY")?).next();
        let service = || match access {
            Access::Read => unix::may_read(system).then(|| system.into()),
            Access::Write => unix::may_write(system).then(|| system.into()),
        };
        let personal = || {
            let xdg = variable("XDG_STATE_HOME")
                .map(PathBuf::from)
                .filter(|path| path.is_absolute());
            let base = xdg.or_else(|| Some(std::env::home_dir()?.join(".local/state")))?;
            Some(base.join(env!("CARGO_PKG_NAME")))
        };
        let chosen = flag
            .map(PathBuf::from)
            .or_else(from_systemd)
            .or_else(service);
        Self(chosen.or_else(personal).unwrap_or_else(|| system.into()))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn is_the_services(&self) -> bool {
        self.0 == Path::new(SYSTEM_DIRECTORY)
    }

    pub fn create(&self) -> io::Result<()> {
        std::fs::create_dir_all(&self.0)
    }

    /// The files named `PREFIX…SUFFIX`, each with the part between. A directory that is not
    /// there, or not this user's to read, has none.
    fn files(&self, prefix: &str, suffix: &str) -> io::Result<Vec<(String, PathBuf)>> {
        let entries = match self.0.read_dir() {
            Err(error) if is_absent(&error) || error.kind() == ErrorKind::PermissionDenied => {
                return Ok(Vec::new());
            }
            entries => entries?,
        };
        let named = |entry: std::fs::DirEntry| {
            let name = entry.file_name().into_string().ok()?;
            Some((
                name.strip_prefix(prefix)?.strip_suffix(suffix)?.to_owned(),
                entry.path(),
            ))
        };
        let mut files: Vec<_> = entries.flatten().filter_map(named).collect();
        files.sort();
        Ok(files)
    }
}

fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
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
    unix::let_everyone_read(draft.as_file())?;
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    // Not every file system can sync a folder; the content is safe either way.
    let _ = std::fs::File::open(folder).and_then(|folder| folder.sync_all());
    Ok(())
}

/// Every stored file is one JSON object with a format version beside its own fields.
trait Stored: Serialize + DeserializeOwned {
    const VERSION: u64;

    fn write(&self, path: &Path) -> io::Result<()> {
        #[derive(Serialize)]
        struct Versioned<'a, T> {
            version: u64,
            #[serde(flatten)]
            content: &'a T,
        }
        let versioned = Versioned {
            version: Self::VERSION,
            content: self,
        };
        replace(
            path,
            (serde_json::to_string_pretty(&versioned)? + "\n").as_bytes(),
        )
    }

    fn read(path: &Path) -> Result<Option<Self>, ReadError> {
        #[derive(serde::Deserialize)]
        struct Header {
            version: u64,
        }
        let bytes = match host::read_file(path, LONGEST_FILE) {
            Err(error) if is_absent(&error) => return Ok(None),
            bytes => bytes?,
        };
        let json = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&bytes);
        let damaged = |error: serde_json::Error| ReadError::Damaged(error.to_string());
        match serde_json::from_slice(json).map_err(damaged)? {
            Header { version } if version > Self::VERSION => Err(ReadError::Newer(version)),
            Header { .. } => serde_json::from_slice(json).map(Some).map_err(damaged),
        }
    }
}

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

impl From<io::Error> for ReadError {
    fn from(error: io::Error) -> Self {
        Self::Unreadable(error)
    }
}
