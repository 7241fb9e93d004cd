//! Where things are kept.

use std::path::{Path, PathBuf};

use super::files::user_id;
use crate::os::variable;

pub const SYSFS: &str = "/sys";

pub fn system_state_directory() -> PathBuf {
    "/var/lib/opencl-exporter".into()
}

pub fn personal_state_directory() -> Option<PathBuf> {
    let xdg = (variable("XDG_STATE_HOME").map(PathBuf::from)).filter(|path| path.is_absolute());
    let base = xdg.or_else(|| Some(std::env::home_dir()?.join(".local/state")))?;
    Some(base.join(env!("CARGO_PKG_NAME")))
}

/// For compiled kernels, the best first.
pub fn cache_folders(state_directory: &Path) -> Vec<PathBuf> {
    let ours = |base: PathBuf| base.join(env!("CARGO_PKG_NAME"));
    let scratch = |base: PathBuf| base.join(format!("opencl-exporter-{}", user_id()));
    let service = variable("CACHE_DIRECTORY").and_then(|list| std::env::split_paths(&list).next());
    let home = std::env::home_dir().filter(|home| home.is_dir());
    let state = Some(state_directory).filter(|state| state.is_dir());
    let folders = [
        service.map(|folder| folder.join("kernels")),
        variable("XDG_CACHE_HOME").map(PathBuf::from).map(ours),
        home.map(|home| ours(home.join(".cache"))),
        Some(scratch(std::env::temp_dir())),
        state.map(|state| state.join("cache")),
        Some(scratch("/dev/shm".into())),
    ];
    folders.into_iter().flatten().collect()
}
