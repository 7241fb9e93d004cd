//! Running under the service control manager.

use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use tokio::sync::Notify;
use windows_service::service::{
    ServiceControl, ServiceControlAccept, ServiceExitCode, ServiceState, ServiceStatus, ServiceType,
};
use windows_service::service_control_handler::{
    self, ServiceControlHandlerResult, ServiceStatusHandle,
};
use windows_service::{define_windows_service, service_dispatcher};

use super::{NAME, copy_to_log, exit_at_once, service_setup};
use crate::os::{Notice, service_settings};

/// The hidden commands that the installer uses.
const RUN_COMMAND: &str = "service";
const SETUP_COMMAND: &str = "service-setup";
/// As the systemd unit's watchdog.
const MAX_SILENCE_SECONDS: u64 = 60;
const TIME_TO_START_OR_STOP: Duration = Duration::from_secs(10);

type Main = fn(Vec<OsString>) -> ExitCode;

static MAIN: OnceLock<Main> = OnceLock::new();
static MANAGER: OnceLock<ServiceStatusHandle> = OnceLock::new();
static SILENT_SECONDS: AtomicU64 = AtomicU64::new(0);
pub(super) static ASKED_TO_STOP: Notify = Notify::const_new();

pub fn enter(main: Main) -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().collect();
    let ended = match arguments.get(1).and_then(|word| word.to_str()) {
        Some(RUN_COMMAND) => {
            MAIN.get_or_init(|| main);
            super::event_log::take_over();
            // SAFETY: the dispatcher starts the first other thread.
            unsafe { service_settings().take() };
            service_dispatcher::start(NAME, service_entry).map_err(Into::into)
        }
        Some(SETUP_COMMAND) => service_setup::run(arguments.get(2)),
        _ => return main(arguments),
    };
    let Err(error) = ended else {
        return ExitCode::SUCCESS;
    };
    let text = format!("cannot set up or start the service: {error:#}");
    eprintln!("{text}");
    let _ = super::event_log::report(tracing::Level::ERROR, &text);
    ExitCode::FAILURE
}

define_windows_service!(service_entry, serve);

fn serve(_: Vec<OsString>) {
    let handle = |control| match control {
        ServiceControl::Stop | ServiceControl::Shutdown => {
            ASKED_TO_STOP.notify_one();
            ServiceControlHandlerResult::NoError
        }
        ServiceControl::Interrogate => ServiceControlHandlerResult::NoError,
        _ => ServiceControlHandlerResult::NotImplemented,
    };
    let (Ok(manager), Some(main)) = (service_control_handler::register(NAME, handle), MAIN.get())
    else {
        exit_at_once(1)
    };
    MANAGER.get_or_init(|| manager);
    report(ServiceState::StartPending);
    std::thread::spawn(watch);
    // Any other flag in the service's command line is the daemon's.
    let mut arguments: Vec<_> = std::env::args_os().collect();
    arguments.remove(1);
    if main(arguments) != ExitCode::SUCCESS {
        // To end without a report is a failure, after which the service is restarted.
        exit_at_once(1);
    }
    report(ServiceState::Stopped);
}

/// Counts its own steps, so that a suspended host is no silence.
fn watch() {
    while SILENT_SECONDS.fetch_add(1, Ordering::Relaxed) < MAX_SILENCE_SECONDS {
        std::thread::sleep(Duration::from_secs(1));
    }
    copy_to_log(&"the exporter has stood still for a minute, and ends so that it is restarted");
    exit_at_once(1);
}

pub fn tell_service_manager(notice: Notice) {
    match notice {
        Notice::Ready => report(ServiceState::Running),
        Notice::Alive => SILENT_SECONDS.store(0, Ordering::Relaxed),
        Notice::Stopping => report(ServiceState::StopPending),
    }
}

fn report(state: ServiceState) {
    let (controls_accepted, wait_hint) = match state {
        ServiceState::Running => (
            ServiceControlAccept::STOP | ServiceControlAccept::SHUTDOWN,
            Duration::ZERO,
        ),
        _ => (ServiceControlAccept::empty(), TIME_TO_START_OR_STOP),
    };
    let status = ServiceStatus {
        service_type: ServiceType::OWN_PROCESS,
        current_state: state,
        controls_accepted,
        exit_code: ServiceExitCode::NO_ERROR,
        checkpoint: 0,
        wait_hint,
        process_id: None,
    };
    if let Some(manager) = MANAGER.get() {
        let _ = manager.set_service_status(status);
    }
}
