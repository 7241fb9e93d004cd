//! What `check` prints.

use itertools::Itertools;
use serde::Serialize;

use crate::api::{DeviceJson, ProblemJson};
use crate::cli::terminal;
use crate::cli::testing::Probed;
use crate::health::{Kind, Readiness, Status};
use crate::model::{Device, ProbeOutcome, SkipReason, Snapshot, Text, units};

/// With the words before it, this stays within the 255 bytes that Slurm's accounting keeps of a reason.
const MAX_SUMMARY_BYTES: usize = 180;
const MAX_IDS_NAMED: usize = 3;

#[derive(Serialize)]
pub struct Report {
    status: Status,
    summary: String,
    /// As the node label. None where that cannot be told.
    fit_for_jobs: Option<bool>,
    problems: Vec<ProblemJson>,
    not_probed: Vec<NotProbed>,
    /// The sum of the counts of `--devices.expect`.
    expected_devices: usize,
    devices: Vec<DeviceJson>,
    #[serde(skip)]
    pause: Option<Text>,
}

#[derive(Serialize)]
struct NotProbed {
    device_id: Text,
    platform: Text,
    reason: Reason,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
enum Reason {
    Missing,
    Excluded,
    OutOfTime,
    #[serde(untagged)]
    #[strum(transparent)]
    Skipped(SkipReason),
}

impl Report {
    pub fn new(host: &Readiness, devices: Vec<DeviceJson>) -> Self {
        let expected = host.settings.expect.iter().map(|it| it.count);
        let problems = host.problems.iter().map(ProblemJson::from);
        let doubts = host.doubts().into_iter().map(doubt);
        Self {
            status: host.status(),
            summary: String::new(),
            fit_for_jobs: host.is_fit_for_jobs(),
            problems: problems.chain(doubts).collect(),
            not_probed: Vec::new(),
            expected_devices: expected.fold(0, usize::saturating_add),
            devices,
            pause: host.pause(),
        }
    }

    pub fn unknown(cause: impl Into<Text>) -> Self {
        Self {
            status: Status::Unknown,
            summary: String::new(),
            fit_for_jobs: None,
            problems: vec![doubt(cause.into())],
            not_probed: Vec::new(),
            expected_devices: 0,
            devices: Vec::new(),
            pause: None,
        }
    }

    pub fn add_probes(&mut self, snapshot: &Snapshot, probes: &[Probed]) {
        for device in &snapshot.devices {
            let is_its = |(probed, _): &&Probed| probed.live.handle == device.live.handle;
            let reason = match probes.iter().find(is_its).map(|(_, outcome)| outcome) {
                Some(Some(ProbeOutcome::Failed(_))) => {
                    self.escalate(device);
                    continue;
                }
                Some(Some(outcome)) => match outcome.skip_reason() {
                    Some(reason) => Reason::Skipped(reason),
                    None => continue,
                },
                Some(None) => Reason::OutOfTime,
                None if device.is_present() => Reason::Excluded,
                None => Reason::Missing,
            };
            self.not_probed.push(NotProbed {
                device_id: device.id.clone(),
                platform: device.description.platform.clone(),
                reason,
            });
        }
    }

    /// Whoever asks for a probe wants no second chance.
    fn escalate(&mut self, device: &Device) {
        for entry in &mut self.problems {
            if entry.problem == Some(Kind::ProbeFailed)
                && entry.device_id.as_ref() == Some(&device.id)
            {
                (entry.status, self.status) = (Status::Critical, Status::Critical);
                self.fit_for_jobs = Some(false);
            }
        }
    }

    /// Gives the exit status.
    pub fn print(mut self, json: bool) -> u8 {
        let mut notes = Vec::new();
        for (reason, text) in self.not_probed_texts() {
            match reason {
                Reason::OutOfTime | Reason::Skipped(SkipReason::Discarded) => {
                    let warning = ProblemJson::untold(Status::Warning, text);
                    self.problems.push(warning);
                    self.status = self.status.min(Status::Warning);
                }
                // Its problem says so already.
                Reason::Missing => {}
                Reason::Excluded | Reason::Skipped(_) => notes.push(text),
            }
        }
        self.problems.sort_by_key(|entry| entry.status);
        self.problems.splice(..0, self.pause.take().map(doubt));
        let status = self.status;
        let count = |is_so: fn(&&DeviceJson) -> bool| self.devices.iter().filter(is_so).count();
        let present = units::counted(count(|it| it.present), "device");
        let present = (status == Status::Ok).then(|| format!("{present} present"));
        let untested = match count(|it| it.probe.not_tested) {
            0 => String::new(),
            count => format!("; {count} not tested"),
        };
        let problems = self.problems.iter().map(|entry| entry.text.to_string());
        let parts = present.into_iter().chain(problems).chain(notes).collect();
        self.summary = summary(parts, &untested);
        let word = status.to_string().to_uppercase();
        let line = match json {
            true => serde_json::to_string(&self).unwrap_or_default(),
            false => format!("OPENCL {word}: {}", self.summary),
        };
        // The status is the answer, with or without the line.
        let _ = terminal::print(&(line + "\n"));
        match status {
            Status::Ok => 0,
            Status::Warning => 1,
            Status::Critical => 2,
            Status::Unknown => 3,
        }
    }

    fn not_probed_texts(&self) -> Vec<(Reason, String)> {
        let reasons = self.not_probed.iter().map(|device| device.reason);
        let text = |reason| {
            let devices = self.not_probed.iter().filter(|it| it.reason == reason);
            let ids = devices.map(|it| &*it.device_id).unique().collect_vec();
            let who = if ids.len() > MAX_IDS_NAMED {
                units::counted(ids.len(), "device")
            } else {
                ids.join(", ")
            };
            format!("{who} not probed ({})", units::in_words(reason))
        };
        reasons.sorted().dedup().map(|it| (it, text(it))).collect()
    }
}

fn doubt(cause: Text) -> ProblemJson {
    ProblemJson::untold(Status::Unknown, cause)
}

/// As many of the parts as fit, and how many more there are.
fn summary(parts: Vec<String>, ending: &str) -> String {
    let more = |shown: usize| match parts.len() - shown {
        0 => ending.to_owned(),
        count => format!("; and {count} more{ending}"),
    };
    let line = |shown| parts[..shown].join("; ") + &more(shown);
    let mut lines = (1..=parts.len()).rev().map(line);
    let fitting = lines.find(|line| line.len() <= MAX_SUMMARY_BYTES);
    let summary = fitting.unwrap_or_else(|| {
        let (mut first, ending) = (parts[0].clone(), format!("...{}", more(1)));
        while first.len() + ending.len() > MAX_SUMMARY_BYTES {
            first.pop();
        }
        first + &ending
    });
    // Nagios takes what follows a bar for performance data.
    summary.replace('|', "/")
}
