//! A device that this host has, or had.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    Bus, Description, FailureReason, Findings, Flag, Handle, Labels, Link, Measurement,
    Partitioning, Position, ProbeHistory, Properties, Signs, SkipReason, Slot, Tally, Text,
    Timestamp, is_pass_through,
};

/// The stored format of a device in the inventory.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Device {
    pub id: Text,
    pub driver: Text,
    pub description: Description,
    pub presence: Presence,
    /// Zero for a device that only a command has seen.
    #[serde(rename = "last_seen_ms")]
    pub last_seen: Timestamp,
    pub probes: ProbeHistory,
    #[serde(skip)]
    pub live: Live,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Presence {
    Available,
    Unavailable,
    /// Listed by a driver that does not say whether it is available.
    Listed,
    Missing,
}

/// What is known of a device since this process started.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Live {
    pub handle: Handle,
    /// The same card as an uninstalled driver knew it, whose past this one takes over.
    pub predecessor: Option<Handle>,
    /// None while the device is missing, and until its driver first answers.
    pub reading: Option<Reading>,
    /// Its driver makes up a UUID at each load, so its description has none.
    pub has_unsteady_uuid: bool,
    /// Another card gives the same UUID.
    pub shares_uuid: bool,
    pub shares_unique_id: bool,
    /// With the time of their reading. None while NVML tells nothing of the card.
    pub signs: Option<(Timestamp, Signs)>,
    /// For which NVML has condemned it, as last judged.
    pub fault: Option<Flag>,
    /// NVML has just been asked, and may yet condemn it or explain its absence.
    pub awaits_nvml: bool,
    /// By this process, so that a lack of signs means something.
    pub has_asked_nvml: bool,
    /// NVML's last answer has this very card among those that MIG hides.
    pub is_found_hidden: bool,
    pub loan: Loan,
    /// And not to vfio.
    pub is_lent_to_mig: bool,
    /// None without a PCI address or a PCI tree.
    pub bus: Option<Bus>,
    /// The link when the card was last seen at work.
    pub loaded_link: Option<Link>,
    /// Periodic probes leave it alone for being in exclusive mode.
    pub is_exclusive: bool,
    pub measurement: Option<Measurement>,
    /// When a periodic probe took `measurement`. None if a command did.
    pub measured_at: Option<Timestamp>,
    /// Its probe waits for the turn.
    pub is_waiting: bool,
    /// What its burn-in has found so far.
    pub findings: Findings,
    /// Why the latest probe did not run, if it did not.
    pub skipped: Option<SkipReason>,
    /// From the last probe for which NVML answered, or a listing since.
    pub last_sign_of_a_job: Option<SkipReason>,
    /// Probes in a row that were discarded.
    pub discards: u64,
    pub runs: u64,
    pub failures: Tally<FailureReason>,
    pub skips: Tally<SkipReason>,
}

/// A card's way to a virtual machine or into MIG mode, and back.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Loan {
    #[default]
    None,
    /// vfio holds it, or MIG hides it.
    Lent,
    /// That is over, and no listing has begun since.
    Returned,
    /// One has begun, and will tell whether the card is there.
    Awaited,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Reading {
    /// As the driver gave it, with nothing filled in from what was known.
    pub reported: Description,
    pub properties: Arc<Properties>,
    pub position: Position,
}

impl Device {
    pub fn new(id: Text, driver: Text, description: Description) -> Self {
        Self {
            id,
            driver,
            description,
            presence: Presence::Listed,
            last_seen: Timestamp::default(),
            probes: ProbeHistory::default(),
            live: Live::default(),
        }
    }

    pub fn is_present(&self) -> bool {
        self.presence != Presence::Missing
    }

    pub fn place(&self) -> (&Text, &Text) {
        (&self.description.platform, &self.id)
    }

    pub fn is_only_reported(&self) -> bool {
        self.last_seen == Timestamp::default()
    }

    /// Only a command has seen it, so its absence may be no loss.
    pub fn is_unconfirmed(&self) -> bool {
        self.is_only_reported() && !self.is_present()
    }

    /// Its driver's or NVML's last answer to this process has it.
    pub fn is_seen(&self) -> bool {
        self.live.reading.is_some() || self.live.is_found_hidden
    }

    /// The same for a card under every platform that gives its address, and for its partitions.
    pub fn card(&self) -> Text {
        Labels::card_at(self.description.pci_address, &self.id)
    }

    pub fn is_passed_through(&self) -> bool {
        self.kernel_driver().is_some_and(is_pass_through)
    }

    pub fn is_hidden_by_mig(&self) -> bool {
        self.live.loan != Loan::None && self.live.is_lent_to_mig && !self.is_present()
    }

    /// Not listed, and not merely hidden by MIG.
    pub fn is_absent(&self) -> bool {
        !self.is_present() && !self.is_hidden_by_mig()
    }

    pub fn may_be_hidden_by_mig(&self) -> bool {
        let mode = &self.description.partitioning;
        let has_mig = matches!(mode, Some(Partitioning::MigOn | Partitioning::MigOff));
        has_mig && !self.is_present() && !self.is_passed_through()
    }

    pub fn unique_id(&self) -> Option<&Text> {
        (self.description.unique_id.as_ref()).filter(|_| !self.live.shares_unique_id)
    }

    pub fn serial(&self) -> Option<&Text> {
        self.description.serial.as_ref().or(self.unique_id())
    }

    pub fn slot(&self) -> Option<&Slot> {
        self.live.bus.as_ref()?.slot()
    }

    pub fn kernel_driver(&self) -> Option<&Text> {
        self.slot()?.kernel_driver.as_ref()
    }

    pub fn link(&self) -> Option<Link> {
        self.slot()?.link.filter(|_| self.is_present())
    }

    pub fn is_asleep(&self) -> bool {
        self.is_present() && self.slot().is_some_and(|slot| slot.is_asleep)
    }

    /// None where the driver does not say.
    pub fn is_available(&self) -> Option<bool> {
        match self.presence {
            Presence::Available => Some(true),
            Presence::Unavailable | Presence::Missing => Some(false),
            Presence::Listed => None,
        }
    }
}
