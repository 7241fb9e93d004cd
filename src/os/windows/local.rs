//! The named pipe on which commands reach the daemon.
//!
//! Any user may make a pipe of any name. So the name is random, and stands in a file that only
//! those who may change the state can write. The file goes when the daemon does.

use std::fs::{File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::os::windows::fs::OpenOptionsExt;
use std::path::Path;

use tokio::net::windows::named_pipe::{
    ClientOptions, NamedPipeClient, NamedPipeServer, ServerOptions,
};
use windows_sys::Win32::Foundation::ERROR_PIPE_BUSY;
use windows_sys::Win32::Storage::FileSystem::FILE_FLAG_DELETE_ON_CLOSE;

use super::new_pipe_name;
use crate::os::{Audience, read_text};

pub type LocalStream = NamedPipeServer;

pub struct LocalListener {
    pipe_name: String,
    audience: Audience,
    next: NamedPipeServer,
    _signpost: File,
}

impl LocalListener {
    /// Takes the place of any file of that name. By a pipe's default permissions, everyone may read
    /// it, and only administrators and the daemon's own account may write.
    pub fn bind(folder: &Path, name: &str, audience: Audience) -> io::Result<Self> {
        let (pipe_name, path) = (new_pipe_name()?, folder.join(name));
        let next = options(audience)
            .first_pipe_instance(true)
            .create(&pipe_name)?;
        let _ = std::fs::remove_file(&path);
        let mut signpost = (OpenOptions::new().write(true).create_new(true))
            .custom_flags(FILE_FLAG_DELETE_ON_CLOSE)
            .open(path)?;
        signpost.write_all(pipe_name.as_bytes())?;
        Ok(Self {
            pipe_name,
            audience,
            next,
            _signpost: signpost,
        })
    }

    pub async fn accept(&mut self) -> io::Result<LocalStream> {
        let connected = self.next.connect().await;
        // Also after an error: an instance serves one client, even one that has left.
        let next = options(self.audience).create(&self.pipe_name)?;
        let used = std::mem::replace(&mut self.next, next);
        connected.map(|()| used)
    }
}

fn options(audience: Audience) -> ServerOptions {
    ServerOptions::new()
        .access_inbound(audience == Audience::Writers)
        .clone()
}

pub async fn connect_in(
    folder: &Path,
    name: &str,
    audience: Audience,
) -> io::Result<NamedPipeClient> {
    let pipe_name = read_text(folder.join(name)).filter(|name| name.starts_with(r"\\.\pipe\"));
    let pipe_name = pipe_name.ok_or(ErrorKind::NotFound)?;
    let writes = audience == Audience::Writers;
    match ClientOptions::new().write(writes).open(pipe_name) {
        Err(error) if error.raw_os_error() == Some(ERROR_PIPE_BUSY as i32) => {
            Err(ErrorKind::ConnectionRefused.into())
        }
        opened => opened,
    }
}
