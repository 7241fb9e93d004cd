//! The files that the keeper saves whole. A reader keeps what it does not know, for the later
//! release that wrote it.

use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::file::{self, ReadError, without_bom};
use crate::health::{Convictions, Event, EventLog, History, Supplement};
use crate::model::units::counted;

/// One JSON object, unless it says otherwise.
pub trait Format: Serialize + DeserializeOwned + Clone {
    /// Whether a restart that found `saved` would know too little.
    fn needs_saving(&self, saved: &Self) -> bool;

    fn flaw(&self) -> Option<String> {
        None
    }

    fn decode(bytes: &[u8]) -> Result<Decoded<Self>, ReadError> {
        let content: Self = file::parse(bytes)?;
        if let Some(flaw) = content.flaw() {
            return Err(ReadError::Damaged(flaw));
        }
        let known = serde_json::to_value(&content).unwrap_or_default();
        let mut unknown = fields(bytes);
        unknown.retain(|key, _| known.get(key).is_none());
        Ok(Decoded {
            content,
            unknown,
            damage: None,
        })
    }

    fn encode(&self, unknown: &Map<String, Value>) -> io::Result<Vec<u8>> {
        file::to_page(self, unknown)
    }
}

pub struct Decoded<T> {
    pub content: T,
    pub unknown: Map<String, Value>,
    /// What had to be left out.
    pub damage: Option<String>,
}

/// `wrong-results.json`. The history has a second copy of both parts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct WrongResults {
    #[serde(flatten)]
    pub convictions: Convictions,
    pub carried_out: BTreeSet<String>,
}

impl Format for WrongResults {
    fn needs_saving(&self, saved: &Self) -> bool {
        self.convictions != saved.convictions || !self.carried_out.is_subset(&saved.carried_out)
    }
}

impl Format for History {
    fn needs_saving(&self, saved: &Self) -> bool {
        self.needs_saving(saved)
    }
}

impl Format for Supplement {
    fn needs_saving(&self, saved: &Self) -> bool {
        self.needs_saving(saved)
    }
}

/// Those of a JSON object, less its version.
fn fields(json: &[u8]) -> Map<String, Value> {
    let mut fields: Map<_, _> = serde_json::from_slice(without_bom(json)).unwrap_or_default();
    fields.remove("version");
    fields
}

/// Enough of an event to keep it in its place.
#[derive(Deserialize)]
#[allow(dead_code, reason = "only its shape counts")]
struct AnyEvent {
    at_ms: u64,
    event: String,
}

/// An event a line, so that a file that is cut short or scribbled on loses only those lines.
impl Format for EventLog {
    fn decode(bytes: &[u8]) -> Result<Decoded<Self>, ReadError> {
        let (mut known, mut unknown, mut damaged) = (Vec::new(), Vec::new(), Vec::new());
        let lines = (1_u64..).zip(bytes.split(|&byte| byte == b'\n'));
        for (number, line) in lines.filter(|(_, line)| !line.trim_ascii().is_empty()) {
            match file::parse::<AnyEvent>(line) {
                Err(ReadError::Damaged(_)) => damaged.push(number),
                Err(newer) => return Err(newer),
                Ok(_) => match Event::deserialize(fields(line)) {
                    Ok(event) => known.push(event),
                    Err(_) => unknown.extend(serde_json::from_slice(without_bom(line))),
                },
            }
        }
        let mut content = Self::from_iter(known);
        content.unknown = Arc::new(unknown);
        let damage = (damaged.first())
            .map(|first| format!("{}, from line {first} on", counted(damaged.len(), "line")));
        Ok(Decoded {
            content,
            unknown: Map::new(),
            damage,
        })
    }

    fn encode(&self, _: &Map<String, Value>) -> io::Result<Vec<u8>> {
        let (mut lines, mut unknown) = (Vec::new(), self.unknown.iter().peekable());
        for event in self.all() {
            while let Some(earlier) = unknown.next_if(|it| it["at_ms"].as_u64() < Some(event.at.0))
            {
                lines.push(earlier.to_string());
            }
            lines.push(file::to_line(event)?);
        }
        lines.extend(unknown.map(Value::to_string));
        Ok(String::from_iter(lines.into_iter().map(|line| line + "\n")).into())
    }

    fn needs_saving(&self, saved: &Self) -> bool {
        !self.is_the_same(saved)
    }
}
