//! A folder in which drivers can keep compiled kernels. Without one, PoCL lists no device.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::os::{self, variable};

/// No build takes this long, so a scratch file of this age belongs to none.
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);

pub struct Cache(PathBuf);

impl Cache {
    /// The first place that takes a file now, so that a full disk costs no device.
    /// The error lists what was wrong with each.
    pub fn find(state_directory: &Path) -> Result<Self, String> {
        let mut refusals = Vec::new();
        for folder in os::cache_folders(state_directory) {
            match os::make_code_folder(&folder).and_then(|()| os::try_writing_in(&folder)) {
                Ok(()) => return Ok(Self(folder)),
                Err(error) => refusals.push(format!("{}: {error}", folder.display())),
            }
        }
        Err(refusals.join("; "))
    }

    /// The variables that send each driver's cache here.
    pub fn variables(&self) -> Vec<(&'static str, PathBuf)> {
        let mut variables = vec![
            ("XDG_CACHE_HOME", self.0.clone()),
            ("POCL_CACHE_DIR", self.pocl()),
            ("CUDA_CACHE_PATH", self.0.join("nvidia")),
        ];
        if !variable("HOME").is_some_and(|home| os::may_write(home.as_ref())) {
            variables.push(("HOME", self.0.clone()));
        }
        variables
    }

    /// PoCL leaves an empty file without an ending at every start, and others when it is killed.
    pub fn sweep(&self) {
        for path in os::entries(&self.pocl()) {
            let name = path.file_name().unwrap_or_default().as_encoded_bytes();
            let is_litter = |file: std::fs::Metadata| {
                let age = file.modified().ok().and_then(|time| time.elapsed().ok());
                (file.len() == 0 && path.extension().is_none()) || age > Some(ABANDONED_AFTER)
            };
            if name.starts_with(b"tempfile_") && path.symlink_metadata().is_ok_and(is_litter) {
                let _ = std::fs::remove_file(path);
            }
        }
    }

    fn pocl(&self) -> PathBuf {
        self.0.join("pocl")
    }
}
