//! The log: standard error, or the Application event log for the service.

use std::io::{self, Write};
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicBool, Ordering};

use tracing::Level;
use widestring::U16CString;
use windows_sys::Win32::System::EventLog::{
    DeregisterEventSource, EVENTLOG_ERROR_TYPE, EVENTLOG_INFORMATION_TYPE, EVENTLOG_WARNING_TYPE,
    RegisterEventSourceW, ReportEventW,
};

use super::{NAME, check};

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
        Level::ERROR => EVENTLOG_ERROR_TYPE,
        Level::WARN => EVENTLOG_WARNING_TYPE,
        _ => EVENTLOG_INFORMATION_TYPE,
    };
    let [name, text] = [NAME, text.trim_end()].map(U16CString::from_str_truncate);
    // SAFETY: both strings end in NUL and outlive the calls, and the source is closed once.
    unsafe {
        let source = RegisterEventSourceW(null(), name.as_ptr());
        check((!source.is_null()).into())?;
        let reported = ReportEventW(
            source,
            kind,
            0,
            EVENT_ID,
            null_mut(),
            1,
            0,
            &text.as_ptr(),
            null(),
        );
        let reported = check(reported);
        DeregisterEventSource(source);
        reported
    }
}
