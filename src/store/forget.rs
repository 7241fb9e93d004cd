//! Requests to a running daemon to forget devices. It removes each file once that is saved.

use std::io;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{StateDirectory, Stored};
use crate::model::Forget;

#[derive(Serialize, Deserialize)]
struct Request {
    forget: Forget,
}

impl Stored for Request {
    const VERSION: u64 = 1;
}

/// Removes the request's file when dropped: the daemon's answer, or the command's withdrawal.
pub struct Ticket(PathBuf);

impl Ticket {
    pub fn is_answered(&self) -> bool {
        !self.0.exists()
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.0);
    }
}

pub fn request(directory: &StateDirectory, forget: Forget) -> io::Result<Ticket> {
    let path = directory
        .path()
        .join(format!("forget-{:016x}.json", fastrand::u64(..)));
    Request { forget }.write(&path)?;
    Ok(Ticket(path))
}

pub fn pending(directory: &StateDirectory) -> Vec<(Forget, Ticket)> {
    let read =
        |(_, path): (String, PathBuf)| Some((Request::read(&path).ok()??.forget, Ticket(path)));
    let files = directory.files("forget-", ".json").unwrap_or_default();
    files.into_iter().filter_map(read).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_1_opens_whole() {
        let sample = crate::fixtures::path("fixtures/state-v1/forget-0123456789abcdef.json");
        let request = Request::read(&sample).unwrap().unwrap();
        assert_eq!(request.forget, Forget::DeviceId("0000:1b:00.0".into()));
    }
}
