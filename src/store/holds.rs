//! Pauses: one file for each named hold, so that nobody lifts another's.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::directory::remove;
use super::{StateDirectory, file};
use crate::model::{Hold, PauseScope, Text, Timestamp};
use crate::os::COLON_IN_FILE_NAMES;

const MAX_NAME_LENGTH: usize = 128;
/// How long a hold that cannot be read is honoured, and how long an expired one is kept.
const BENEFIT_OF_DOUBT: Duration = Duration::from_secs(3600);

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct HoldTerms {
    pub scope: PauseScope,
    pub until_ms: Timestamp,
    /// Release 0.2.0 overlooks them, and so holds every card.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cards: Option<BTreeSet<Text>>,
}

/// Safe as part of a file's name.
#[derive(Clone, Debug, derive_more::Display)]
pub struct HoldName(String);

impl FromStr for HoldName {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let plain = |c: char| c.is_ascii_alphanumeric() || "._-:@+[] ".contains(c);
        if name.is_empty() || name.len() > MAX_NAME_LENGTH || !name.chars().all(plain) {
            return Err(format!(
                "use 1 to {MAX_NAME_LENGTH} letters, digits, spaces and . _ - : @ + [ ]"
            ));
        }
        Ok(Self(name.to_owned()))
    }
}

fn path(directory: &StateDirectory, name: &HoldName) -> PathBuf {
    let name = name.0.replace(':', COLON_IN_FILE_NAMES);
    directory.join(format!("hold-{name}.json"))
}

pub fn place(directory: &StateDirectory, name: &HoldName, hold: HoldTerms) -> io::Result<Hold> {
    directory.create()?;
    for (name, old) in all(directory)? {
        if old.until_ms.plus(BENEFIT_OF_DOUBT) < Timestamp::now() {
            let _ = lift(directory, &name);
        }
    }
    file::write(&path(directory, name), &hold)?;
    Ok(named(name, hold))
}

/// False when there was no such hold.
pub fn lift(directory: &StateDirectory, name: &HoldName) -> io::Result<bool> {
    remove(&path(directory, name))
}

pub fn in_force(directory: &StateDirectory) -> io::Result<Vec<Hold>> {
    let stored = all(directory)?.into_iter();
    let holds = stored.map(|(name, hold)| named(&name, hold));
    Ok(holds.filter(|hold| hold.until > Timestamp::now()).collect())
}

fn named(name: &HoldName, hold: HoldTerms) -> Hold {
    Hold {
        name: name.0.as_str().into(),
        scope: hold.scope,
        until: hold.until_ms,
        cards: hold.cards.filter(|_| hold.scope == PauseScope::Probe),
    }
}

fn all(directory: &StateDirectory) -> io::Result<Vec<(HoldName, HoldTerms)>> {
    let hold = |(name, path): (String, PathBuf)| {
        let name = name.replace(COLON_IN_FILE_NAMES, ":").parse().ok()?;
        Some((name, read(&path)?))
    };
    let files = directory.files("hold-", ".json")?;
    Ok(files.into_iter().filter_map(hold).collect())
}

/// Whoever left a file here wanted probes to stop, even if it cannot be read.
fn read(path: &Path) -> Option<HoldTerms> {
    file::read(path).unwrap_or_else(|_| {
        let written = path.metadata().ok()?.modified().ok()?;
        let written = Timestamp(0).plus(written.duration_since(std::time::UNIX_EPOCH).ok()?);
        Some(HoldTerms {
            scope: PauseScope::Probe,
            until_ms: written.plus(BENEFIT_OF_DOUBT),
            cards: None,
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
        let hold = HoldTerms {
            cards: None,
            scope: PauseScope::All,
            until_ms: Timestamp(1_798_200_000_000),
        };
        assert_eq!(read(&sample), Some(hold));
    }

    #[test]
    fn a_damaged_hold_still_stops_probes_and_an_expired_one_does_not() {
        let folder = tempfile::tempdir().unwrap();
        let directory = StateDirectory::choose(Some(folder.path()), Access::Write);
        let expired = HoldTerms {
            scope: PauseScope::All,
            until_ms: Timestamp(1),
            cards: None,
        };
        place(&directory, &"old".parse().unwrap(), expired).unwrap();
        assert_eq!(Hold::widest(&in_force(&directory).unwrap()), None);
        std::fs::write(folder.path().join("hold-job.json"), "{").unwrap();
        assert_eq!(
            Hold::widest(&in_force(&directory).unwrap()),
            Some(PauseScope::Probe)
        );
    }
}
