//! Shows the endpoint and the service manager that the loop still turns.

use std::time::{Duration, Instant};

use tokio::sync::watch;

use crate::os;

/// The loop turns four times a second. Only a disk that is stuck keeps it for this long.
const MAX_STANDSTILL: Duration = Duration::from_secs(20);
const NOTICE_INTERVAL: Duration = Duration::from_secs(1);

pub struct Pulse {
    alive_until: watch::Sender<Instant>,
    next_notice: Instant,
}

impl Pulse {
    pub fn new() -> Self {
        Self {
            alive_until: watch::Sender::new(Instant::now() + MAX_STANDSTILL),
            next_notice: Instant::now(),
        }
    }

    /// The moment after which the loop counts as stuck.
    pub fn alive_until(&self) -> watch::Receiver<Instant> {
        self.alive_until.subscribe()
    }

    pub fn beat(&mut self) {
        let now = Instant::now();
        let overdue =
            now.saturating_duration_since(self.alive_until.send_replace(now + MAX_STANDSTILL));
        if !overdue.is_zero() {
            let seconds = (overdue + MAX_STANDSTILL).as_secs();
            tracing::warn!(
                seconds,
                "the exporter stood still: it was stopped, or a file did not answer"
            );
        }
        if self.next_notice <= now {
            self.next_notice = now + NOTICE_INTERVAL;
            os::tell_service_manager(os::Notice::Alive);
        }
    }
}
