//! A little room that is kept on the disk, so that a request can be left when it is full.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};

use super::StateDirectory;

const NAME: &str = "reserve";
const BYTES: usize = 32 << 10;

/// Takes as much of it as the disk has.
pub fn keep(directory: &StateDirectory) {
    let path = directory.join(NAME);
    if !path.metadata().is_ok_and(|file| file.len() == BYTES as u64) {
        let _ = fs::remove_file(&path);
        // Zeros would take no room where files are compressed.
        let noise: Vec<_> = (0..BYTES).map(|_| fastrand::u8(..)).collect();
        let _ = File::create_new(path).and_then(|mut file| file.write_all(&noise));
    }
}

/// Gives it up if `write` finds the disk full, and then takes back what is left.
pub fn spend_on(directory: &StateDirectory, write: impl Fn() -> io::Result<()>) -> io::Result<()> {
    let full = [ErrorKind::StorageFull, ErrorKind::QuotaExceeded];
    let mut written = write();
    let is_full = written.as_ref().is_err_and(|it| full.contains(&it.kind()));
    if is_full && fs::remove_file(directory.join(NAME)).is_ok() {
        written = write();
        keep(directory);
    }
    written
}
