//! Pauses: one file for each named hold, so that nobody lifts another's.

use std::io;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{StateDirectory, Stored, is_absent};
use crate::model::{PauseScope, Timestamp};

const LONGEST_NAME: usize = 128;
/// How long a hold that cannot be read is honoured, and how long an expired one is kept.
const BENEFIT_OF_DOUBT: Duration = Duration::from_secs(3600);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hold {
    pub scope: PauseScope,
    /// On the wall clock, the only one that outlasts a reboot.
    #[serde(rename = "until_ms")]
    pub until: Timestamp,
}

impl Stored for Hold {
    const VERSION: u64 = 1;
}

/// Safe as part of a file's name.
#[derive(Clone, Debug)]
pub struct HoldName(String);

impl FromStr for HoldName {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let plain = |c: char| c.is_ascii_alphanumeric() || "._-:@+[] ".contains(c);
        if name.is_empty() || name.len() > LONGEST_NAME || !name.chars().all(plain) {
            return Err(format!(
                "use 1 to {LONGEST_NAME} letters, digits, spaces and . _ - : @ + [ ]"
            ));
        }
        Ok(Self(name.to_owned()))
    }
}

impl std::fmt::Display for HoldName {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(formatter)
    }
}

fn path(directory: &StateDirectory, name: &HoldName) -> PathBuf {
    directory.path().join(format!("hold-{name}.json"))
}

pub fn place(directory: &StateDirectory, name: &HoldName, hold: Hold) -> io::Result<()> {
    directory.create()?;
    for (name, old) in all(directory)? {
        if old.until.plus(BENEFIT_OF_DOUBT) < Timestamp::now() {
            let _ = lift(directory, &name);
        }
    }
    hold.write(&path(directory, name))
}

/// False when there was no such hold.
pub fn lift(directory: &StateDirectory, name: &HoldName) -> io::Result<bool> {
    match std::fs::remove_file(path(directory, name)) {
        Err(error) if is_absent(&error) => Ok(false),
        removed => removed.map(|()| true),
    }
}

pub fn in_force(directory: &StateDirectory) -> io::Result<Vec<(HoldName, Hold)>> {
    let mut holds = all(directory)?;
    holds.retain(|(_, hold)| hold.until > Timestamp::now());
    Ok(holds)
}

/// The widest hold in force.
pub fn scope(directory: &StateDirectory) -> io::Result<Option<PauseScope>> {
    Ok(in_force(directory)?
        .iter()
        .map(|(_, hold)| hold.scope)
        .max())
}

fn all(directory: &StateDirectory) -> io::Result<Vec<(HoldName, Hold)>> {
    let files = directory.files("hold-", ".json")?.into_iter();
    Ok(files
        .filter_map(|(name, path)| Some((name.parse().ok()?, read(&path)?)))
        .collect())
}

/// Whoever left a file here wanted probes to stop, even if it cannot be read.
fn read(path: &Path) -> Option<Hold> {
    Hold::read(path).unwrap_or_else(|_| {
        let written = path.metadata().ok()?.modified().ok()?;
        let written = Timestamp(0).plus(written.duration_since(std::time::UNIX_EPOCH).ok()?);
        Some(Hold {
            scope: PauseScope::Probe,
            until: written.plus(BENEFIT_OF_DOUBT),
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::Access;

    #[test]
    fn version_1_opens_whole() {
        let sample = crate::fixtures::path("fixtures/state-v1/hold-upgrade.json");
        let hold = Hold {
            scope: PauseScope::All,
            until: Timestamp(1_798_200_000_000),
        };
        assert_eq!(read(&sample), Some(hold));
    }

    #[test]
    fn a_damaged_hold_still_stops_probes_and_an_expired_one_does_not() {
        let folder = tempfile::tempdir().unwrap();
        let directory = StateDirectory::choose(Some(folder.path()), Access::Write);
        let expired = Hold {
            scope: PauseScope::All,
            until: Timestamp(1),
        };
        place(&directory, &"old".parse().unwrap(), expired).unwrap();
        assert_eq!(scope(&directory).unwrap(), None);
        std::fs::write(folder.path().join("hold-job.json"), "{").unwrap();
        assert_eq!(scope(&directory).unwrap(), Some(PauseScope::Probe));
    }
}
