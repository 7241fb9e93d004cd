//! The child process: one assignment, its reply, exit. Only it ever loads a driver.

mod busy;
mod nvml;
mod probe;
pub mod protocol;

use std::io::{BufRead, BufReader, Write};

use anyhow::{Context, ensure};

use crate::{opencl, os};
use protocol::{Assignment, Task};

pub fn run() -> ! {
    let Err(error) = serve() else {
        os::exit_at_once(0)
    };
    let _ = writeln!(std::io::stderr(), "{error:#}");
    os::exit_at_once(1)
}

fn serve() -> anyhow::Result<()> {
    let attached = os::become_worker().context("cannot start as a worker")?;
    let mut line = String::new();
    (BufReader::new(&attached.channel).read_line(&mut line))
        .context("only the exporter itself starts workers")?;
    let assignment: Assignment = serde_json::from_str(&line)?;
    ensure!(os::is_tied_to(assignment.parent), "the parent is gone");
    let send = |line: Vec<u8>| (&attached.channel).write_all(&line);
    let library = assignment.library.as_deref();
    match &assignment.task {
        Task::Enumerate { detail, sysfs } => {
            let listed = opencl::enumerate(library, *detail, sysfs.as_ref());
            send(protocol::to_line(&listed)?)?;
        }
        Task::AskNvml(question) => nvml::report(question, |news| {
            let _ = protocol::to_line(&news).map(send);
        }),
        // A parent that no longer listens is about to end this process.
        Task::Probe(task) => probe::run(task, library, &attached.asked_to_stop, &|news| {
            let _ = protocol::to_line(&news).map(send);
        }),
    }
    Ok(())
}
