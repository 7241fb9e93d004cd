//! Opening, replacing and judging files.

use std::fs::{File, OpenOptions, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{Access, StatVfsMountFlags};
use tempfile::NamedTempFile;

pub const COLON_IN_FILE_NAMES: &str = ":";

pub(super) fn open_folder(folder: &Path) -> io::Result<File> {
    (OpenOptions::new().read(true))
        .custom_flags(libc::O_DIRECTORY)
        .open(folder)
}

/// What a daemon locks to show that it runs: the folder itself, which takes no right to write.
pub fn open_attendance_mark(folder: &Path) -> io::Result<(File, PathBuf)> {
    Ok((open_folder(folder)?, folder.into()))
}

/// Puts a finished draft in a file's place, for everyone to read.
pub fn put_in_place(draft: NamedTempFile, path: &Path, folder: &Path) -> io::Result<()> {
    let_everyone_read(draft.as_file())?;
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    // Not every file system can sync a folder; the content is safe either way.
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
    Ok(())
}

/// Opens without blocking on a FIFO.
pub fn open_to_read(path: &Path) -> io::Result<File> {
    (OpenOptions::new().read(true))
        .custom_flags(libc::O_NONBLOCK)
        .open(path)
}

/// Opens a file to lock, also one that another user made. Follows no link, since root
/// runs commands in the service user's directory.
pub fn open_to_lock(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    options
        .read(true)
        .custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
    if let Ok(made) = options.clone().write(true).create_new(true).open(path) {
        let _ = let_everyone_read(&made);
        return Ok(made);
    }
    // NFS gives an exclusive lock only to a writer.
    (options.clone().write(true).create(true).open(path))
        .or_else(|error| options.open(path).map_err(|_| error))
}

fn let_everyone_read(file: &File) -> io::Result<()> {
    file.set_permissions(Permissions::from_mode(0o644))
}

pub fn is_same_file(file: &File, path: &Path) -> bool {
    let identity = |metadata: std::fs::Metadata| (metadata.dev(), metadata.ino());
    file.metadata().ok().map(identity) == path.metadata().ok().map(identity)
}

pub fn may_write(folder: &Path) -> bool {
    rustix::fs::access(folder, Access::WRITE_OK | Access::EXEC_OK).is_ok()
}

pub fn may_read(folder: &Path) -> bool {
    rustix::fs::access(folder, Access::READ_OK | Access::EXEC_OK).is_ok()
}

/// False also where a cgroup bars it.
pub fn may_use_device(node: &Path) -> bool {
    rustix::fs::access(node, Access::READ_OK | Access::WRITE_OK).is_ok()
}

pub(super) fn user_id() -> u32 {
    rustix::process::geteuid().as_raw()
}

/// Makes a folder for compiled code: this user's own, closed to others, and not mounted `noexec`.
pub fn make_code_folder(folder: &Path) -> io::Result<()> {
    (std::fs::DirBuilder::new().recursive(true).mode(0o700)).create(folder)?;
    let metadata = folder.symlink_metadata()?;
    if !metadata.is_dir() || metadata.uid() != user_id() || metadata.mode() & 0o022 != 0 {
        return Err(io::Error::other("others can change it"));
    }
    let mount = rustix::fs::statvfs(folder)?.f_flag;
    if mount.contains(StatVfsMountFlags::NOEXEC) {
        return Err(io::Error::other("it is mounted noexec"));
    }
    Ok(())
}
