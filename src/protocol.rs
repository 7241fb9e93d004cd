//! What a worker is asked. Request and reply are each one line of JSON; the reply to
//! `Enumerate` is an `Enumeration`, and to `Probe` a `ProbeOutcome`.

use std::ffi::OsString;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::model::{Description, Position};

/// The hidden command that makes this program a worker.
pub const WORKER_COMMAND: &str = "worker";
pub const LONGEST_REPLY: u64 = 32 << 20;

#[derive(Serialize, Deserialize)]
pub struct Request {
    /// Lets a worker notice that its parent died before it could ask to die with it.
    pub parent: u32,
    /// None when the loader is asked as it is.
    pub library: Option<OsString>,
    pub task: Task,
}

#[derive(Serialize, Deserialize)]
pub enum Task {
    Enumerate { detail: Detail, sysfs: OsString },
    Probe(Box<ProbeTask>),
}

/// Every query is a chance for a driver to crash, so those that nobody reads are not made.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Detail {
    Basic,
    Everything,
}

#[derive(Serialize, Deserialize)]
pub struct ProbeTask {
    pub device: Description,
    pub position: Position,
    pub max_memory_bytes: u64,
    pub timeout: Duration,
    pub sysfs: OsString,
    pub host_load: HostLoad,
}

/// Whether a loaded host makes a CPU device busy.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum HostLoad {
    Respect,
    Ignore,
}

pub fn to_line(message: &impl Serialize) -> serde_json::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(line)
}
