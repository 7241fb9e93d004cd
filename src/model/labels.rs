//! How a device is named where it is spoken of later: in a problem, an event or a request.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Description, Device, DeviceType, Identity, PciAddress, Text};

/// Part of the stored formats of the history, the events and the requests.
#[derive(Clone, Debug, PartialEq, derive_more::Display, Serialize, Deserialize)]
#[display("{model} ({id})")]
pub struct Labels {
    pub id: Text,
    pub driver: Text,
    pub driver_version: Text,
    pub platform: Text,
    pub name: Text,
    pub model: Text,
    pub board: Option<Text>,
    pub device_type: Option<DeviceType>,
    pub uuid: Option<Uuid>,
    pub pci_address: Option<PciAddress>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub shares_uuid: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unique_id: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub serial: Option<Text>,
}

impl From<&Device> for Labels {
    fn from(device: &Device) -> Self {
        let description = &device.description;
        Self {
            id: device.id.clone(),
            driver: device.driver.clone(),
            driver_version: description.driver_version.clone(),
            platform: description.platform.clone(),
            name: description.name.clone(),
            model: description.model.clone(),
            board: description.board.clone(),
            device_type: description.device_type,
            uuid: description.uuid,
            pci_address: description.pci_address,
            shares_uuid: device.live.shares_uuid,
            unique_id: device.unique_id().cloned(),
            serial: device.serial().cloned(),
        }
    }
}

impl Labels {
    pub fn description(&self) -> Description {
        Description {
            platform: self.platform.clone(),
            name: self.name.clone(),
            driver_version: self.driver_version.clone(),
            model: self.model.clone(),
            board: self.board.clone(),
            device_type: self.device_type,
            uuid: self.uuid,
            pci_address: self.pci_address,
            unique_id: self.unique_id.clone(),
            serial: self.serial.clone(),
            ..Description::default()
        }
    }

    /// For a card that the inventory does not have.
    pub fn to_device(&self) -> Device {
        let mut device = Device::new(self.id.clone(), self.driver.clone(), self.description());
        device.live.shares_uuid = self.shares_uuid;
        device
    }

    pub fn identity(&self) -> Option<Identity> {
        let uuid = self.uuid.filter(|_| !self.shares_uuid);
        Identity::of(&Description {
            uuid,
            ..self.description()
        })
    }

    /// For what is known of its UUID alone.
    pub fn without_unique_id(&self) -> Self {
        Self {
            unique_id: None,
            ..self.clone()
        }
    }

    /// None unless both have an identity.
    pub fn has_identity_of(&self, other: &Self) -> Option<bool> {
        self.identity()?.same(&other.identity()?)
    }

    /// Under any platform. Where no identity tells, the id does.
    pub fn is_same_card(&self, other: &Self) -> bool {
        self.has_identity_of(other).unwrap_or(self.id == other.id)
    }

    /// As `Device::card`.
    pub fn card(&self) -> Text {
        Self::card_at(self.pci_address, &self.id)
    }

    pub(super) fn card_at(address: Option<PciAddress>, id: &Text) -> Text {
        address.map_or(id.clone(), |it| it.first_function().to_string().into())
    }

    /// Unique among a host's devices at any one time.
    pub fn place(&self) -> (&Text, &Text) {
        (&self.platform, &self.id)
    }
}

/// One card as each platform lists it. A platform lists several devices for a card in partitions.
pub type Views<'a> = Vec<Vec<&'a Device>>;

/// Tells the cards apart by address, then by UUID. Without either, each device is its own card.
pub fn by_card<'a>(devices: impl Iterator<Item = &'a Device> + Clone) -> Vec<Views<'a>> {
    let located = devices.clone().map(|device| &device.description);
    let addresses: BTreeMap<_, _> = located
        .filter_map(|card| card.uuid.zip(card.pci_address))
        .collect();
    let mut cards = BTreeMap::<String, BTreeMap<(&Text, &Text), Vec<_>>>::new();
    for device in devices {
        let description = &device.description;
        let by_uuid = || addresses.get(&description.uuid?).copied();
        let card = match (description.pci_address.or_else(by_uuid), description.uuid) {
            (Some(address), _) => address.to_string(),
            (None, Some(uuid)) => uuid.to_string(),
            (None, None) => device.id.to_string(),
        };
        let views = cards.entry(card).or_default();
        let platform = (&device.driver, &description.platform);
        views.entry(platform).or_default().push(device);
    }
    let cards = cards.into_values();
    cards.map(|views| views.into_values().collect()).collect()
}
