//! The log: standard error, or the Application event log for the service.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use tracing::Level;
use winsafe::HEVENTLOG;
use winsafe::co::EVENTLOG;

use super::NAME;

/// In the message file that `service_setup` registers, this event is only its text.
const EVENT_ID: u32 = 1;

static IS_THE_LOG: AtomicBool = AtomicBool::new(false);

pub(super) fn take_over() {
    IS_THE_LOG.store(true, Ordering::Relaxed);
}

pub fn log_writer(level: Level) -> Box<dyn Write> {
    if IS_THE_LOG.load(Ordering::Relaxed) {
        Box::new(EventWriter(level))
    } else {
        Box::new(io::stderr())
    }
}

/// For an error that has gone to standard error, which a service does not have.
pub fn copy_to_log(error: &dyn std::fmt::Display) {
    if IS_THE_LOG.load(Ordering::Relaxed) {
        let _ = report(Level::ERROR, &error.to_string());
    }
}

/// Each write is one event.
struct EventWriter(Level);

impl Write for EventWriter {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        report(self.0, &String::from_utf8_lossy(line)).map(|()| line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(super) fn report(level: Level, text: &str) -> io::Result<()> {
    let kind = match level {
        Level::ERROR => EVENTLOG::ERROR_TYPE,
        Level::WARN => EVENTLOG::WARNING_TYPE,
        _ => EVENTLOG::INFORMATION_TYPE,
    };
    HEVENTLOG::RegisterEventSource(None, NAME)
        .and_then(|source| source.ReportEvent(kind, 0, EVENT_ID, None, &[text.trim_end()], &[]))
        .map_err(|error| io::Error::from_raw_os_error(error.raw() as i32))
}
