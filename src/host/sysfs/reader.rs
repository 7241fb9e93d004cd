//! Reads the bus on a thread of its own. A wedged card's files can block for ever, and must not
//! stop the watch on the other cards.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::mpsc::{self, Sender};
use std::thread::JoinHandle;
use std::time::Duration;

use super::pci::{all, pci_devices};
use super::{claim, guest};
use crate::model::{Bus, BusReading, Description, Device, GpuVendor, PciAddress};

const TIMEOUT: Duration = Duration::from_millis(500);

type Job = Box<dyn FnOnce() + Send>;

#[derive(Default)]
pub struct BusReader {
    thread: Option<(Sender<Job>, JoinHandle<()>)>,
    /// The threads that were left behind in a card's files. It is not read again until they end.
    blocked: BTreeMap<PciAddress, JoinHandle<()>>,
    /// Stands in for a card that does not answer.
    last: BusReading,
}

impl BusReader {
    /// Says nothing where there is no PCI tree, as in some containers.
    pub fn read(&mut self, sysfs: &Path, devices: &[Device]) -> BusReading {
        self.blocked.retain(|_, thread| !thread.is_finished());
        let mut reading = BusReading {
            is_virtual: guest::is_virtual(sysfs),
            ..BusReading::default()
        };
        // First, or a known card that returns during this reading would pass for a stranger.
        let mut cards = all(sysfs);
        for device in devices.iter().filter(|_| pci_devices(sysfs).is_dir()) {
            let sysfs = sysfs.to_owned();
            let description = device.description.clone();
            let handle = device.live.handle;
            let Some(address) = description.pci_address else {
                continue;
            };
            let bus = self.ask(address, move || {
                claim::slot_at(&sysfs, address, &description)
                    .map_or(Bus::Absent, |card| Bus::Occupied(card.slot(address)))
            });
            if let Some(bus) = bus.or_else(|| self.last.devices.remove(&handle)) {
                reading.devices.insert(handle, bus);
            }
        }

        let known = devices.iter().filter(|it| !it.is_unconfirmed());
        let slots: Vec<_> = known
            .filter_map(|it| reading.devices.get(&it.live.handle)?.slot())
            .collect();
        let known_ids: Vec<_> = slots.iter().filter_map(|slot| slot.ids.clone()).collect();
        let lists_a_gpu = (devices.iter()).any(|it| it.is_present() && it.description.is_gpu());
        cards.retain(|card| slots.iter().all(|slot| slot.address != card.address));
        for card in cards {
            let (address, known_ids) = (card.address, known_ids.clone());
            let gpu = self.ask(address, move || card.as_unlisted(&known_ids, lists_a_gpu));
            let last = self.last.unlisted.iter().find(|gpu| gpu.address == address);
            reading.unlisted.extend(gpu.unwrap_or(last.cloned()));
        }
        self.last = reading.clone();
        reading
    }

    /// Adds the numbers that amdgpu knows of a card, and that no OpenCL driver tells. While they
    /// cannot be read, as during a reset, those of the `known` card in its slot stand.
    pub fn identify(&mut self, sysfs: &Path, device: &mut Description, known: &[Device]) {
        let is_amds = device.maker() == Some(GpuVendor::Amd);
        let Some(address) = device.pci_address.filter(|_| is_amds) else {
            return;
        };
        let (sysfs, described) = (sysfs.to_owned(), device.clone());
        let numbers = self.ask(address, move || {
            let card = claim::slot_at(&sysfs, address, &described)?;
            card.number("unique_id").zip(card.number("serial_number"))
        });
        let earlier = || {
            let mut known = known.iter().map(|it| &it.description);
            let old = known.find(|it| it.likeness() == device.likeness())?;
            Some((old.unique_id.clone(), old.serial.clone()))
        };
        (device.unique_id, device.serial) = numbers.flatten().or_else(earlier).unwrap_or_default();
    }

    /// None when the card does not answer, or no thread can be had.
    fn ask<T: Send + 'static>(
        &mut self,
        address: PciAddress,
        read: impl FnOnce() -> T + Send + 'static,
    ) -> Option<T> {
        if self.blocked.contains_key(&address) {
            return None;
        }
        let (jobs, thread) = self.thread.take().or_else(start_thread)?;
        let (sender, answer) = mpsc::channel();
        jobs.send(Box::new(move || drop(sender.send(read()))))
            .ok()?;
        let answer = answer.recv_timeout(TIMEOUT).ok();
        if answer.is_some() {
            self.thread = Some((jobs, thread));
        } else {
            tracing::warn!(pci_address = %address, "its sysfs files do not answer; its last readings from them stand");
            self.blocked.insert(address, thread);
        }
        answer
    }
}

fn start_thread() -> Option<(Sender<Job>, JoinHandle<()>)> {
    let (sender, jobs) = mpsc::channel::<Job>();
    let work = move || jobs.into_iter().for_each(|job| job());
    let thread = std::thread::Builder::new().name("sysfs".into()).spawn(work);
    Some((sender, thread.ok()?))
}
