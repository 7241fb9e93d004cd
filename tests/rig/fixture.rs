//! Stored files of earlier releases.

use std::fs;
use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::Value;

use super::repository;

/// A JSON file under `tests/fixtures`, as if it had just been written: its dates keep their
/// distances, and the latest is now.
pub fn stored_just_now(path: &str) -> Value {
    let file = fs::read(repository("tests/fixtures").join(path)).unwrap();
    let mut stored: Value = serde_json::from_slice(&file).unwrap();
    let mut dates = dates_in(&mut stored);
    let latest = dates.iter().filter_map(|date| date.as_u64()).max().unwrap();
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap();
    for date in &mut dates {
        **date = (now.as_millis() as u64 - (latest - date.as_u64().unwrap())).into();
    }
    stored
}

fn dates_in(value: &mut Value) -> Vec<&mut Value> {
    match value {
        Value::Array(items) => items.iter_mut().flat_map(dates_in).collect(),
        Value::Object(fields) => (fields.iter_mut())
            .flat_map(
                |(key, value)| match key.ends_with("_ms") && value.is_u64() {
                    true => vec![value],
                    false => dates_in(value),
                },
            )
            .collect(),
        _ => Vec::new(),
    }
}
