//! Opening, replacing and judging files. A new file takes its folder's permissions.

use std::fs::{File, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::windows::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::NamedTempFile;
use windows_sys::Win32::Foundation::ERROR_SHARING_VIOLATION;
use windows_sys::Win32::Storage::FileSystem::{FILE_SHARE_READ, FILE_SHARE_WRITE};

/// A colon would begin the name of a hidden stream.
pub const COLON_IN_FILE_NAMES: &str = "%3A";
const RENAME_ATTEMPTS: usize = 50;
const RENAME_INTERVAL: Duration = Duration::from_millis(20);

/// What a daemon locks to show that it runs. A folder cannot be locked.
pub fn open_attendance_mark(folder: &Path) -> io::Result<(File, PathBuf)> {
    let path = folder.join("daemon.lock");
    Ok((open_to_lock(&path)?, path))
}

/// Puts a finished draft in a file's place. That fails while a virus scanner, or a reader that allows
/// no deletion, has the file open.
pub fn put_in_place(draft: NamedTempFile, path: &Path, _folder: &Path) -> io::Result<()> {
    draft.as_file().sync_all()?;
    // The crate's own `persist` fails under any reader at all.
    let (_, draft) = draft.keep()?;
    let is_in_use = |error: &io::Error| {
        error.kind() == ErrorKind::PermissionDenied
            || error.raw_os_error() == Some(ERROR_SHARING_VIOLATION as i32)
    };
    for _ in 1..RENAME_ATTEMPTS {
        match std::fs::rename(&draft, path) {
            Ok(()) => return Ok(()),
            Err(error) if is_in_use(&error) => std::thread::sleep(RENAME_INTERVAL),
            Err(_) => break,
        }
    }
    std::fs::rename(&draft, path).map_err(|error| {
        let _ = std::fs::remove_file(&draft);
        let hint = format!("another program may have it open: {error}");
        match is_in_use(&error) {
            true => io::Error::new(error.kind(), hint),
            false => error,
        }
    })
}

pub fn open_to_read(path: &Path) -> io::Result<File> {
    File::open(path)
}

/// Opens a file to lock, also for a user who may only read it. Nobody can remove it meanwhile.
pub fn open_to_lock(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    options
        .read(true)
        .share_mode(FILE_SHARE_READ | FILE_SHARE_WRITE);
    (options.open(path)).or_else(|_| options.write(true).create(true).open(path))
}

/// For a file from `open_to_lock`.
pub fn is_same_file(_: &File, path: &Path) -> bool {
    path.exists()
}

/// A full disk is no reason to turn to another folder.
pub fn may_write(folder: &Path) -> bool {
    let is_refusal = |error: io::Error| error.kind() == ErrorKind::PermissionDenied;
    folder.is_dir() && !tempfile::tempfile_in(folder).is_err_and(is_refusal)
}

pub fn may_read(folder: &Path) -> bool {
    folder.read_dir().is_ok()
}

/// No device has a file here.
pub fn may_use_device(_: &Path) -> bool {
    true
}

pub fn make_code_folder(folder: &Path) -> io::Result<()> {
    std::fs::create_dir_all(folder)
}
