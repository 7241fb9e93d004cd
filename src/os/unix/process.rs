//! Starting a worker, being one, and telling whether a process lives.
#![expect(unsafe_code, reason = "it calls `_exit`")]

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::Arc;

use procfs::process::Process;
use rustix::process::{Pid, Resource, Rlimit, Signal};

use super::boot_id;
use crate::os::{Attached, Spawned};

pub type Channel = tokio::net::UnixStream;
pub type Output = tokio::net::unix::pipe::Receiver;

/// The link outlives the file, which an upgrade replaces.
pub fn own_program() -> io::Result<tokio::process::Command> {
    let mut command = tokio::process::Command::new("/proc/self/exe");
    command
        .arg0(env!("CARGO_PKG_NAME"))
        .env_remove("NOTIFY_SOCKET");
    Ok(command)
}

/// The child gets its own process group, so that Ctrl-C reaches only its parent.
pub async fn spawn(mut command: tokio::process::Command) -> io::Result<Spawned> {
    let (channel, theirs) = UnixStream::pair()?;
    channel.set_nonblocking(true)?;
    let channel = Channel::from_std(channel)?;
    let (output, printed) = io::pipe()?;
    let output = Output::from_owned_fd(output.into())?;
    let child = command
        .stdin(OwnedFd::from(theirs))
        .stdout(printed.try_clone()?)
        .stderr(printed)
        .process_group(0)
        .kill_on_drop(true)
        .spawn()?;
    let group = ProcessGroup(child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)));
    Ok(Spawned {
        child,
        group,
        channel,
        output,
    })
}

pub struct ProcessGroup(Option<Pid>);

impl ProcessGroup {
    pub fn terminate(&self) {
        self.send(Signal::TERM);
    }

    pub fn kill(&self) {
        self.send(Signal::KILL);
    }

    fn send(&self, signal: Signal) {
        if let Some(group) = self.0 {
            // An error means that the group is gone already.
            let _ = rustix::process::kill_process_group(group, signal);
        }
    }
}

pub fn was_killed(status: ExitStatus) -> bool {
    status.signal() == Some(libc::SIGKILL)
}

fn thread_states(process: &Process) -> impl Iterator<Item = char> {
    let threads = process.tasks().into_iter().flatten().flatten();
    threads.filter_map(|thread| Some(thread.stat().ok()?.state))
}

fn process(id: u32) -> Option<Process> {
    Process::new(id.try_into().ok()?).ok()
}

/// True when a process's main thread has ended and none of the others is blocked.
pub fn only_awaits_a_processor(id: u32) -> bool {
    process(id).is_some_and(|process| {
        process.stat().is_ok_and(|stat| stat.state == 'Z')
            && thread_states(&process).all(|state| "RZX".contains(state))
    })
}

/// Tells a process from every other that has or had its id. None when it has ended.
pub fn process_identity(id: u32) -> Option<String> {
    let process = process(id)?;
    thread_states(&process).find(|&state| !"ZX".contains(state))?;
    Some(format!("{}/{}", boot_id(), process.stat().ok()?.starttime))
}

pub fn become_worker() -> io::Result<Attached<UnixStream>> {
    rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
    // Off descriptor 0, where a driver might read from it or hand it to a linker.
    let channel = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    let asked_to_stop = Arc::default();
    signal_hook::flag::register(signal_hook::consts::SIGTERM, Arc::clone(&asked_to_stop))?;

    // The rest is courtesy, and may be refused in a sandbox.
    let _ = rustix::thread::set_name(c"opencl-worker");
    // When memory runs out, the kernel should take this process and not a job.
    let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
    // A driver that crashes every round must not fill the disk. 1 stops piped dumps too.
    let maximum = rustix::process::getrlimit(Resource::Core).maximum;
    let current = Some(maximum.map_or(1, |most| most.min(1)));
    let _ = rustix::process::setrlimit(Resource::Core, Rlimit { current, maximum });
    Ok(Attached {
        channel,
        asked_to_stop,
    })
}

/// False when the parent died before this process could ask to die with it.
pub fn is_tied_to(parent: u32) -> bool {
    std::os::unix::process::parent_id() == parent
}

/// Ends the process without the exit handlers, in which drivers crash and hang.
pub fn exit_at_once(status: i32) -> ! {
    // SAFETY: `_exit` takes no pointer and does not return.
    unsafe { libc::_exit(status) }
}

/// Keeps this thread, and those that it starts, to those of its processors that are `wanted`.
/// The kernel then gives them memory from the same node. With no such processor, nothing changes.
pub fn keep_to_processors(wanted: impl Fn(usize) -> bool) {
    if let Ok(mut processors) = rustix::thread::sched_getaffinity(None) {
        (0..rustix::thread::CpuSet::MAX_CPU)
            .filter(|&cpu| !wanted(cpu))
            .for_each(|cpu| processors.unset(cpu));
        // The kernel refuses an empty set.
        let _ = rustix::thread::sched_setaffinity(None, &processors);
    }
}
