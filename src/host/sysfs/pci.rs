//! One device on the PCI bus.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::link::{self, maker};
use super::{entries, name};
use crate::model::facts::GpuOnBus;
use crate::model::{
    GpuVendor, Identity, KernelCounts, Link, Partitioning, PciAddress, PciIds, Slot, Text,
    UnlistedGpu,
};
use crate::os::{self, read_text};

const DISPLAY_CLASS: &str = "0x03";
/// Also that of AMD's Instinct cards.
const ACCELERATOR_CLASS: &str = "0x12";

/// One device's folder in sysfs, which need not exist.
pub struct PciDevice {
    pub address: PciAddress,
    pub(super) folder: PathBuf,
}

pub(super) fn pci_devices(sysfs: &Path) -> PathBuf {
    sysfs.join("bus/pci/devices")
}

pub fn all(sysfs: &Path) -> Vec<PciDevice> {
    let address = |path: PathBuf| PciAddress::try_from(name(&path)?.to_owned()).ok();
    let addresses = entries(&pci_devices(sysfs)).filter_map(address).sorted();
    addresses.map(|it| PciDevice::at(sysfs, it)).collect()
}

pub fn gpus(sysfs: &Path) -> Vec<GpuOnBus> {
    let gpu = |card: &PciDevice| {
        let vendor = card.maker()?;
        card.is_gpu()?.then(|| GpuOnBus {
            address: card.address,
            vendor,
            kernel_driver: card.kernel_driver(),
        })
    };
    all(sysfs).iter().filter_map(gpu).collect()
}

/// The cards behind NVIDIA's switches do not work without the fabric manager.
pub fn has_nvswitch(sysfs: &Path) -> bool {
    let mut drivers = all(sysfs).into_iter().filter_map(|it| it.kernel_driver());
    drivers.any(|driver| &*driver == "nvidia-nvswitch")
}

impl PciDevice {
    pub fn at(sysfs: &Path, address: PciAddress) -> Self {
        Self {
            address,
            folder: pci_devices(sysfs).join(address.to_string()),
        }
    }

    pub(super) fn text(&self, file: &str) -> Option<Text> {
        read_text(self.folder.join(file)).map(Text::from)
    }

    /// None where sysfs does not tell.
    pub fn is_gpu(&self) -> Option<bool> {
        let class = self.text("class")?;
        let is_intels = || self.maker() == Some(GpuVendor::Intel);
        let is_accelerator = class.starts_with(ACCELERATOR_CLASS) && !is_intels();
        Some(class.starts_with(DISPLAY_CLASS) || is_accelerator)
    }

    pub fn maker(&self) -> Option<GpuVendor> {
        maker(&self.folder)
    }

    pub fn kernel_driver(&self) -> Option<Text> {
        let target = self.folder.join("driver").read_link().ok()?;
        Some(Text::new(target.file_name()?.to_string_lossy()))
    }

    /// Reading this does not wake the card, as reading its link or its load would.
    pub(super) fn is_asleep(&self) -> bool {
        self.text("power/runtime_status")
            .is_some_and(|status| status.starts_with("suspend"))
    }

    pub fn link(&self) -> Option<Link> {
        (!self.is_asleep()).then(|| link::at_slot(&self.folder.canonicalize().ok()?))?
    }

    /// The processors of its NUMA node.
    pub fn local_cpus(&self) -> Vec<std::ops::RangeInclusive<usize>> {
        let range = |range: &str| {
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            Some(first.parse().ok()?..=last.parse().ok()?)
        };
        let list = self.text("local_cpulist").unwrap_or_default();
        list.split(',').filter_map(range).collect()
    }

    /// Its names in `/dev/dri`.
    pub fn drm_nodes(&self) -> impl Iterator<Item = String> {
        entries(&self.folder.join("drm")).filter_map(|it| Some(name(&it)?.to_owned()))
    }

    fn ids(&self) -> Option<PciIds> {
        Some(PciIds {
            vendor: self.text("vendor")?,
            device: self.text("device")?,
        })
    }

    /// amdgpu's `unique_id` or `serial_number`, if it has one. None while the file cannot be read.
    pub(super) fn number(&self, file: &str) -> Option<Option<Text>> {
        let is_absent = || (!self.folder.join(file).exists()).then_some(None);
        self.text(file).map(Identity::number).or_else(is_absent)
    }

    /// An APU's graphics come with the processor, and need not be meant for any job.
    fn runtime(&self) -> Option<GpuVendor> {
        let is_no_apu = || {
            let has_own_switch = |card: PathBuf| link::top_of_card(&card) != card;
            let text = |file| self.text(file);
            self.folder.join("board_info").exists()
                || text("mem_info_vram_vendor").is_some_and(|it| &*it != "unknown")
                || text("class").is_some_and(|it| it.starts_with(ACCELERATOR_CLASS))
                || self.folder.canonicalize().is_ok_and(has_own_switch)
        };
        match &*self.kernel_driver()? {
            "nvidia" => Some(GpuVendor::Nvidia),
            "amdgpu" if is_no_apu() => Some(GpuVendor::Amd),
            _ => None,
        }
    }

    /// For the device at `claimed`. Only the first of a card's partitions gets its counts.
    pub(super) fn slot(&self, claimed: PciAddress) -> Slot {
        // The load is read on both sides of the link, which drops as soon as a job ends.
        let (before, link, after) = (self.busy_percent(), self.link(), self.busy_percent());
        let is_asleep = self.is_asleep();
        let mode = (!is_asleep).then(|| self.text("current_compute_partition"));
        let mode = mode.flatten().filter(|mode| mode.ends_with("PX"));
        Slot {
            address: self.address,
            ids: self.ids(),
            kernel_driver: self.kernel_driver(),
            is_asleep,
            busy_percent: before.min(after),
            link,
            partitioning: mode.map(Partitioning::Compute),
            counts: match claimed == self.address {
                true => self.counts(),
                false => KernelCounts::default(),
            },
        }
    }

    pub(super) fn as_unlisted(&self, known: &[PciIds], lists_a_gpu: bool) -> Option<UnlistedGpu> {
        let ids = self.ids();
        let runtime = (!lists_a_gpu).then(|| self.runtime()).flatten();
        if runtime.is_none() && !known.contains(ids.as_ref()?) {
            return None;
        }
        let mut render_nodes = self.drm_nodes().filter(|name| name.starts_with("renderD"));
        let kernel_driver = self.kernel_driver();
        let forced_driver = self.text("driver_override").unwrap_or_default();
        let is_overridden = !["", "(null)"].contains(&&*forced_driver);
        // A virtual function may have the ids of its card.
        let is_virtual = self.folder.join("physfn").exists();
        // Its device file is absent or closed, as in a container.
        let is_barred = render_nodes.any(|it| !os::may_use_device(&Path::new("/dev/dri").join(it)));
        Some(UnlistedGpu {
            address: self.address,
            ids,
            runtime,
            is_kept_out: is_virtual || is_barred || (is_overridden && kernel_driver.is_none()),
            kernel_driver,
        })
    }
}
