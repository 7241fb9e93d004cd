//! What is known of the host before a command asks any driver: the running daemon's state, or else
//! the stored one, and the requests that are waiting.

use crate::model::{Action, Settings, Text};
use crate::monitor::Monitor;
use crate::socket::{self, Answer, Daemon};
use crate::store::inventory::Inventory;
use crate::store::requests::{self, Pending};
use crate::store::{Restored, StateDirectory};

pub struct Known {
    pub restored: Restored,
    pub pending: Vec<Pending>,
    pub daemon: Option<Daemon>,
    /// Why something may be lacking.
    pub error: Option<Text>,
}

impl Known {
    pub async fn read(directory: &StateDirectory) -> Self {
        // First, since a request is removed only after its effect is in the state.
        let pending = requests::pending(directory);
        let silence = match socket::ask(directory).await {
            Ok(Some(Answer {
                daemon,
                inventory,
                history,
                events,
            })) => {
                let restored = Restored {
                    inventory: Some(inventory),
                    history: Some(history),
                    events: Some(events),
                };
                return Self {
                    restored,
                    pending,
                    daemon: Some(daemon),
                    error: None,
                };
            }
            Ok(None) => None,
            Err(error) => Some(error),
        };
        let (restored, error) = directory.load();
        let error = error.or(silence).map(|error| format!("{error:#}").into());
        Self {
            restored,
            pending,
            daemon: None,
            error,
        }
    }

    /// For a command that can do without.
    pub async fn read_or_warn(directory: &StateDirectory) -> Self {
        let known = Self::read(directory).await;
        known
            .error
            .iter()
            .for_each(|error| super::terminal::complain("warning", error));
        known
    }

    /// For a command that asks no driver. Where no daemon has ever run, a card that `probe` has
    /// found wrong is known only by that report.
    pub fn into_monitor_with_reported_cards(
        mut self,
        settings: Settings,
    ) -> (Monitor, Vec<Pending>) {
        let mut devices = self
            .restored
            .inventory
            .take()
            .unwrap_or_default()
            .into_devices();
        for Pending { request, .. } in &self.pending {
            if let Action::Report { card, .. } = &request.action
                && !devices.iter().any(|device| card.is(device))
            {
                devices.push(card.to_device());
            }
        }
        self.restored.inventory = Some(Inventory::of(&devices));
        let mut monitor = Monitor::new(settings);
        monitor.restore(self.restored);
        // A judgement on no news is no event.
        monitor.judge();
        monitor.take_news();
        (monitor, self.pending)
    }
}
