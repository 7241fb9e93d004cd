//! Starting a worker, being one, and telling whether a process lives.

use std::fs::File;
use std::io;
use std::os::windows::io::{AsHandle, AsRawHandle, OwnedHandle};
use std::ptr::{null, null_mut};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio::net::windows::named_pipe::{NamedPipeServer, ServerOptions};
use tokio::process::Command;
use widestring::U16CString;
use windows_sys::Win32::Foundation::WAIT_OBJECT_0;
use windows_sys::Win32::Security::{
    GetSidSubAuthority, GetTokenInformation, TOKEN_MANDATORY_LABEL, TokenIntegrityLevel,
};
use windows_sys::Win32::System::Console::{STD_INPUT_HANDLE, SetStdHandle};
use windows_sys::Win32::System::Diagnostics::Debug::{
    SEM_FAILCRITICALERRORS, SEM_NOGPFAULTERRORBOX, SEM_NOOPENFILEERRORBOX, SetErrorMode,
};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION,
    JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, JOBOBJECT_EXTENDED_LIMIT_INFORMATION,
    JobObjectExtendedLimitInformation, SetInformationJobObject, TerminateJobObject,
};
use windows_sys::Win32::System::Threading::{
    CREATE_NO_WINDOW, CreateEventW, INFINITE, OpenEventW, SYNCHRONIZATION_SYNCHRONIZE, SetEvent,
    WaitForSingleObject,
};
use winsafe::{HPROCESS, co};

use super::usage::start_time;
use super::{check, new_pipe_name, own, unguessable_name};
use crate::os::{Attached, Spawned};

/// Names the event by which a worker is asked to stop.
const STOP_EVENT_VARIABLE: &str = "OPENCL_WORKER_STOP_EVENT";
const STATUS_WHEN_KILLED: u32 = 1;

pub type Channel = NamedPipeServer;
pub type Output = NamedPipeServer;

pub fn own_program() -> io::Result<Command> {
    Ok(Command::new(std::env::current_exe()?))
}

/// The child gets a console of its own, with no window, so that Ctrl-C reaches only its parent.
pub async fn spawn(mut command: Command) -> io::Result<Spawned> {
    let ((channel, theirs), (output, printed)) = (pipe().await?, pipe().await?);
    let event_name = unguessable_name()?;
    let group = ProcessGroup::new(&event_name)?;
    let child = command
        .env(STOP_EVENT_VARIABLE, event_name)
        .stdin(theirs)
        .stdout(printed.try_clone()?)
        .stderr(printed)
        .creation_flags(CREATE_NO_WINDOW)
        .kill_on_drop(true)
        .spawn()?;
    let process = child.raw_handle().unwrap_or(null_mut());
    // SAFETY: both handles are open. The child does nothing before it has its request.
    check(unsafe { AssignProcessToJobObject(group.job.as_raw_handle(), process) })?;
    Ok(Spawned {
        child,
        group,
        channel,
        output,
    })
}

/// Only a named pipe can be read without blocking a thread.
async fn pipe() -> io::Result<(NamedPipeServer, File)> {
    let name = new_pipe_name()?;
    let mut options = ServerOptions::new();
    options.first_pipe_instance(true).max_instances(1);
    let ours = options.create(&name)?;
    let theirs = File::options().read(true).write(true).open(&name)?;
    ours.connect().await?;
    Ok((ours, theirs))
}

/// A job, whose processes end when its last handle closes, and so with the parent.
pub struct ProcessGroup {
    job: OwnedHandle,
    stop: OwnedHandle,
}

impl ProcessGroup {
    fn new(event_name: &str) -> io::Result<Self> {
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        limits.BasicLimitInformation.LimitFlags =
            JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION;
        let size = size_of_val(&limits) as u32;
        let event_name = U16CString::from_str_truncate(event_name);
        // SAFETY: each call gets live values of the stated size, and each new handle has one owner.
        unsafe {
            let job = own(CreateJobObjectW(null(), null()))?;
            let (handle, kind) = (job.as_raw_handle(), JobObjectExtendedLimitInformation);
            let limits = (&raw const limits).cast();
            check(SetInformationJobObject(handle, kind, limits, size))?;
            let stop = own(CreateEventW(null(), 1, 0, event_name.as_ptr()))?;
            Ok(Self { job, stop })
        }
    }

    pub fn terminate(&self) {
        // SAFETY: the handle is open.
        unsafe { SetEvent(self.stop.as_raw_handle()) };
    }

    pub fn kill(&self) {
        // SAFETY: the handle is open.
        unsafe { TerminateJobObject(self.job.as_raw_handle(), STATUS_WHEN_KILLED) };
    }
}

/// Above the medium integrity level, as a service and an administrator's prompt are.
pub(super) fn is_elevated() -> bool {
    const OWN_TOKEN: isize = -4;
    const MEDIUM: u32 = 0x2000;
    let (mut label, mut length) = ([0_usize; 16], 0);
    let (start, room) = (label.as_mut_ptr(), size_of_val(&label) as u32);
    // SAFETY: it writes at most `room` bytes: a label, and behind it the SID that this points to.
    unsafe {
        GetTokenInformation(
            OWN_TOKEN as _,
            TokenIntegrityLevel,
            start.cast(),
            room,
            &raw mut length,
        ) != 0
            && *GetSidSubAuthority((*start.cast::<TOKEN_MANDATORY_LABEL>()).Label.Sid, 0) > MEDIUM
    }
}

/// Windows raises the priority of a thread that starves, so none lingers.
pub fn only_awaits_a_processor(_: u32) -> bool {
    false
}

/// Tells a process from every other that has or had its id. None when it has ended.
pub fn process_identity(id: u32) -> Option<String> {
    let rights = co::PROCESS::QUERY_LIMITED_INFORMATION | co::PROCESS::SYNCHRONIZE;
    let process = HPROCESS::OpenProcess(rights, false, id).ok()?;
    let is_running = process.WaitForSingleObject(Some(0)) == Ok(co::WAIT::TIMEOUT);
    is_running.then_some(start_time(&process)?.as_micros().to_string())
}

pub fn become_worker() -> io::Result<Attached<File>> {
    let channel = File::from(io::stdin().as_handle().try_clone_to_owned()?);
    let name = std::env::var_os(STOP_EVENT_VARIABLE).unwrap_or_default();
    let name = U16CString::from_os_str_truncate(name);
    // SAFETY: the name ends in NUL, and the new handle has one owner.
    let stop = unsafe {
        // A dialog would wait for a click that never comes.
        SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX | SEM_NOOPENFILEERRORBOX);
        // Or a driver might read from the channel, or hand it to a linker.
        SetStdHandle(STD_INPUT_HANDLE, null_mut());
        own(OpenEventW(SYNCHRONIZATION_SYNCHRONIZE, 0, name.as_ptr()))?
    };
    let asked_to_stop = Arc::<AtomicBool>::default();
    let flag = Arc::clone(&asked_to_stop);
    std::thread::Builder::new().spawn(move || {
        // SAFETY: this thread owns the handle.
        let waited = unsafe { WaitForSingleObject(stop.as_raw_handle(), INFINITE) };
        flag.store(waited == WAIT_OBJECT_0, Ordering::Relaxed);
    })?;
    Ok(Attached {
        channel,
        asked_to_stop,
    })
}

/// A worker is in its parent's job before it gets a request.
pub fn is_tied_to(_parent: u32) -> bool {
    true
}

/// Ends the process without telling its libraries, in which drivers crash and hang.
pub fn exit_at_once(status: i32) -> ! {
    let _ = HPROCESS::GetCurrentProcess().TerminateProcess(status as u32);
    std::process::abort()
}

/// Without sysfs, no processor is known to be near a card.
pub fn keep_to_processors(_wanted: impl Fn(usize) -> bool) {}

/// Windows ends no process for lack of memory, and an exit status does not tell who ended it.
pub fn was_killed(_: std::process::ExitStatus) -> bool {
    false
}
