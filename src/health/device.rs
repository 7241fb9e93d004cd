//! What is remembered of one device under one platform.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::abilities::Difference;
use super::clock::Moment;
use super::episodes::Episodes;
use super::hardware::HardwareRecord;
use super::speed::{Setting, Speeds};
use crate::model::{
    Description, Device, FailureReason, Handle, Labels, Link, Loan, Partitioning, Presence,
    Settings, Snapshot, Text, Timestamp,
};
use crate::properties::{COMPUTE_UNITS, HOST_UNIFIED_MEMORY};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DeviceRecord {
    pub card: Labels,
    /// None until the stored record has been matched with a device.
    #[serde(skip)]
    pub handle: Option<Handle>,
    uuid_history: UuidHistory,
    pub sighting: Sighting,
    pub losses: u64,
    seen_probes: SeenProbes,
    /// A copy of its conviction, where release 0.2.0 looks for it.
    pub wrong_results: Option<WrongResults>,
    pub episodes: Episodes,
    /// The last pass. None while no probe is wanted.
    pub unprobed_since: Option<Moment>,
    pub speeds: Speeds,
    pub memory: MemorySize,
    /// Sysfs has had a card at its address. Under WSL2 it never has.
    pub was_on_bus: bool,
    /// When it was last under load.
    pub link: Option<Link>,
    /// The link at the last `clear`.
    pub accepted_link: Option<Link>,
    /// The driver version before the present one, and when it changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub earlier_driver: Option<(Text, Moment)>,
    #[serde(default, skip_serializing_if = "HardwareRecord::is_blank")]
    pub hardware: HardwareRecord,
    #[serde(flatten)]
    unknown: serde_json::Map<String, serde_json::Value>,
}

/// How the device was when its driver last answered.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sighting {
    Working,
    Unavailable,
    Missing,
    /// vfio has it, or MIG hides it.
    PassedThrough,
}

impl Sighting {
    fn of(device: &Device) -> Self {
        match device.presence {
            Presence::Available | Presence::Listed => Self::Working,
            Presence::Unavailable => Self::Unavailable,
            Presence::Missing if device.live.loan != Loan::None => Self::PassedThrough,
            Presence::Missing => Self::Missing,
        }
    }
}

/// Some drivers make up a UUID at each load, and there a new one does not mean a new card.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum UuidHistory {
    SeenOnce(Timestamp),
    Steady,
    /// The first was seen only once. If this second one is repeated, the card was swapped.
    Changed(Uuid, Timestamp),
    Erratic,
}

/// Tells a new probe result in the inventory from one that has been judged.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct SeenProbes {
    #[serde(rename = "last_success_ms")]
    last_success: Option<Timestamp>,
    wrong_results_since: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WrongResults {
    pub count: u64,
    pub latest: Text,
}

/// In bytes. The present size is not kept, since on some drivers it moves with every answer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct MemorySize {
    most: u64,
    shrunk_to: Option<u64>,
}

impl MemorySize {
    /// None for a device that has no memory of its own.
    fn follow(&mut self, size: Option<u64>) {
        self.most = self.most.max(size.unwrap_or(0));
        let shrunk = size.filter(|&size| size < self.most / 4 * 3);
        self.shrunk_to = shrunk.map(|size| self.shrunk_to.map_or(size, |least| least.min(size)));
    }

    /// The size now, and the one that it had.
    pub fn shrunk(&self) -> Option<(u64, u64)> {
        Some((self.shrunk_to?, self.most))
    }
}

impl DeviceRecord {
    pub fn new(device: &Device, now: Moment, time: Timestamp) -> Self {
        let last_success = device.probes.last_success;
        Self {
            card: device.into(),
            handle: Some(device.live.handle),
            uuid_history: UuidHistory::SeenOnce(device.last_seen),
            sighting: Sighting::of(device),
            losses: 0,
            seen_probes: SeenProbes {
                last_success,
                wrong_results_since: 0,
            },
            wrong_results: None,
            episodes: Episodes::default(),
            // An inventory may be older than this record, and has only the wall clock's date.
            unprobed_since: last_success.map(|at| now.minus(time.since(at))),
            speeds: Speeds::default(),
            memory: MemorySize {
                most: device.description.memory_bytes.unwrap_or(0),
                shrunk_to: None,
            },
            was_on_bus: false,
            link: None,
            accepted_link: None,
            earlier_driver: None,
            hardware: HardwareRecord::default(),
            unknown: serde_json::Map::new(),
        }
    }

    /// True when another card has taken this one's place. `is_known` tells a steady identity.
    pub fn is_replaced_by(&mut self, device: &Device, is_known: impl Fn(&Labels) -> bool) -> bool {
        let has_its_id =
            (self.card.unique_id.as_ref().zip(device.unique_id())).map(|(old, new)| old == new);
        let was_seen_once = matches!(self.uuid_history, UuidHistory::SeenOnce(_));
        let has_new_uuid = self.follow_uuid(device, is_known);
        let has_changed = matches!(self.uuid_history, UuidHistory::Changed(..));
        // It may be another card, which must not answer for this one's flags and counts.
        if was_seen_once && has_changed && has_its_id.is_none() {
            self.hardware = HardwareRecord::default();
        }
        if has_new_uuid && has_its_id == Some(true) {
            self.card.uuid = None;
        }
        has_its_id.map_or(has_new_uuid, |has_its_id| !has_its_id)
    }

    /// True when a steady UUID has taken the place of its own.
    fn follow_uuid(&mut self, device: &Device, is_known: impl Fn(&Labels) -> bool) -> bool {
        let (labels, seen) = (Labels::from(device).without_unique_id(), device.last_seen);
        let (Some(new), Some(_)) = (labels.uuid, labels.identity()) else {
            return false;
        };
        if self.card.without_unique_id().identity().is_none() && !self.has_unsteady_uuid() {
            (self.card.uuid, self.card.shares_uuid) = (Some(new), false);
            self.uuid_history = UuidHistory::SeenOnce(seen);
        }
        let own = self.card.without_unique_id();
        if is_known(&own) || is_known(&labels) {
            self.uuid_history = UuidHistory::Steady;
        }
        self.uuid_history = match (self.uuid_history, own.is_same_card(&labels)) {
            (UuidHistory::Steady, false) => return true,
            (UuidHistory::Changed(to, at), false) if to == new && at != seen => return true,
            (UuidHistory::SeenOnce(at), true) if at != seen => UuidHistory::Steady,
            (UuidHistory::SeenOnce(_), false) => UuidHistory::Changed(new, seen),
            (UuidHistory::Changed(to, _), _) if to != new => UuidHistory::Erratic,
            (unchanged, _) => unchanged,
        };
        false
    }

    pub fn is_partition(&self) -> bool {
        let partitioning = self.hardware.partitioning.clone().map(|(mode, _)| mode);
        Description {
            partitioning,
            ..self.card.description()
        }
        .is_partition()
    }

    pub fn has_steady_uuid(&self) -> bool {
        self.uuid_history == UuidHistory::Steady
    }

    pub fn has_unsteady_uuid(&self) -> bool {
        self.uuid_history == UuidHistory::Erratic
    }

    pub fn follow_labels(&mut self, device: &Device) {
        let card = Labels::from(device);
        let old = Description {
            memory_bytes: Some(self.memory.most),
            ..self.card.description()
        };
        let serials = card.serial.as_ref().zip(self.card.serial.as_ref());
        let has_new_serial = serials.is_some_and(|(new, old)| new != old);
        let has_new_model =
            card.model != old.model && !device.description.may_be_upgraded_from(&old);
        // Without an identity, only these tell of another card in its slot.
        if (has_new_serial || has_new_model) && card.has_identity_of(&self.card) != Some(true) {
            self.hardware = HardwareRecord::default();
        }
        if card.model != self.card.model {
            self.memory = MemorySize::default();
            self.speeds = Speeds::default();
        }
        if card.pci_address != self.card.pci_address {
            (self.was_on_bus, self.link, self.accepted_link) = (false, None, None);
            self.hardware.best_link = None;
            self.hardware.counts.forget_link();
        }
        // While it is not known whether a new identity is another card, the old one stands.
        let known = self.card.clone();
        let uuid = match card.without_unique_id().identity() {
            _ if self.has_unsteady_uuid() => None,
            Some(_) => known.uuid,
            None if card.model == known.model => card.uuid.or(known.uuid),
            None => card.uuid,
        };
        // A card that refuses every query is still the one that it was.
        self.card = if device.description.is_nameless() {
            Labels {
                id: card.id,
                driver: card.driver,
                ..known
            }
        } else {
            Labels { uuid, ..card }
        };
    }

    /// Call it only once the device's driver has been asked: after a reboot, the stored presence
    /// and today's bus would together tell of something that never was.
    pub fn follow_presence(&mut self, device: &Device) {
        let is_condemned = self.hardware.fault().is_some();
        let awaits_nvml = device.live.awaits_nvml;
        // It may have gone into MIG mode, if it is still there.
        let may_be_hidden =
            device.description.partitioning.is_some() && self.is_on_bus(device) != Some(false);
        let sighting = match (self.sighting, Sighting::of(device)) {
            (_, Sighting::Working | Sighting::PassedThrough) if is_condemned => {
                Sighting::Unavailable
            }
            (old @ Sighting::Unavailable, Sighting::Working) if awaits_nvml => old,
            (old, Sighting::Missing) if awaits_nvml && may_be_hidden => old,
            (_, new) => new,
        };
        if self.sighting != Sighting::Missing && sighting == Sighting::Missing {
            self.losses = self.losses.saturating_add(1);
        }
        self.sighting = sighting;
        self.link = device.live.loaded_link.or(self.link);
        if let Some(link) = self.link {
            self.accepted_link = self.accepted_link.map(|it| it.raised_to(link));
            let best = self.hardware.best_link.get_or_insert(link);
            *best = best.raised_to(link);
        }
        if let Some(reading) = &device.live.reading
            && let Some(size @ 1..) = reading.reported.memory_bytes
        {
            let is_the_hosts = HOST_UNIFIED_MEMORY.flag(&reading.properties) == Some(true);
            self.memory.follow((!is_the_hosts).then_some(size));
            // A built-in GPU's link is only for show.
            self.link = self.link.filter(|_| !is_the_hosts);
        }
    }

    /// Gives both modes, if its card has a new one. The list may change a listing later than the
    /// mode, so what is usual begins anew with either.
    pub fn follow_partitioning(
        &mut self,
        device: &Device,
        snapshot: &Snapshot,
    ) -> Option<(Partitioning, Partitioning)> {
        let mode = device.description.partitioning.clone()?;
        let present = snapshot.devices.iter().filter(|it| it.is_present());
        let beside = present.filter(|it| it.description.platform == device.description.platform);
        let listed = beside.filter(|it| it.card() == device.card()).count();
        let earlier = self.hardware.partitioning.take();
        let (old_mode, old_count) = earlier.unwrap_or((mode.clone(), listed));
        let count = if listed == 0 { old_count } else { listed };
        if (&mode, count) != (&old_mode, old_count) {
            (self.memory, self.speeds) = (MemorySize::default(), Speeds::default());
            self.hardware.abilities.forget_units();
        }
        self.hardware.partitioning = Some((mode.clone(), count));
        (mode != old_mode).then_some((old_mode, mode))
    }

    /// The link and what it should be, if it is less.
    pub fn narrowed_link(&self, is_virtual: bool) -> Option<(Link, Link)> {
        let link = self.link?;
        // A guest's port makes up its maximum.
        let best = match self.hardware.best_link {
            Some(own) if is_virtual || self.hardware.is_in_guest => own,
            _ => link.at_its_best(),
        };
        let accepted = self.accepted_link.unwrap_or(best);
        let is_narrow = link.max_width.is_some() && link.width < best.width.min(accepted.width);
        let is_slow = link.speed.and(link.max_speed).is_some()
            && link.speed < best.speed.min(accepted.speed.or(best.speed));
        (is_narrow || is_slow).then_some((link, best))
    }

    /// Gives what differs from the last answer. A processor's cores depend on who asks.
    pub fn follow_abilities(&mut self, device: &Device) -> Vec<Difference> {
        match &device.live.reading {
            Some(reading) if !device.description.runs_on_the_cpu() => {
                (self.hardware.abilities).follow(&self.card.platform, &reading.properties)
            }
            _ => Vec::new(),
        }
    }

    /// None where sysfs tells nothing of it.
    pub fn is_on_bus(&self, device: &Device) -> Option<bool> {
        let is_there = device.live.bus.as_ref()?.slot().is_some();
        (is_there || self.was_on_bus).then_some(is_there)
    }

    pub fn follow_probes(&mut self, device: &Device, settings: &Settings, now: Moment) {
        let history = &device.probes;
        if history.last_success != self.seen_probes.last_success {
            self.seen_probes.last_success = history.last_success;
            self.unprobed_since = history.last_success.map(|_| now).or(self.unprobed_since);
            let is_periodic = device.live.measured_at == history.last_success;
            if let Some(measurement) = &device.live.measurement
                && is_periodic
                && !measurement.host_is_loaded
            {
                let reading = device.live.reading.as_ref();
                let setting = Setting {
                    max_memory_bytes: settings.probe_max_memory,
                    compute_units: reading.and_then(|it| COMPUTE_UNITS.number(&it.properties)),
                };
                self.speeds.add(measurement, setting, now);
            }
        }
        self.seen_probes.wrong_results_since = wrong_results(device);
        let is_wanted = settings.probes(device)
            && !device.live.is_exclusive
            && self.sighting != Sighting::PassedThrough;
        self.unprobed_since = is_wanted.then(|| self.unprobed_since.unwrap_or(now));
    }

    /// Those in the inventory that were never judged, as after release 0.1.0.
    pub fn unseen_wrong_results(&self, device: &Device) -> u64 {
        if self.seen_probes.last_success != device.probes.last_success {
            return wrong_results(device);
        }
        wrong_results(device).saturating_sub(self.seen_probes.wrong_results_since)
    }

    /// Takes over what counts against the same card under a driver that is gone.
    pub fn inherit(&mut self, predecessor: Self) {
        self.losses = self.losses.max(predecessor.losses);
        let abilities = &predecessor.hardware.abilities;
        self.hardware.abilities.inherit(abilities);
        if predecessor.episodes.is_flapping {
            self.episodes = predecessor.episodes;
        }
    }

    /// For a record that was timed by another clock.
    pub fn move_to_clock(&mut self, now: Moment) {
        self.episodes.move_to_clock(now);
        self.unprobed_since = self.unprobed_since.map(|_| now);
        self.speeds = Speeds::default();
        self.hardware = HardwareRecord::default();
    }

    /// Adds what was learnt of the same device while this record could not be read.
    pub fn add(&mut self, later: Self) {
        if later.seen_probes != SeenProbes::default() {
            self.seen_probes = later.seen_probes;
        }
        if later.losses > 0 {
            self.losses = self.losses.saturating_add(later.losses);
            self.sighting = later.sighting;
        }
        self.episodes.add(later.episodes);
    }

    pub fn clear(&mut self) {
        self.episodes.clear();
        let was_condemned = self.hardware.fault().is_some();
        self.hardware.clear();
        let is_acquitted = was_condemned && self.hardware.fault().is_none();
        if is_acquitted && self.sighting == Sighting::Unavailable {
            self.sighting = Sighting::Working;
        }
        self.speeds.accept_as_usual();
        self.accepted_link = self.link;
        self.memory.most = self.memory.shrunk_to.take().unwrap_or(self.memory.most);
    }
}

/// Failed probes in a row. Wrong results are a problem of their own, and are not counted.
pub fn failed_probes(device: &Device) -> u64 {
    device.probes.consecutive_failures.total() - wrong_results(device)
}

/// Since its last pass.
pub fn wrong_results(device: &Device) -> u64 {
    let failures = &device.probes.consecutive_failures;
    failures.of(FailureReason::WrongResult)
}

/// Each device that is shown, with its record. Only after `History::observe` of this
/// snapshot, which puts the records in the order of its devices.
pub fn with_records<R>(
    snapshot: &Snapshot,
    records: impl IntoIterator<Item = R>,
) -> impl Iterator<Item = (&Device, R)> {
    snapshot.devices.iter().zip(records)
}
