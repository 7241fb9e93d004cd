//! What the bus and NVML add to the known devices.

use std::collections::BTreeMap;

use super::devices::Devices;
use crate::model::{
    Bus, Device, Flag, Handle, Link, Loan, NvmlAnswer, NvmlStatus, Partitioning, SkipReason, Text,
    Timestamp,
};

impl Devices {
    pub fn record_bus(&mut self, mut found: BTreeMap<Handle, Bus>) {
        for device in &mut self.all {
            device.live.bus = found.remove(&device.live.handle);
            if device.is_passed_through() {
                device.probes.drop_failures();
            }
            if let Some(mode) = device.slot().and_then(|slot| slot.partitioning.clone()) {
                device.description.partitioning = Some(mode);
            }
            let load = device.slot().and_then(|slot| slot.busy_percent);
            let link = device.link().filter(|_| load >= Some(Link::LOADED_PERCENT));
            device.live.loaded_link = link.or(device.live.loaded_link);
        }
        self.all
            .retain(|it| it.is_present() || !it.description.is_taken_off_by_partitioning());
        self.note_shared_identities();
        self.follow_loans();
    }

    pub fn await_nvml(&mut self, driver: &Text, is_awaited: bool) {
        for device in self.of_driver(driver) {
            (device.live.has_asked_nvml, device.live.awaits_nvml) = (true, is_awaited);
        }
    }

    pub fn record_nvml(&mut self, driver: &Text, at: Timestamp, answer: NvmlAnswer) {
        // Where NVML does not even start, MIG explains an absence only if the driver works.
        let doubts_mig = !matches!(answer.status, NvmlStatus::Silent(_))
            && !(self.all.iter()).any(|it| it.driver == *driver && it.is_present());
        let hidden = self.record_hidden(driver, at, answer.found);
        let mut cards = BTreeMap::from_iter(answer.cards);
        cards.extend(hidden);
        for (handle, signs) in cards {
            let Some(device) = self.find(handle) else {
                continue;
            };
            if !signs.as_ref().map_or(!doubts_mig, |it| it.is_found) {
                if device.is_hidden_by_mig() {
                    device.live.loan = Loan::None;
                }
                device.description.partitioning = None;
            }
            if let Some(signs) = &signs {
                let known = &mut device.description;
                known.serial = signs.serial.clone().or(known.serial.take());
                known.nvidia_minor = signs.minor.or(known.nvidia_minor);
                known.partitioning = signs.partitioning.clone().or(known.partitioning.take());
                if signs.clocks.map(|it| it.load_percent) >= Some(Link::LOADED_PERCENT) {
                    let sign = &mut device.live.last_sign_of_a_job;
                    sign.get_or_insert(SkipReason::Busy);
                }
            }
            device.live.signs = signs.map(|signs| (at, signs));
        }
        self.follow_loans();
    }

    pub fn record_faults(&mut self, faults: &BTreeMap<Handle, Flag>) {
        for device in &mut self.all {
            device.live.fault = faults.get(&device.live.handle).copied();
            // The fault explains them, and after a reset a job may keep the next probe away.
            if device.live.fault.is_some() {
                device.probes.drop_failures();
            }
        }
    }

    /// Takes one step of the loan of each of the driver's cards that has come this far.
    pub fn advance_loans(&mut self, driver: &Text, from: Loan, to: Loan) {
        for device in self.of_driver(driver).filter(|it| it.live.loan == from) {
            device.live.loan = to;
        }
    }

    fn follow_loans(&mut self) {
        let lists_an_instance = self.all.iter().any(|it| it.description.is_mig_instance());
        for Device { description, .. } in self.all.iter_mut().filter(|it| it.is_present()) {
            description.is_beside_mig =
                lists_an_instance && description.partitioning == Some(Partitioning::MigOff);
        }
        // A driver that lists a MIG instance may leave out the whole cards beside it too.
        let hides_whole_cards =
            lists_an_instance && !self.all.iter().any(|it| it.description.is_beside_mig);
        for device in &mut self.all {
            let is_hidden = match device.description.partitioning {
                _ if device.live.bus.is_some() && device.kernel_driver().is_none() => false,
                Some(Partitioning::MigOn) => true,
                Some(Partitioning::MigOff) => hides_whole_cards,
                _ => false,
            };
            if is_hidden || device.is_passed_through() {
                device.live.loan = Loan::Lent;
                device.live.is_lent_to_mig = !device.is_passed_through();
            } else if device.live.loan == Loan::Lent {
                device.live.loan = Loan::Returned;
            }
        }
    }
}
