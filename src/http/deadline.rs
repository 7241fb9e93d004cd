//! How long a client may take over each step, at the cost of no timer for each request.

use std::cell::Cell;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::time::{Instant, sleep_until};
use tokio_util::io::InspectReader;

const REQUEST_TIME: Duration = Duration::from_secs(10);
/// Above the longest scrape interval that Prometheus advises, so that it keeps its connection.
const IDLE_TIME: Duration = Duration::from_secs(150);

#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    /// A TLS handshake or a request is due, or partly here. More bytes buy no more time.
    Receiving,
    /// A request has come. The client takes its answer, and may then begin another.
    Served,
}

pub struct Deadline(Cell<(Phase, Instant)>);

impl Deadline {
    pub fn start() -> Self {
        Self(Cell::new((Phase::Receiving, Instant::now())))
    }

    pub fn enter(&self, phase: Phase) {
        self.0.set((phase, Instant::now()));
    }

    pub fn last_progress(&self) -> Instant {
        self.0.get().1
    }

    pub async fn passed(&self) {
        loop {
            let due = match self.0.get() {
                (Phase::Receiving, since) => since + REQUEST_TIME,
                (Phase::Served, since) => since + IDLE_TIME,
            };
            let now = Instant::now();
            if due <= now {
                return;
            }
            // A phase that begins during this sleep cannot run out before the sleep does.
            sleep_until(due.min(now + REQUEST_TIME)).await;
        }
    }

    /// The stream starts the clock at the first byte of each later request.
    pub fn watch<S: AsyncRead + AsyncWrite + Unpin>(
        &self,
        stream: S,
    ) -> impl AsyncRead + AsyncWrite + Unpin {
        InspectReader::new(stream, |_: &[u8]| {
            if self.0.get().0 == Phase::Served {
                self.enter(Phase::Receiving);
            }
        })
    }
}
