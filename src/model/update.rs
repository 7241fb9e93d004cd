//! Everything that can change the state.

use std::collections::BTreeMap;

use uuid::Uuid;

use super::{
    Attempt, BusReading, Device, Driver, DriverFailure, Enumeration, Findings, Flag, Handle, Hold,
    Labels, Link, NvmlAnswer, ProbeOutcome, Prober, Text, Timestamp,
};

#[derive(Clone, Debug)]
pub enum Update {
    /// The stored inventory was read.
    Restored(Vec<Device>),
    /// These drivers are installed, and no others.
    Discovered(Vec<Driver>),
    /// A listing of this driver begins.
    Asked(Text),
    /// It could not be made, which is this process's trouble.
    NotAsked {
        driver: Text,
        cause: Text,
    },
    /// Its first try failed so, and its second has worked.
    Recovered(Text, Timestamp, DriverFailure),
    /// Comes at the deadline at the latest, while the worker may still be there.
    Enumerated {
        driver: Text,
        attempt: Attempt,
        result: Enumeration,
    },
    /// NVML is being asked about this driver's cards.
    AskingNvml(Text),
    /// Nothing waits any longer for that answer.
    NvmlIsLate(Text),
    NvmlAnswered(Text, Timestamp, NvmlAnswer),
    /// A command does not wait for this slow driver, which has answered the daemon.
    AnsweredDaemon(Text, Attempt),
    /// Another probe on this host has the turn.
    Waiting(Handle),
    /// What a burn-in has found so far.
    Found(Handle, Findings),
    Probed {
        device: Handle,
        /// The device as it was when the probe began.
        labels: Box<Labels>,
        /// What the probe's own load of the driver gave, if that is not the listed UUID.
        other_uuid: Option<Uuid>,
        at: Timestamp,
        by: Prober,
        outcome: ProbeOutcome,
    },
    /// The round's worker is gone, or is known to be stuck.
    Ended(Job),
    /// SIGKILL has not ended one of this driver's workers.
    WorkerStuck(Text),
    StuckWorkerEnded(Text),
    /// The driver of each stuck worker that the state directory has a record of.
    StuckWorkersRead(Vec<Text>),
    BusRead(BusReading),
    /// A probe's worker has seen the link under load.
    LinkLoaded(Handle, Link),
    /// Their driver makes up a UUID at each load.
    UuidsUnsteady(Vec<Handle>),
    /// NVML has condemned these devices, and no others.
    Condemned(BTreeMap<Handle, Flag>),
    HoldsRead(Vec<Hold>),
    /// Why something that is stored cannot be taken into account.
    Unread(Vec<Text>),
    /// Why the state cannot be saved, or None when it can.
    Stored(Option<Text>),
}

impl Update {
    /// The driver and the time that it took, if this ends a listing.
    pub fn listing(&self) -> Option<(Text, std::time::Duration)> {
        match self {
            Self::Enumerated {
                driver, attempt, ..
            } => Some((driver.clone(), attempt.duration)),
            _ => None,
        }
    }
}

/// What a round does.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Job {
    Enumerate(Text),
    /// About the cards of this driver.
    AskNvml(Text),
    Probe(Handle),
}
