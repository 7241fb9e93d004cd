//! The signals that stop this process, and those that must not.
#![expect(unsafe_code, reason = "it sets a signal handler")]

use std::io;
use std::sync::Arc;

use tokio::signal::unix::{SignalKind, signal};

/// Resolves at the first SIGTERM or SIGINT after this call. If the process is still there ten
/// seconds later, it is stuck in a file, and ends with status 1.
pub fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    use signal_hook::consts::{SIGALRM, SIGINT, SIGTERM};
    signal_hook::flag::register_conditional_shutdown(SIGALRM, 1, Arc::new(true.into()))?;
    for stop in [SIGTERM, SIGINT] {
        // SAFETY: `alarm` may be called in a signal handler.
        unsafe { signal_hook::low_level::register(stop, || _ = libc::alarm(10))? };
    }
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

/// As `stop_signal`, and also when the terminal goes, unless the command runs under `nohup`.
pub fn interrupt_signal() -> io::Result<impl Future<Output = ()>> {
    // SAFETY: zeros are a valid `sigaction`, and without a new action the call only reads.
    let is_ignored = unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    };
    let mut hangup = (!is_ignored)
        .then(|| signal(SignalKind::hangup()))
        .transpose()?;
    let stop = stop_signal()?;
    Ok(async move {
        tokio::select! {
            () = stop => {}
            Some(()) = async { hangup.as_mut()?.recv().await } => {}
        }
    })
}

/// Neither a closed terminal nor a reload script's SIGHUP should end the daemon.
pub fn survive_hangup() -> io::Result<()> {
    signal(SignalKind::hangup()).map(drop)
}

/// Ctrl-Z would leave a command holding its locks, with nobody watching its worker's deadline.
pub fn refuse_suspension() -> io::Result<()> {
    signal(SignalKind::from_raw(libc::SIGTSTP)).map(drop)
}
