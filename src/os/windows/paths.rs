//! Where things are kept.

use std::path::{Path, PathBuf};

use known_folders::{KnownFolder, get_known_folder_path};

use super::NAME;
use crate::os::variable;

/// There is no sysfs, and any user could make a folder `\sys`.
pub const SYSFS: &str = r"\\.\NUL";

pub fn system_state_directory() -> PathBuf {
    // Not the variable, in which the service and a command may differ.
    let base = get_known_folder_path(KnownFolder::ProgramData);
    base.unwrap_or_else(|| r"C:\ProgramData".into()).join(NAME)
}

pub fn personal_state_directory() -> Option<PathBuf> {
    Some(Path::new(&variable("LOCALAPPDATA")?).join(NAME))
}

/// For compiled kernels, the best first.
pub fn cache_folders(state_directory: &Path) -> Vec<PathBuf> {
    let mut bases = Vec::from_iter(personal_state_directory());
    bases.extend(state_directory.is_dir().then(|| state_directory.into()));
    bases.iter().map(|base| base.join("cache")).collect()
}
