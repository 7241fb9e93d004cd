//! The state directory: the inventory, the health record, events, locks, pauses and requests.

mod file;
pub mod forget;
mod health;
pub mod holds;
pub mod inventory;
mod lock;
pub mod requests;
pub mod stuck;
#[cfg(test)]
mod tests;
mod writer;

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use file::remove;
pub use file::{ReadError, Stored, WholeFile, replace};
pub use lock::{Lock, LockName};
pub use writer::{Restored, StateWriter};

use crate::health::{EventLog, History};
use crate::model::Device;
use crate::os;
use crate::os::variable;
use inventory::Inventory;

/// All that a restart must know.
#[derive(Clone, Copy)]
pub struct State<'a> {
    pub devices: &'a [Device],
    pub history: &'a History,
    pub events: &'a EventLog,
}

#[derive(Clone, Copy)]
pub enum Access {
    Read,
    Write,
}

#[derive(Clone, Debug)]
pub struct StateDirectory(PathBuf);

impl StateDirectory {
    pub fn choose(flag: Option<&Path>, access: Access) -> Self {
        let system = &os::system_state_directory();
        let from_systemd = || std::env::split_paths(&variable("STATE_DIRECTORY")?).next();
        let service = || match access {
            Access::Read => os::may_read(system).then(|| system.into()),
            Access::Write => os::may_write(system).then(|| system.into()),
        };
        let chosen = flag
            .map(PathBuf::from)
            .or_else(from_systemd)
            .or_else(service);
        Self(
            chosen
                .or_else(os::personal_state_directory)
                .unwrap_or_else(|| system.into()),
        )
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn is_the_services(&self) -> bool {
        self.0 == os::system_state_directory()
    }

    pub fn create(&self) -> io::Result<()> {
        std::fs::create_dir_all(&self.0)
    }

    pub fn is_fresh(&self) -> bool {
        Inventory::path(self)
            .symlink_metadata()
            .is_err_and(|error| is_absent(&error))
    }

    /// An image is made by deleting the inventory. What is then left was about another host.
    fn has_leftovers(&self) -> bool {
        self.is_fresh() && History::path(self).exists()
    }

    fn remove_leftovers(&self) -> io::Result<()> {
        if self.has_leftovers() {
            let requests = requests::files(self).into_iter().map(|(_, path)| path);
            for path in requests.chain([EventLog::path(self), History::path(self)]) {
                remove(&path)?;
            }
        }
        Ok(())
    }

    /// For a command that only reads. Gives what can be read, and why the rest cannot.
    pub fn load(&self) -> (Restored, Option<anyhow::Error>) {
        fn one<T: WholeFile + Default>(
            directory: &StateDirectory,
            last_error: &mut Option<anyhow::Error>,
        ) -> Option<T> {
            T::load_or_explain(directory)
                .map_err(|error| *last_error = Some(error))
                .ok()
        }
        let (mut restored, mut error) = (Restored::default(), None);
        if !self.is_fresh() {
            // In the reverse of the order of writing, so that no record is of an unknown device.
            restored.history = one(self, &mut error);
            restored.events = one(self, &mut error);
            restored.inventory = one(self, &mut error);
        }
        (restored, error)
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
