//! The serial number of an event's card, which may have become known only after the event.

use std::collections::BTreeMap;

use crate::health::Event;
use crate::model::{Device, Identity, Labels, Text};

pub struct Serials(BTreeMap<Identity, Text>);

impl Serials {
    pub fn new(devices: &[Device], events: &[Event]) -> Self {
        let of_events = events.iter().filter_map(|it| it.subject.labels().cloned());
        let cards = of_events.chain(devices.iter().map(Labels::from));
        let serials = cards.filter_map(|card| card.identity().zip(card.serial));
        Self(serials.collect())
    }

    pub fn of<'a>(&'a self, event: &'a Event) -> Option<&'a Text> {
        let card = event.subject.labels()?;
        (card.serial.as_ref()).or_else(|| self.0.get(&card.identity()?))
    }
}
