//! What a worker is asked. Each message is one line of JSON. The reply to `Enumerate` is an
//! `Enumeration`. Those to `AskNvml` are `NvmlNews`, and those to `Probe` are `News`, up to `Ended`.

use std::ffi::OsString;

use serde::{Deserialize, Serialize};

use crate::model::{
    Description, Detail, Findings, Link, NvmlStatus, ProbeOutcome, ProbeTask, Signs,
};

/// The hidden command that makes this program a worker.
pub const WORKER_COMMAND: &str = "worker";
pub const MAX_REPLY_BYTES: u64 = 32 << 20;

#[derive(Serialize, Deserialize)]
pub struct Assignment {
    /// Lets a worker notice that its parent died before it could ask to die with it.
    pub parent: u32,
    /// None when the loader is asked as it is.
    pub library: Option<OsString>,
    pub task: Task,
}

#[derive(Serialize, Deserialize)]
pub enum Task {
    Enumerate { detail: Detail, sysfs: OsString },
    AskNvml(NvmlQuestion),
    Probe(Box<ProbeTask>),
}

#[derive(Serialize, Deserialize)]
pub struct NvmlQuestion {
    pub cards: Vec<Description>,
    pub others: OtherCards,
}

/// Those that the question does not name. NVML may tell why the driver does not list them.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum OtherCards {
    Search,
    /// One of them sleeps.
    LeaveAlone,
}

/// A line for each card, so that one which hangs NVML costs only its own answers.
#[derive(Serialize, Deserialize)]
pub enum NvmlNews {
    Started,
    /// Of the question's next card.
    Card(Signs),
    /// A card that MIG hides.
    Found(Box<Description>, Signs),
    Ended(NvmlStatus),
}

/// Where a worker is, as far as that tells whose fault a crash would be.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Stage {
    InNvml,
    /// In this attempt to build optional tests.
    Building(usize),
    Other,
}

#[derive(Serialize, Deserialize)]
pub enum News {
    Enters(Stage),
    /// The probe is a small one, which a job may hold up.
    BesideAJob,
    /// The device's UUID is not the one that it had when it was listed.
    OtherUuid(uuid::Uuid),
    /// From a burn-in, whose deadline begins anew with each message.
    Alive,
    Found(Findings),
    /// As it was during the probe's transfers, or while a job worked the card.
    LinkLoaded(Link),
    Ended(ProbeOutcome),
}

pub fn to_line(message: &impl Serialize) -> serde_json::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(line)
}
