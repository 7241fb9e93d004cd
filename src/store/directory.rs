//! Which folder is the state directory, and what is in it.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::os::{self, variable};

pub const INVENTORY: &str = "inventory.json";
pub const HISTORY: &str = "health.json";
pub const SUPPLEMENT: &str = "hardware.json";
pub const WRONG_RESULTS: &str = "wrong-results.json";
pub const EVENTS: &str = "events.jsonl";
/// Release 0.2.0 rewrites `EVENTS` without what it does not know, and leaves this one alone.
pub const EVENTS_COPY: &str = "events-copy.jsonl";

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

    pub(super) fn lacks(&self, name: &str) -> bool {
        (self.0.join(name).symlink_metadata()).is_err_and(|error| is_absent(&error))
    }

    /// An image is made by deleting the inventory. What is then left was about another host.
    pub(super) fn has_leftovers(&self) -> bool {
        // The inventory is written first, so it is looked for last.
        !(self.lacks(HISTORY) && self.lacks(WRONG_RESULTS)) && self.lacks(INVENTORY)
    }

    pub(super) fn remove_leftovers(&self) -> io::Result<()> {
        if self.has_leftovers() {
            let requests = self
                .files("request-", ".json")?
                .into_iter()
                .map(|(_, path)| path);
            let rest = [EVENTS, EVENTS_COPY, SUPPLEMENT, WRONG_RESULTS, HISTORY]
                .map(|name| self.0.join(name));
            for path in requests.chain(rest) {
                remove(&path)?;
            }
        }
        Ok(())
    }

    /// The files named `PREFIX…SUFFIX`, each with the part between. A directory that is not
    /// there, or not this user's to read, has none.
    pub(super) fn files(&self, prefix: &str, suffix: &str) -> io::Result<Vec<(String, PathBuf)>> {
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

pub(super) fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

/// False when there was no such file.
pub(super) fn remove(path: &Path) -> io::Result<bool> {
    match std::fs::remove_file(path) {
        Err(error) if is_absent(&error) => Ok(false),
        removed => removed.map(|()| true),
    }
}
