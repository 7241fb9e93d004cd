//! The child process: one request, one reply, exit. Only it ever loads a driver.

mod busy;

use std::io::{BufRead, BufReader, Write};
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use anyhow::{Context, ensure};

use crate::model::{ProbeOutcome, SkipReason};
use crate::protocol::{self, ProbeTask, Request, Task};
use crate::{opencl, unix};

pub fn run() -> ! {
    match serve() {
        Ok(()) => unix::exit_at_once(0),
        Err(error) => {
            let _ = writeln!(std::io::stderr(), "{error:#}");
            unix::exit_at_once(1)
        }
    }
}

fn serve() -> anyhow::Result<()> {
    let mut attached = unix::become_worker().context("cannot start as a worker")?;
    let mut line = String::new();
    (BufReader::new(&attached.channel).read_line(&mut line))
        .context("only the exporter itself starts workers")?;
    let request: Request = serde_json::from_str(&line)?;
    ensure!(request.parent == unix::parent_id(), "the parent is gone");
    let reply = match &request.task {
        Task::Enumerate { detail, sysfs } => protocol::to_line(&opencl::enumerate(
            request.library.as_deref(),
            *detail,
            sysfs.as_ref(),
        )),
        Task::Probe(task) => protocol::to_line(&probe(task, &attached.asked_to_stop)),
    }?;
    Ok(attached.channel.write_all(&reply)?)
}

fn probe(task: &ProbeTask, asked_to_stop: &AtomicBool) -> ProbeOutcome {
    let started = Instant::now();
    if let Some(evidence) = busy::evidence(task) {
        return ProbeOutcome::skipped(SkipReason::Busy, evidence);
    }
    opencl::probe(task, started, asked_to_stop)
}
