//! The files that a configuration is read from, and whether they have changed since.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::model::units::MIB;
use crate::os;

const LARGEST: u64 = 4 * MIB;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Contents are compared, not times: those miss a swapped link, or two writes in one tick.
#[derive(Default)]
pub struct Files(Vec<(PathBuf, Option<Vec<u8>>)>);

impl Files {
    pub fn read(&mut self, path: &Path) -> Result<Vec<u8>> {
        let content = read(path);
        self.0.push((path.into(), content.as_ref().ok().cloned()));
        content.with_context(|| format!("cannot read {}", path.display()))
    }

    pub fn have_changed(&self) -> bool {
        (self.0.iter()).any(|(path, content)| read(path).ok() != *content)
    }
}

fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut content = os::read_file(path, LARGEST)?;
    if content.starts_with(BYTE_ORDER_MARK) {
        content.drain(..BYTE_ORDER_MARK.len());
    }
    Ok(content)
}
