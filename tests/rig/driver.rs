//! One copy of the test driver, and what it has seen.

use std::fs;
use std::path::PathBuf;

use serde_json::Value;

use super::host::replace;
use super::{is_alive, until, until_some};

pub struct Driver {
    pub library: PathBuf,
}

/// A line of the driver's log; `tests/driver/README.md` says what the number is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Call {
    pub pid: u32,
    pub number: u64,
}

impl Driver {
    /// Puts a copy at `library` if none is there, and says what it presents from its next load on.
    pub fn describe(library: PathBuf, description: &Value) -> Self {
        let driver = Self { library };
        replace(&driver.beside("json"), description.to_string().as_bytes());
        if !driver.library.exists() {
            // Cargo leaves a dev-dependency beside the test program.
            let built = std::env::current_exe()
                .unwrap()
                .with_file_name("libopencl_test_driver.so");
            replace(&driver.library, &fs::read(built).unwrap());
        }
        driver
    }

    /// Every logged event, in order.
    pub fn events(&self) -> Vec<(String, Call)> {
        let log = fs::read_to_string(self.beside("log")).unwrap_or_default();
        let parse = |line: &str| {
            let mut words = line.strip_suffix('\n')?.split(' ');
            let event = words.next()?.to_owned();
            Some((
                event,
                Call {
                    pid: words.next()?.parse().ok()?,
                    number: words.next()?.parse().ok()?,
                },
            ))
        };
        log.split_inclusive('\n').filter_map(parse).collect()
    }

    pub fn calls(&self, event: &str) -> Vec<Call> {
        let events = self.events().into_iter();
        events
            .filter(|(own, _)| own == event)
            .map(|(_, call)| call)
            .collect()
    }

    pub fn count(&self, event: &str) -> usize {
        self.calls(event).len()
    }

    /// The living processes that have loaded this copy.
    pub fn workers(&self) -> Vec<u32> {
        let pids = self.calls("load").into_iter().map(|call| call.pid);
        pids.filter(|&pid| is_alive(pid) && self.is_mapped_by(pid))
            .collect()
    }

    pub fn is_mapped_by(&self, pid: u32) -> bool {
        super::has_mapped(pid, &self.library)
    }

    /// Lets time pass by the exporter's own clock: returns once this many more rounds are over.
    #[track_caller]
    pub fn until_rounds(&self, rounds: usize) {
        let wanted = self.count("load") + rounds + 1;
        until(&format!("{rounds} more rounds are over"), || {
            self.count("load") >= wanted
        });
    }

    /// Returns the id of a living process that has reached a `hang_` or `wait_` fault.
    #[track_caller]
    pub fn until_waiting(&self) -> u32 {
        let waiting = || {
            self.calls("waiting")
                .pop()
                .map(|call| call.pid)
                .filter(|&pid| is_alive(pid))
        };
        until_some("a worker waits in the driver", waiting)
    }

    /// While the gate is closed, the `wait_` faults block.
    pub fn close_gate(&self) {
        fs::write(self.beside("gate"), "").unwrap();
    }

    pub fn open_gate(&self) {
        fs::remove_file(self.beside("gate")).unwrap();
    }

    /// The next load crashes, and no other.
    pub fn blip(&self) {
        fs::write(self.beside("blip"), "").unwrap();
    }

    fn beside(&self, ending: &str) -> PathBuf {
        format!("{}.{ending}", self.library.display()).into()
    }
}
