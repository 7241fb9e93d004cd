//! `health.json` and `events.jsonl`: what the verdict remembers, and what has happened. Release
//! 0.1.0 drops what it does not know from the inventory, so they are files of their own.

use std::io;
use std::path::Path;

use super::{ReadError, Stored, WholeFile, file};
use crate::health::{Event, EventLog, History};

impl Stored for History {
    const VERSION: u64 = 1;
}

impl WholeFile for History {
    const NAME: &str = "health.json";

    fn read_from(path: &Path) -> Result<Option<Self>, ReadError> {
        Self::read(path)
    }

    fn write_to(&self, path: &Path) -> io::Result<()> {
        self.write(path)
    }
}

impl Stored for Event {
    const VERSION: u64 = 1;
}

/// An event a line, so that a file that is cut short or scribbled on loses only those lines.
impl WholeFile for EventLog {
    const NAME: &str = "events.jsonl";

    fn read_from(path: &Path) -> Result<Option<Self>, ReadError> {
        let parse = |lines: Vec<u8>| {
            let events = lines.split(|&byte| byte == b'\n').map(Event::parse);
            events
                .filter(|event| !matches!(event, Err(ReadError::Damaged(_))))
                .collect()
        };
        file::read(path)?.map(parse).transpose()
    }

    fn write_to(&self, path: &Path) -> io::Result<()> {
        let mut lines = Vec::new();
        for event in self.all() {
            serde_json::to_writer(&mut lines, &event.versioned())?;
            lines.push(b'\n');
        }
        file::replace(path, &lines)
    }
}
