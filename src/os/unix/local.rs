//! The socket on which commands reach the daemon.

use std::fs::{File, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown};
use std::path::Path;

use tokio::net::{UnixListener, UnixStream};

use super::files::open_folder;
use crate::os::Audience;

pub type LocalStream = UnixStream;

pub struct LocalListener(UnixListener);

impl LocalListener {
    /// Takes the place of any file of that name.
    pub fn bind(folder: &Path, name: &str, audience: Audience) -> io::Result<Self> {
        let folder = open_folder(folder)?;
        let path = short_path(&folder, name);
        let _ = std::fs::remove_file(&path);
        let listener = UnixListener::bind(&path)?;
        let mode = match audience {
            Audience::Readers => 0o666,
            Audience::Writers => {
                let folder = folder.metadata()?;
                // Only root can give it away, and the group's bit must reach no other group.
                let _ = lchown(&path, Some(folder.uid()), None);
                let has_its_group = lchown(&path, None, Some(folder.gid())).is_ok();
                0o600 | folder.mode() & if has_its_group { 0o022 } else { 0o002 }
            }
        };
        std::fs::set_permissions(&path, Permissions::from_mode(mode))?;
        Ok(Self(listener))
    }

    pub async fn accept(&mut self) -> io::Result<LocalStream> {
        Ok(self.0.accept().await?.0)
    }
}

pub async fn connect_in(folder: &Path, name: &str, _: Audience) -> io::Result<UnixStream> {
    let folder = open_folder(folder)?;
    UnixStream::connect(short_path(&folder, name)).await
}

/// A socket's path may have only 107 bytes, and a folder's can have more.
fn short_path(folder: &File, name: &str) -> String {
    format!("/proc/self/fd/{}/{name}", folder.as_raw_fd())
}
