//! The log: a line for each event and each change in the probes, and none for a quiet round.

use tracing::{debug, error, info, warn};

use crate::health::{Event, EventKind, Kind, Problem, Status, Verdict, setup};
use crate::model::{
    Device, NvmlStatus, Operation, PauseScope, ProbeOutcome, Snapshot, Update, units,
};
use crate::state::State;

/// Logs with the fields that name a device.
macro_rules! about {
    ($device:expr, $level:ident, $($rest:tt)*) => {
        $level!(device_id = &*$device.id, device = &*$device.description.name, driver = &*$device.driver, $($rest)*)
    };
}

pub fn changes(old: &Verdict, new: &Verdict, events: &[Event]) {
    readings(&old.snapshot, &new.snapshot);
    let began = |problem: &Problem, event: &Event| {
        event.kind == EventKind::ProblemBegan
            && (event.problem, &event.subject) == (Some(problem.kind), &problem.subject)
    };
    for event in events {
        let problem = new.problems.iter().find(|problem| began(problem, event));
        line(event, problem.map(|problem| &*problem.remedy));
    }
}

/// A restart begins no problem, but whoever reads this run's log should learn of it.
pub fn remembered(problems: &[Problem]) {
    for problem in problems {
        let since = units::long_time(problem.stood_for());
        warn!(problem = %problem.kind, since, remedy = &*problem.remedy, "still open: {}", problem.text);
    }
}

fn line(event: &Event, remedy: Option<&str>) {
    macro_rules! at {
        ($level:ident) => {
            $level!(
                event = %event.kind,
                problem = event.problem.map(display),
                device_id = event.subject.labels().map(|card| &*card.id),
                uuid = event.subject.labels().and_then(|card| card.uuid).map(display),
                driver = event.subject.driver().map(|name| &**name),
                remedy,
                "{}", event.text
            )
        };
    }
    let has_begun = event.kind == EventKind::ProblemBegan;
    match event.problem.filter(|_| has_begun).map(Kind::status) {
        Some(Status::Critical) => at!(error),
        Some(_) => at!(warn),
        None => at!(info),
    }
}

fn readings(old: &Snapshot, new: &Snapshot) {
    let logged = setup::of_settings(old);
    for problem in setup::of_settings(new) {
        if !logged.contains(&problem) {
            warn!(remedy = &*problem.remedy, "{}", problem.text);
        }
    }
    for cause in new.unread.iter().filter(|it| !old.unread.contains(it)) {
        warn!(%cause, "a change may be lacking; `opencl-exporter doctor` says what to do");
    }
    for driver in &new.drivers {
        let was_up = old.driver(&driver.name).and_then(|before| before.up);
        if driver.up == Some(true) && was_up != Some(true) {
            let (platforms, devices) = (driver.platforms.len(), driver.listed_devices());
            info!(driver = &*driver.name, platforms, devices, "driver answers");
        }
    }
    match new.pause() {
        scope if scope == old.pause() => {}
        Some(PauseScope::All) => info!("paused: no driver is used"),
        Some(PauseScope::Probe) => info!("paused: no probe runs"),
        None => info!("resumed"),
    }
}

/// `state` is as it was before this update.
pub fn update(state: &State, update: &Update) {
    match update {
        Update::Probed {
            device, outcome, ..
        } => state
            .device(*device)
            .into_iter()
            .for_each(|device| probe(device, outcome)),
        Update::NvmlAnswered(_, _, answer) if !matches!(state.nvml(), NvmlStatus::Silent(_)) => {
            if let NvmlStatus::Silent(cause) = &answer.status {
                warn!(%cause, "NVML does not answer; what it last said of each card stands");
            }
        }
        Update::NotAsked { driver, cause }
            if !state.not_asked().any(|it| it == (driver, cause)) =>
        {
            warn!(%driver, %cause, "driver not asked; its readings stay as they were");
        }
        _ => {}
    }
}

fn probe(device: &Device, outcome: &ProbeOutcome) {
    let (skipped, last_failure) = (device.live.skipped, device.probes.failure());
    match outcome {
        ProbeOutcome::Measured(measurement) => {
            let read = measurement.bytes_per_second.get(&Operation::Read);
            let read = read.copied().map(units::speed);
            if device.live.runs == 0 || last_failure.is_some() || skipped.is_some() {
                about!(device, info, read, "probe succeeded");
                if let Some(cause) = measurement.left_out.as_deref() {
                    about!(device, warn, cause, "a test is left out of the probe");
                }
            } else {
                about!(device, debug, read, "probe succeeded");
            }
        }
        ProbeOutcome::Failed(failure) => {
            let (reason, cause) = (failure.reason, &*failure.detail);
            if last_failure.is_some_and(|last| last.reason == reason) && device.live.runs > 0 {
                about!(device, debug, %reason, cause, "probe failed");
            } else {
                about!(device, info, %reason, cause, "probe failed");
            }
        }
        ProbeOutcome::Skipped { reason, detail } if skipped != Some(*reason) => {
            about!(device, info, %reason, cause = &**detail, "probe skipped");
        }
        ProbeOutcome::Skipped { .. } => {}
        // One is routine. A second in a row may be the start of no probe ever.
        ProbeOutcome::Discarded(cause) => match device.live.discards {
            0 => about!(device, info, cause = &**cause, "probe discarded"),
            1 => about!(device, warn, cause = &**cause, "probes are being discarded"),
            _ => about!(device, debug, cause = &**cause, "probe discarded"),
        },
    }
}
