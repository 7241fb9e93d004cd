//! What stops this process.

use std::io;

use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close};

use super::service::ASKED_TO_STOP;

/// Resolves at the first Ctrl-C or Ctrl-Break after this call, or when the console closes or the service is stopped.
pub fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let (mut interrupt, mut quit, mut close) = (ctrl_c()?, ctrl_break()?, ctrl_close()?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = quit.recv() => {}
            _ = close.recv() => {}
            () = ASKED_TO_STOP.notified() => {}
        }
    })
}

pub use stop_signal as interrupt_signal;

/// Windows has no such signal.
pub fn survive_hangup() -> io::Result<()> {
    Ok(())
}

/// Windows has no such signal.
pub fn refuse_suspension() -> io::Result<()> {
    Ok(())
}
