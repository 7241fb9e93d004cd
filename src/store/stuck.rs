//! Workers that could not be killed. They outlive whoever started them, and without this
//! record each later command would add one more.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{StateDirectory, file};
use crate::model::Text;
use crate::os;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct StuckWorker {
    pub driver: Text,
    pub process: u32,
    #[serde(rename = "birthmark")]
    process_identity: String,
}

/// Does nothing for a user who may only read the directory.
pub fn record(directory: &StateDirectory, driver: &Text, process: u32) {
    if let Some(process_identity) = os::process_identity(process) {
        let worker = StuckWorker {
            driver: driver.clone(),
            process,
            process_identity,
        };
        let _ = directory.create();
        let _ = file::write(&directory.join(format!("stuck-{process}.json")), &worker);
    }
}

/// Also removes the records of those that have ended.
pub fn living(directory: &StateDirectory) -> Vec<StuckWorker> {
    let read = |(_, path): (String, PathBuf)| {
        let worker: StuckWorker = file::read(&path).ok()??;
        if os::process_identity(worker.process).as_ref() == Some(&worker.process_identity) {
            return Some(worker);
        }
        let _ = std::fs::remove_file(path);
        None
    };
    let files = directory.files("stuck-", ".json").unwrap_or_default();
    files.into_iter().filter_map(read).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::Access;

    #[test]
    fn version_1_opens_whole() {
        let sample = crate::fixtures::path("fixtures/state-v1/stuck-4711.json");
        let process_identity = "5d0c2f0e-7b1a-4c53-9a43-1f6f4f1f2a10/88210".into();
        let worker = StuckWorker {
            driver: "nvidia".into(),
            process: 4711,
            process_identity,
        };
        assert_eq!(file::read(&sample).unwrap(), Some(worker));
    }

    #[test]
    fn a_record_lasts_as_long_as_its_process() {
        let folder = tempfile::tempdir().unwrap();
        let directory = StateDirectory::choose(Some(folder.path()), Access::Write);
        let mut child = std::process::Command::new("sleep")
            .arg("60")
            .spawn()
            .unwrap();
        record(&directory, &"nvidia".into(), child.id());
        assert_eq!(living(&directory).len(), 1);
        child.kill().unwrap();
        child.wait().unwrap();
        assert_eq!(living(&directory), []);
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    }
}
