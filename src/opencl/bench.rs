//! A device that is open for tests, with its kernels built.

use std::ffi::OsStr;
use std::ops::Range;
use std::path::Path;
use std::time::{Duration, Instant};

use itertools::Itertools;

use super::kernels::{Attempts, Kernels};
use super::layout::{Layout, group_within};
use super::query::{self, Device};
use super::session::{Buffer, Checkpoint, Kernel, Session};
use super::stop::Step;
use crate::model::{Position, ProbeOutcome, ProbeTask};
use crate::os;
use crate::properties::{self, Property};

#[derive(derive_more::Deref)]
pub struct Bench<'a> {
    pub device: &'a Device,
    pub layout: Layout,
    pub build_time: Duration,
    // Fields drop in order: the kernels before their context.
    pub kernels: Kernels,
    #[deref]
    session: Session<'a>,
    pub attempts: Attempts<'a>,
    largest_group: [Option<u64>; 2],
}

impl<'a> Bench<'a> {
    pub fn open(
        device: &'a Device,
        attempts: Attempts<'a>,
        checkpoint: Checkpoint<'a>,
    ) -> Step<Self> {
        let session = Session::open(device, checkpoint)?;
        let building = Instant::now();
        let kernels = Kernels::build(&session, device, attempts)?;
        let build_time = building.elapsed();
        let item_sizes = query::ask(device.id, [&properties::MAX_WORK_ITEM_SIZES]);
        let largest_group = [
            device.size(properties::MAX_WORK_GROUP_SIZE),
            properties::MAX_WORK_ITEM_SIZES.number(&item_sizes),
        ];
        let (write, copy, verify) = (&kernels.write, &kernels.copy, &kernels.verify);
        let of_memory = [write, copy, verify, &kernels.memory_tally];
        let of_kernels = of_memory.map(|kernel| session.largest_group(kernel));
        Ok(Self {
            device,
            layout: device.layout().within(largest_group).within(of_kernels),
            build_time,
            kernels,
            session,
            attempts,
            largest_group,
        })
    }

    pub fn group_for(&self, kernel: &Kernel, wanted: usize) -> usize {
        let limits = self.largest_group.into_iter();
        group_within(wanted, limits.chain([self.session.largest_group(kernel)]))
    }

    pub fn zeros(&self, words: usize) -> Step<Buffer> {
        let buffer = self.buffer(words)?;
        self.upload(&buffer, 0, &vec![0; words])?;
        Ok(buffer)
    }

    pub fn fetch(&self, from: &Buffer, words: Range<usize>) -> Step<Vec<u32>> {
        let mut fetched = vec![0; words.len()];
        self.download(from, words.start, &mut fetched)?;
        Ok(fetched)
    }
}

impl Device {
    /// The list may have changed since it was enumerated, so no index into it is trusted.
    pub fn find(task: &ProbeTask, library: Option<&OsStr>) -> Step<Self> {
        let mut alike = query::devices(library, task.sysfs.as_ref())
            .map_err(|error| ProbeOutcome::Discarded(error.detail))?;
        alike.retain(|device| device.report.description.likeness() == task.device.likeness());
        let descriptions: Vec<_> = alike.iter().map(|it| &it.report.description).collect();
        let uuids = descriptions.iter().map(|it| it.uuid);
        let with_its_uuid = uuids.positions(|it| it.is_some() && it == task.device.uuid);
        let by_uuid = with_its_uuid.exactly_one().ok();
        let places = Position::of_each(&descriptions);
        let index = by_uuid.or_else(|| places.iter().position(|&it| it == task.position));
        let changed = || ProbeOutcome::Discarded("the driver's list of devices has changed".into());
        let device = alike.swap_remove(index.ok_or_else(changed)?);
        properties::unfit_for_a_probe(&device.report.properties)
            .map_or(Ok(device), |skip| Err(skip.into()))
    }

    pub fn is_cpu(&self) -> bool {
        self.report.description.is_cpu()
    }

    pub fn layout(&self) -> Layout {
        if self.is_cpu() {
            Layout::CPU
        } else {
            Layout::GPU
        }
    }

    /// None where the driver gives none, or zero.
    pub fn size(&self, row: Property) -> Option<u64> {
        row.number(&self.report.properties).filter(|&size| size > 0)
    }

    pub fn shares_host_memory(&self) -> bool {
        properties::shares_host_memory(&self.report.description, &self.report.properties)
    }

    /// What the host can spare, for a device that shares its memory.
    pub fn host_headroom(&self, sysfs: &Path) -> Option<u64> {
        (self.shares_host_memory()).then(|| os::memory_headroom(sysfs))?
    }

    /// Only AMD's drivers tell it. Their CPU runtime answers 0.
    pub fn free_bytes(&self) -> Option<u64> {
        let kibibytes = properties::FREE_MEMORY_AMD.number(&self.report.properties)?;
        (!self.is_cpu()).then_some(kibibytes.saturating_mul(1024))
    }
}
