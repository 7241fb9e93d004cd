//! What tells one card from another, wherever it is.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Description, Text};

/// What a card takes along to another slot, platform or host. It has at least one of the two.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Identity {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    unique_id: Option<Text>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    uuid: Option<Uuid>,
}

impl Identity {
    /// As far as one description tells. Several cards may turn out to share it.
    pub fn of(device: &Description) -> Option<Self> {
        let uuid = device.uuid.filter(|uuid| !is_made_from_the_address(uuid));
        let unique_id = device.unique_id.clone();
        ((uuid.is_some() || unique_id.is_some()) && !device.runs_on_the_cpu())
            .then_some(Self { unique_id, uuid })
    }

    /// Whether both are of one card. None unless they are of one sort.
    pub fn same(&self, other: &Self) -> Option<bool> {
        match (&self.unique_id, &other.unique_id) {
            (Some(one), Some(other)) => Some(one == other),
            _ => Some(self.uuid? == other.uuid?),
        }
    }

    /// Adds what another view of the same card has.
    pub fn complete(&mut self, other: Self) {
        self.unique_id = self.unique_id.take().or(other.unique_id);
        self.uuid = self.uuid.or(other.uuid);
    }

    /// None for what a card gives that has no number of its own.
    pub fn number(text: Text) -> Option<Text> {
        let digits = text.trim_start_matches("0x");
        let is_only = |digit| digits.chars().all(|it| it.eq_ignore_ascii_case(digit));
        (!is_only(&'0') && !is_only(&'f')).then_some(text)
    }
}

impl std::fmt::Display for Identity {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.unique_id {
            Some(unique_id) => unique_id.fmt(formatter),
            None => self.uuid.unwrap_or_default().fmt(formatter),
        }
    }
}

fn is_made_from_the_address(uuid: &Uuid) -> bool {
    match uuid.as_bytes() {
        // Mesa on AMD: domain, bus, device and function, in four bytes each.
        [_, _, _, _, _, 0, 0, 0, _, 0, 0, 0, _, 0, 0, 0] => true,
        // Intel, and Mesa on NVIDIA: the PCI ids and the address, padded with zeros.
        [0x86, 0x80, .., 0, 0, 0, 0, _] | [_, _, 0xde, 0x10, .., 0, 0, 0, 0] => true,
        _ => false,
    }
}

/// Names a device within one process, through any change of its labels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Handle(pub u64);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_uuid_of_the_cards_own_is_an_identity() {
        for (uuid, is_one) in [
            ("b2394fc3c4fbd2f3e4b569e777473709", true),
            ("00010001000100010001000100010001", true),
            ("000000000c0000000000000000000000", false),
            ("868034090e0000000002000000000000", false),
            ("6201de10041e00001a00000100000000", false),
        ] {
            let device = Description {
                uuid: uuid.parse().ok(),
                ..Description::default()
            };
            assert_eq!(Identity::of(&device).is_some(), is_one, "{uuid}");
        }
    }
}
