//! Cards that are letters: `a` is at bus 1, `b` at bus 2, and so on. The driver `nv` gives
//! UUIDs. The driver `mesa` lists the same cards under another platform, and gives none.

use std::collections::BTreeMap;
use std::time::Duration;

use uuid::Uuid;

use super::step::{Step, Words};
use crate::fixtures::machine;
use crate::model::*;

#[derive(Default)]
pub struct Hardware {
    unavailable: Words,
    vfio: Words,
    narrow: Words,
    slow_link: Words,
    at_work: Words,
    plugged: Words,
    gibibytes: Option<u64>,
    uuids: BTreeMap<char, u8>,
    slots: BTreeMap<char, char>,
    pub makes_up_uuids: bool,
    are_cpus: bool,
    are_software: bool,
    small: Option<char>,
    driver_version: u8,
    answers: BTreeMap<Words, Words>,
    signs: BTreeMap<char, Signs>,
    nvml_is_silent: bool,
    counts: BTreeMap<(char, Errors), u64>,
    unique_ids: &'static [Words],
    pub uptime: Duration,
}

pub fn address(card: char) -> PciAddress {
    PciAddress::new(0, u64::from(card as u8 - b'a' + 1), 0, 0).unwrap()
}

fn ids() -> PciIds {
    PciIds {
        vendor: "0x10de".into(),
        device: "0x1188".into(),
    }
}

pub fn letter(id: &str) -> char {
    ('a'..='j')
        .find(|&card| address(card).to_string() == id)
        .unwrap_or('?')
}

impl Hardware {
    pub fn change(&mut self, step: Step) {
        match step {
            Step::Unavailable(cards) => self.unavailable = cards,
            Step::Vfio(cards) => self.vfio = cards,
            Step::Narrow(cards) => self.narrow = cards,
            Step::SlowLink(cards) => self.slow_link = cards,
            Step::AtWork(cards) => self.at_work = cards,
            Step::Plugged(cards) => self.plugged = cards,
            Step::Offers(gibibytes) => self.gibibytes = Some(gibibytes),
            Step::NewUuid(card) => *self.uuids.entry(card).or_default() += 1,
            Step::Moves(card, slot) => _ = self.slots.insert(card, slot),
            Step::MakesUpUuids => self.makes_up_uuids = true,
            Step::AreSoftware => self.are_software = true,
            Step::AreCpus => self.are_cpus = true,
            Step::FewerUnits(card) => self.small = Some(card),
            Step::NewDriverVersion => self.driver_version += 1,
            Step::Answers(property, text) => _ = self.answers.insert(property, text),
            Step::Flags(card, raised) => {
                let flags = &mut self.signs.entry(card).or_default().flags;
                flags
                    .iter_mut()
                    .for_each(|(_, is_raised)| *is_raised = false);
                flags.extend(raised.iter().map(|&flag| (flag, true)));
            }
            Step::Runs(card, load_percent, megahertz, restraint) => {
                let (megahertz, max_megahertz) = (Some(megahertz), Some(2100));
                self.signs.entry(card).or_default().clocks = Some(Clocks {
                    load_percent,
                    megahertz,
                    max_megahertz,
                    restraint,
                });
            }
            Step::NvmlIsSilent(is_silent) => self.nvml_is_silent = is_silent,
            Step::Counts(card, of, count) => _ = self.counts.insert((card, of), count),
            Step::UniqueIds(ids) => self.unique_ids = ids,
            assertion => panic!("{assertion:?} is about a card that is not known"),
        }
    }

    pub fn platforms(&self, driver: &str, cards: &str) -> Vec<PlatformReport> {
        let mut platforms = machine("gtx690");
        let template = platforms[0].devices[0].clone();
        let report = |card: char| {
            let mut report = template.clone();
            let description = &mut report.description;
            let serial = [card as u8, self.uuids.get(&card).copied().unwrap_or(0)];
            if self.are_software {
                description.name = "llvmpipe".into();
            }
            description.platform = driver.into();
            description.driver_version = self.driver_version.to_string().into();
            description.unique_id = self
                .unique_ids
                .get(usize::from(card as u8 - b'a'))
                .map(|&it| it.into());
            description.uuid = (driver == "nv" && self.unique_ids.is_empty())
                .then(|| Uuid::from_u128(u128::from(u16::from_be_bytes(serial)) << 8 | 1));
            description.pci_address = Some(address(*self.slots.get(&card).unwrap_or(&card)));
            description.memory_bytes = Some(self.gibibytes.unwrap_or(8) << 30);
            description.device_type = Some(if self.are_cpus {
                DeviceType::Cpu
            } else {
                DeviceType::Gpu
            });
            let mut set = |name: &str, number| {
                report
                    .properties
                    .0
                    .insert(name.into(), Value::Number(number))
            };
            set(
                "CL_DEVICE_AVAILABLE",
                u64::from(!self.unavailable.contains(card)),
            );
            set(
                "CL_DEVICE_MAX_COMPUTE_UNITS",
                if self.small == Some(card) { 4 } else { 8 },
            );
            for (&name, &text) in &self.answers {
                let value = text.parse().map_or(Value::Text(text.into()), Value::Number);
                report.properties.0.insert(name.into(), value);
            }
            report
        };
        platforms[0].devices = cards.chars().map(report).collect();
        platforms
    }

    pub fn signs(&self, card: char) -> Option<Signs> {
        let signs = self.signs.get(&card).cloned().unwrap_or_default();
        (!self.nvml_is_silent).then(|| Signs {
            counts: self.counts(card, |of| of == Errors::Uncorrectable),
            ..signs
        })
    }

    fn counts(&self, card: char, wanted: impl Fn(Errors) -> bool) -> Vec<ErrorCount> {
        let own = self
            .counts
            .iter()
            .filter(|&(&(it, of), _)| it == card && wanted(of));
        own.map(|(&(_, of), &count)| ErrorCount {
            of,
            source: format!("{of:?}").into(),
            count,
        })
        .collect()
    }

    pub fn slot(&self, card: char) -> Slot {
        let kernel_driver = if self.vfio.contains(card) {
            "vfio-pci"
        } else {
            "nvidia"
        };
        Slot {
            address: address(card),
            ids: Some(ids()),
            kernel_driver: Some(kernel_driver.into()),
            is_asleep: false,
            busy_percent: Some(if self.at_work.contains(card) { 100 } else { 0 }),
            link: Some(Link {
                width: if self.narrow.contains(card) { 4 } else { 16 },
                max_width: Some(16),
                speed: Some(if self.slow_link.contains(card) {
                    2500
                } else {
                    16000
                }),
                max_speed: Some(16000),
            }),
            partitioning: None,
            counts: KernelCounts {
                all: self.counts(card, |of| of != Errors::Uncorrectable),
                uptime: self.uptime,
            },
        }
    }

    pub fn bus(&self, devices: &[Device]) -> BusReading {
        let known = Vec::from_iter(devices.iter().map(|it| (it.live.handle, letter(&it.id))));
        let unknown = self
            .plugged
            .chars()
            .filter(|card| known.iter().all(|(_, it)| it != card));
        let gpu = |card| UnlistedGpu {
            address: address(card),
            ids: Some(ids()),
            runtime: None,
            kernel_driver: self.slot(card).kernel_driver,
            is_kept_out: false,
        };
        let devices = known
            .iter()
            .map(|&(handle, card)| (handle, Bus::Occupied(self.slot(card))));
        BusReading {
            is_virtual: false,
            devices: devices.collect(),
            unlisted: unknown.map(gpu).collect(),
        }
    }
}
