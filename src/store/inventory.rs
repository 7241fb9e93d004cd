//! `inventory.json`: the devices that this host is known to have.

use std::collections::BTreeSet;
use std::io;
use std::path::PathBuf;

use anyhow::anyhow;
use serde::{Deserialize, Serialize};

use super::{ReadError, StateDirectory, Stored};
use crate::model::{Device, Timestamp};

pub const FILE_NAME: &str = "inventory.json";

#[derive(Serialize, Deserialize)]
struct Inventory {
    devices: Vec<Device>,
}

impl Stored for Inventory {
    const VERSION: u64 = 1;
}

pub fn path(directory: &StateDirectory) -> PathBuf {
    directory.path().join(FILE_NAME)
}

/// No file is no devices.
pub fn load(directory: &StateDirectory) -> Result<Vec<Device>, ReadError> {
    let devices = Inventory::read(&path(directory))?.map_or_else(Vec::new, |file| file.devices);
    let mut seen = BTreeSet::new();
    for device in &devices {
        if device.id.is_empty() || !seen.insert((&device.description.platform, &device.id)) {
            return Err(ReadError::Damaged(format!(
                "the id {:?} is empty or stands twice",
                &*device.id
            )));
        }
    }
    Ok(devices)
}

/// For `map_err` on `load`.
pub fn explain(directory: &StateDirectory) -> impl Fn(ReadError) -> anyhow::Error {
    move |error| anyhow!("{} {error}", path(directory).display())
}

/// The caller holds the inventory's lock.
pub fn save(directory: &StateDirectory, devices: &[Device]) -> anyhow::Result<()> {
    let path = path(directory);
    // Drafts that a killed writer left. None is in use: there is one writer.
    for (_, draft) in directory
        .files(&format!(".{FILE_NAME}."), "")
        .unwrap_or_default()
    {
        let _ = std::fs::remove_file(draft);
    }
    let inventory = Inventory {
        devices: devices.to_vec(),
    };
    (inventory.write(&path))
        .map_err(|error| anyhow!("{} cannot be written: {error}", path.display()))
}

/// Renames a damaged inventory, never over an earlier one.
pub fn set_aside(directory: &StateDirectory) -> io::Result<PathBuf> {
    let aside = |number| {
        directory
            .path()
            .join(format!("{FILE_NAME}.damaged-{number}"))
    };
    let mut number = Timestamp::now().0 / 1000;
    while aside(number).exists() {
        number += 1;
    }
    std::fs::rename(path(directory), aside(number))?;
    Ok(aside(number))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Condition, Presence};
    use crate::store::Access;

    const VERSION_1: &str = include_str!("../../tests/fixtures/state-v1/inventory.json");

    fn holding(content: &str) -> (tempfile::TempDir, StateDirectory) {
        let folder = tempfile::tempdir().unwrap();
        let directory = StateDirectory::choose(Some(folder.path()), Access::Write);
        std::fs::write(path(&directory), content).unwrap();
        (folder, directory)
    }

    #[test]
    fn version_1_opens_whole() {
        let (_folder, directory) = holding(VERSION_1);
        let devices = load(&directory).unwrap();
        assert!(
            devices
                .iter()
                .any(|device| device.presence == Presence::Missing)
        );
        assert!(
            devices
                .iter()
                .any(|device| device.condition() == Condition::Failing)
        );
        save(&directory, &devices).unwrap();
        assert_eq!(
            std::fs::read_to_string(path(&directory)).unwrap(),
            VERSION_1
        );
    }

    #[test]
    fn a_newer_version_is_told_from_damage() {
        assert!(matches!(
            load(&holding(r#"{"version": 2, "hosts": 1}"#).1),
            Err(ReadError::Newer(2))
        ));
        for damaged in ["", "[]", r#"{"version": 1}"#, &VERSION_1[..200]] {
            assert!(
                matches!(load(&holding(damaged).1), Err(ReadError::Damaged(_))),
                "{damaged}"
            );
        }
    }

    #[test]
    fn a_file_saved_on_windows_reads_the_same() {
        let windows = format!("\u{feff}{}", VERSION_1.replace('\n', "\r\n"));
        assert_eq!(
            load(&holding(&windows).1).unwrap(),
            load(&holding(VERSION_1).1).unwrap()
        );
    }
}
