//! Whether a host may take jobs.

use serde::Serialize;

use crate::model::{
    Bus, Condition, Device, DriverStatus, LastProbe, ProbeOutcome, Snapshot, Text, units,
};

const LONGEST_CAUSE: usize = 160;

/// The values are Nagios's exit statuses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, Serialize)]
#[strum(serialize_all = "UPPERCASE")]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Critical = 2,
    Unknown = 3,
    Warning = 1,
    Ok = 0,
}

impl Status {
    /// Worst first: a known fault outweighs what cannot be told.
    pub fn rank(self) -> impl Ord {
        (self != Self::Critical, std::cmp::Reverse(self as u8))
    }
}

#[derive(Debug, Serialize)]
pub struct Problem {
    pub status: Status,
    pub text: Text,
}

impl Problem {
    pub fn new(status: Status, text: impl Into<Text>) -> Self {
        Self {
            status,
            text: text.into(),
        }
    }
}

/// `probes` are those that were just run, if any.
pub fn problems(snapshot: &Snapshot, probes: &[(Device, ProbeOutcome)]) -> Vec<Problem> {
    let mut problems: Vec<_> = snapshot
        .drivers
        .iter()
        .filter_map(|driver| of_driver(snapshot, driver))
        .collect();
    for device in &snapshot.devices {
        let probe = probes
            .iter()
            .find(|(probed, _)| probed.live.handle == device.live.handle);
        let status = match (device.condition(), probe.map(|(_, outcome)| outcome)) {
            (Condition::Missing | Condition::Unavailable | Condition::Failing, _) => {
                Status::Critical
            }
            (_, Some(ProbeOutcome::Failed(_))) => Status::Critical,
            (Condition::FailedOnce | Condition::PassedThrough, _) => Status::Warning,
            (Condition::Ok, Some(ProbeOutcome::Discarded(cause))) => {
                problems.push(Problem::new(
                    Status::Warning,
                    format!("{} was not probed: {cause}", title(device)),
                ));
                continue;
            }
            (Condition::Ok, _) => continue,
        };
        problems.push(Problem::new(status, what_ails(device)));
    }
    for count in snapshot.counts.iter().filter(|count| count.falls_short()) {
        let (found, expected) = (count.found.unwrap_or(0), &count.expectation);
        let is_lent = |device: &&Device| {
            device.condition() == Condition::PassedThrough && expected.selector.matches(device)
        };
        if found + snapshot.devices.iter().filter(is_lent).count() >= expected.count {
            continue;
        }
        let text = format!(
            "{found} of the {} expected for {}",
            units::counted(expected.count, "device"),
            expected.selector
        );
        problems.push(Problem::new(Status::Critical, text));
    }
    if snapshot.devices.is_empty() {
        let cause = snapshot.why_empty().map(|cause| format!(": {cause}"));
        problems.push(Problem::new(
            Status::Critical,
            format!("no OpenCL device{}", cause.unwrap_or_default()),
        ));
    }
    problems
}

fn of_driver(snapshot: &Snapshot, driver: &DriverStatus) -> Option<Problem> {
    let cause = driver.trouble()?.shortened(LONGEST_CAUSE);
    let is_lost =
        |device: &Device| device.driver == driver.name && device.condition() == Condition::Missing;
    let status = if snapshot.devices.iter().any(is_lost) {
        Status::Critical
    } else {
        Status::Warning
    };
    Some(Problem::new(
        status,
        format!("driver {} is down: {cause}", driver.name),
    ))
}

fn title(device: &Device) -> String {
    format!("{} ({})", device.description.model, device.id)
}

pub(super) fn what_ails(device: &Device) -> String {
    let ailment = match (device.condition(), &device.live.bus, &device.probes.last) {
        (Condition::Missing, Some(Bus::Gone), _) => "is missing, and gone from the bus".into(),
        (Condition::Missing, Some(_), _) => "is missing, though still on the bus".into(),
        (Condition::Missing, None, _) => "is missing".into(),
        (Condition::PassedThrough, ..) => "is held by vfio-pci".into(),
        (Condition::Unavailable, ..) => "is unavailable".into(),
        (_, _, Some(LastProbe::Failed { failure, .. })) => {
            format!(
                "failed its probe ({}): {}",
                failure.reason,
                failure.detail.shortened(LONGEST_CAUSE)
            )
        }
        _ => "is fine".into(),
    };
    format!("{} {ailment}", title(device))
}
