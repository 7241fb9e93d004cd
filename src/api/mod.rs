//! The JSON of `/api/v1` and of the commands. Scripts depend on these names: add to them, never
//! change them. Every key is always there, with null for what is unknown or does not apply.

mod device;
mod serials;

use std::collections::BTreeMap;

use serde::Serialize;
use uuid::Uuid;

pub use device::{DeviceJson, Figures};
pub use serials::Serials;

use crate::health::{Event, EventKind, Kind, Problem, Status, Verdict};
use crate::model::{Text, Timestamp};

pub fn devices(verdict: &Verdict) -> impl Serialize {
    #[derive(Serialize)]
    struct Devices {
        /// Until then, the list may lack a driver's devices.
        ready: bool,
        devices: Vec<DeviceJson>,
    }
    Devices {
        ready: verdict.snapshot.is_ready(),
        devices: DeviceJson::all(verdict),
    }
}

pub fn problems(verdict: &Verdict) -> impl Serialize {
    #[derive(Serialize)]
    struct Problems {
        ready: bool,
        problems: Vec<ProblemJson>,
    }
    Problems {
        ready: verdict.snapshot.is_ready(),
        problems: verdict.problems.iter().map(ProblemJson::from).collect(),
    }
}

pub fn events<'a>(
    events: impl IntoIterator<Item = &'a Event>,
    serials: &'a Serials,
    host: &'a str,
) -> impl Serialize {
    let to_json = |event: &'a Event| {
        let card = event.subject.labels();
        EventJson {
            timestamp_seconds: event.at.seconds(),
            event: event.kind,
            text: &event.text,
            problem: event.problem,
            device_id: card.map(|card| &card.id),
            uuid: card.and_then(|card| card.uuid),
            serial: serials.of(event),
            model: card.map(|card| &card.model),
            driver: event.subject.driver(),
            driver_version: card.map(|card| &card.driver_version),
            host,
            last_pass_timestamp_seconds: event.last_pass.map(Timestamp::seconds),
        }
    };
    BTreeMap::from([("events", Vec::from_iter(events.into_iter().map(to_json)))])
}

#[derive(Serialize)]
pub struct ProblemJson {
    /// None for what `check` could not tell.
    pub problem: Option<Kind>,
    pub status: Status,
    pub text: Text,
    remedy: Option<Text>,
    duration_seconds: Option<f64>,
    pub device_id: Option<Text>,
    driver: Option<Text>,
}

impl ProblemJson {
    pub fn untold(status: Status, text: impl Into<Text>) -> Self {
        Self {
            problem: None,
            status,
            text: text.into(),
            remedy: None,
            duration_seconds: None,
            device_id: None,
            driver: None,
        }
    }
}

impl From<&Problem> for ProblemJson {
    fn from(problem: &Problem) -> Self {
        Self {
            problem: Some(problem.kind),
            status: problem.status(),
            text: problem.text.clone(),
            remedy: Some(problem.remedy.clone()),
            duration_seconds: Some(problem.stood_for().as_secs_f64()),
            device_id: problem.subject.labels().map(|card| card.id.clone()),
            driver: problem.subject.driver().cloned(),
        }
    }
}

#[derive(Serialize)]
struct EventJson<'a> {
    timestamp_seconds: f64,
    event: EventKind,
    text: &'a Text,
    problem: Option<Kind>,
    device_id: Option<&'a Text>,
    uuid: Option<Uuid>,
    serial: Option<&'a Text>,
    model: Option<&'a Text>,
    driver: Option<&'a Text>,
    driver_version: Option<&'a Text>,
    host: &'a str,
    last_pass_timestamp_seconds: Option<f64>,
}
