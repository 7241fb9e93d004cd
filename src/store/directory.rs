//! Which folder is the state directory, and what is in it.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use itertools::Itertools;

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

#[derive(Clone, Debug, derive_more::Deref)]
#[deref(forward)]
pub struct StateDirectory(PathBuf);

impl StateDirectory {
    pub fn choose(flag: Option<&Path>, access: Access) -> Self {
        let system = os::system_state_directory();
        let from_systemd = || std::env::split_paths(&variable("STATE_DIRECTORY")?).next();
        let may_use = match access {
            Access::Read => os::may_read,
            Access::Write => os::may_write,
        };
        let service = || may_use(&system).then(|| system.clone());
        let told = flag.map(PathBuf::from).or_else(from_systemd);
        let chosen = told.or_else(service).or_else(os::personal_state_directory);
        Self(chosen.unwrap_or(system))
    }

    pub fn is_the_services(&self) -> bool {
        self.0 == os::system_state_directory()
    }

    pub fn create(&self) -> io::Result<()> {
        std::fs::create_dir_all(&self.0)
    }

    /// An image is made by deleting the inventory. What is then left was about another host.
    pub(super) fn has_leftovers(&self) -> bool {
        // The inventory is written first, so it is looked for last.
        let has = |name| !lacks(&self.join(name));
        (has(HISTORY) || has(WRONG_RESULTS)) && !has(INVENTORY)
    }

    pub(super) fn remove_leftovers(&self) -> io::Result<()> {
        if self.has_leftovers() {
            for (_, request) in self.files("request-", ".json")? {
                remove(&request)?;
            }
            for name in [EVENTS, EVENTS_COPY, SUPPLEMENT, WRONG_RESULTS, HISTORY] {
                remove(&self.join(name))?;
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
            let between = name.strip_prefix(prefix)?.strip_suffix(suffix)?;
            Some((between.to_owned(), entry.path()))
        };
        Ok(entries.flatten().filter_map(named).sorted().collect())
    }
}

pub(super) fn lacks(path: &Path) -> bool {
    (path.symlink_metadata()).is_err_and(|error| is_absent(&error))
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
