//! The part of the history that release 0.2.0 would take for damage, or drop. It has a file of its
//! own, so that going back to that release and forth again loses nothing.

use serde::{Deserialize, Serialize};

use super::device::DeviceRecord;
use super::hardware::HardwareRecord;
use super::problem::Ended;
use super::{History, Kind, Problem, Subject};
use crate::model::Labels;

/// The stored format of `hardware.json`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Supplement {
    cards: Vec<(Labels, HardwareRecord)>,
    open: Vec<Problem>,
    ended: Vec<Ended>,
}

impl Supplement {
    pub fn needs_saving(&self, saved: &Self) -> bool {
        (&self.cards, &self.ended) != (&saved.cards, &saved.ended)
            || !Problem::are_as_saved(&self.open, &saved.open)
    }
}

impl History {
    pub fn split(mut self) -> (Self, Supplement) {
        let is_new = |kind| matches!(kind, Kind::HardwareErrors | Kind::CapabilityLost);
        let records = self.devices.iter_mut().filter(|it| !it.hardware.is_blank());
        let supplement = Supplement {
            cards: records
                .map(|it| (it.card.clone(), std::mem::take(&mut it.hardware)))
                .collect(),
            open: self.open.extract_if(.., |it| is_new(it.kind)).collect(),
            ended: self.ended.extract_if(.., |it| is_new(it.kind)).collect(),
        };
        (self, supplement)
    }

    /// What is about a card that this history does not have is left out.
    pub fn join(&mut self, mut supplement: Supplement) {
        let is_of = |record: &DeviceRecord, card: &Labels| {
            record.card.is_same_card(card) && record.card.platform == card.platform
        };
        for (card, hardware) in supplement.cards {
            let records = self.devices.iter_mut().filter(|it| is_of(it, &card));
            // The partitions of a card have one identity.
            if let Some(record) = records.min_by_key(|it| it.card.id != card.id) {
                record.hardware = hardware;
            }
        }
        let is_known = |subject: &Subject| {
            (subject.labels()).is_some_and(|card| self.devices.iter().any(|it| is_of(it, card)))
        };
        supplement.open.retain(|it| is_known(&it.subject));
        supplement.ended.retain(|it| is_known(&it.first_subject));
        for problem in supplement.open {
            self.open.retain(|open| !open.is(&problem));
            self.open.push(problem);
        }
        self.ended.extend(supplement.ended);
    }
}
