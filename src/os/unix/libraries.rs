//! Where the dynamic linker would find a library, without loading it.

use std::ffi::OsStr;
use std::path::PathBuf;

use crate::os::{entries, read_text, variable};

const BUILT_IN: [&str; 4] = ["/lib64", "/usr/lib64", "/lib", "/usr/lib"];

/// The linker's search path, in order.
pub struct Folders(Vec<PathBuf>);

impl Folders {
    pub fn read() -> Self {
        let from_environment = variable("LD_LIBRARY_PATH");
        let mut folders = Vec::from_iter(from_environment.iter().flat_map(std::env::split_paths));
        let files = entries("/etc/ld.so.conf.d".as_ref()).chain(["/etc/ld.so.conf".into()]);
        for text in files.filter_map(read_text) {
            let lines = text.lines().map(str::trim);
            let paths = lines.filter(|line| line.starts_with('/'));
            folders.extend(paths.map(PathBuf::from));
        }
        folders.extend(BUILT_IN.map(PathBuf::from));
        Self(folders)
    }

    /// The path that the linker would open for a name or a path.
    pub fn find(&self, library: &OsStr) -> Option<PathBuf> {
        if library.as_encoded_bytes().contains(&b'/') {
            return Some(PathBuf::from(library)).filter(|path| path.exists());
        }
        let mut paths = self.0.iter().map(|folder| folder.join(library));
        paths.find(|path| path.exists())
    }

    /// As `find`, with every link followed.
    pub fn locate(&self, library: &OsStr) -> Option<PathBuf> {
        self.find(library)?.canonicalize().ok()
    }
}
