//! Numbered cards in three slots, under one or two platforms.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use tempfile::TempDir;
use uuid::Uuid;

use crate::fixtures::{machine, measured, probed_now};
use crate::health::{Kind, Verdict};
use crate::model::*;
use crate::monitor::{DaemonMonitor, Monitor, Purpose};
use crate::round::RoundSettings;
use crate::store::{Access, StateDirectory};

pub const SAVED_FILES: [&str; 6] = [
    "inventory.json",
    "events-copy.jsonl",
    "events.jsonl",
    "hardware.json",
    "health.json",
    "wrong-results.json",
];
static TEMPLATE: LazyLock<Vec<PlatformReport>> = LazyLock::new(|| {
    let mut platforms = machine("gtx690");
    // Of no maker, so that no worker is started for NVML.
    platforms[0].devices[0].description.vendor = None;
    platforms
});

pub struct Host {
    pub slots: [Option<u8>; 3],
    /// In the order in which they answer. Each has a platform of its own name.
    pub drivers: Vec<&'static str>,
    pub gives_uuids: bool,
    pub daemon: Option<DaemonMonitor>,
    clock: Timestamp,
    folder: TempDir,
}

pub fn uuid(card: u8) -> Uuid {
    Uuid::from_bytes([card + 1; 16])
}

fn address(slot: usize) -> Option<PciAddress> {
    PciAddress::new(0, slot as u64 + 1, 0, 0)
}

pub fn wrong() -> ProbeOutcome {
    ProbeOutcome::wrong_result("memory", "a bit flipped")
}

pub fn pass() -> ProbeOutcome {
    measured(1e9)
}

/// The slot of each listed device that has a wrong result, once for each platform.
pub fn convicted(verdict: &Verdict) -> Vec<usize> {
    let is_wrong = |device: &&Device| {
        let has_one = verdict
            .concerning(device)
            .any(|it| it.kind == Kind::WrongResult);
        assert!(!(has_one && verdict.is_healthy(device)));
        device.is_present() && has_one
    };
    let slot =
        |device: &Device| (0..3).find(|&slot| address(slot) == device.description.pci_address);
    let mut slots: Vec<_> = verdict
        .snapshot
        .devices
        .iter()
        .filter(is_wrong)
        .filter_map(slot)
        .collect();
    slots.sort_unstable();
    slots
}

pub fn in_slot(devices: &[Device], slot: usize, platform: &str) -> Option<Device> {
    let is_it = |it: &&Device| {
        it.is_present() && it.description.pci_address == address(slot) && &*it.driver == platform
    };
    devices.iter().find(is_it).cloned()
}

impl Host {
    pub fn new() -> Self {
        Self::in_folder(&std::env::temp_dir())
    }

    pub fn in_folder(parent: &Path) -> Self {
        Self {
            slots: [Some(0), Some(1), None],
            drivers: vec!["first"],
            gives_uuids: true,
            daemon: None,
            clock: Timestamp(0),
            folder: tempfile::tempdir_in(parent).unwrap(),
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn requests(&self) -> Vec<PathBuf> {
        let files = fs::read_dir(self.folder.path())
            .unwrap()
            .map(|file| file.unwrap());
        let requests =
            files.filter(|file| file.file_name().to_string_lossy().starts_with("request-"));
        requests.map(|file| file.path()).collect()
    }

    pub fn rounds(&self) -> RoundSettings {
        RoundSettings {
            enumerate_interval: Duration::ZERO,
            enumerate_timeout: Duration::ZERO,
            probe_timeout: Duration::ZERO,
            max_memory_bytes: None,
            when_in_use: WhenInUse::Force,
            busy_card: Default::default(),
            prober: Prober::Command,
            detail: Detail::Basic,
            sysfs: self.path("no-sysfs"),
            directory: StateDirectory::choose(Some(self.folder.path()), Access::Write),
        }
    }

    /// Later at each call, however fast they come.
    fn tick(&mut self) -> Timestamp {
        self.clock = Timestamp::now().max(self.clock.plus(Duration::from_millis(1)));
        self.clock
    }

    fn listing(&mut self, hidden: Option<usize>) -> Vec<Update> {
        let driver = |&name: &&str| Driver {
            name: name.into(),
            source: Source::Loader,
        };
        let mut updates = vec![Update::Discovered(
            self.drivers.iter().map(driver).collect(),
        )];
        let attempt = Attempt {
            ended: self.tick(),
            duration: Duration::ZERO,
        };
        for &name in &self.drivers {
            let mut platforms = TEMPLATE.clone();
            let report = |(slot, card): (usize, Option<u8>)| {
                let mut report = TEMPLATE[0].devices[0].clone();
                report.description.platform = name.into();
                report.description.pci_address = address(slot);
                report.description.uuid = Some(uuid(card?)).filter(|_| self.gives_uuids);
                (hidden != Some(slot)).then_some(report)
            };
            platforms[0].devices = self
                .slots
                .into_iter()
                .enumerate()
                .filter_map(report)
                .collect();
            updates.push(Update::Enumerated {
                driver: name.into(),
                attempt,
                result: Ok(platforms),
            });
        }
        updates
    }

    pub async fn start(&mut self) {
        self.daemon = None;
        let mut daemon = DaemonMonitor::open(Settings::default(), &self.rounds())
            .await
            .unwrap();
        daemon.read_requests();
        daemon.commit();
        self.daemon = Some(daemon);
        self.watch();
    }

    pub fn stop(&mut self) {
        self.daemon
            .take()
            .iter_mut()
            .for_each(DaemonMonitor::save_all);
    }

    /// One round of the daemon, if it runs.
    pub fn watch(&mut self) -> Option<Verdict> {
        let updates = self.listing(None);
        let daemon = self.daemon.as_mut()?;
        let commit = |update| {
            daemon.restore();
            daemon.read_requests();
            daemon.apply(update);
            daemon.commit()
        };
        Vec::from_iter(updates.into_iter().map(commit)).pop()
    }

    /// False where there is no daemon, or no card.
    pub fn daemon_finds(&mut self, slot: usize, outcome: ProbeOutcome) -> bool {
        let (at, platform) = (self.tick(), self.drivers[0]);
        let mut find = |daemon: &mut DaemonMonitor| {
            let device = in_slot(daemon.knowledge.state.devices(), slot, platform)?;
            daemon.apply(probed_now(&device, at, Prober::Periodic, outcome.clone()));
            Some(daemon.commit())
        };
        self.daemon.as_mut().and_then(&mut find).is_some()
    }

    /// Runs a command that lists the drivers, while the daemon answers it.
    pub async fn command<T>(
        &mut self,
        purpose: Purpose,
        hidden: Option<usize>,
        work: impl AsyncFnOnce(&mut Monitor) -> T,
    ) -> T {
        let (rounds, listing) = (self.rounds(), self.listing(hidden));
        let command = async {
            let mut monitor = Monitor::open(Settings::default(), rounds, purpose, |_| {})
                .await
                .unwrap();
            for update in listing {
                monitor.take(update).await;
            }
            monitor.catch_up().unwrap();
            work(&mut monitor).await
        };
        let serve = async {
            while let Some(daemon) = &mut self.daemon {
                let mut client = daemon.next_client().await;
                daemon.hear(&mut client).await;
                daemon.read_requests();
                let verdict = daemon.commit();
                daemon.answer(client, &verdict, Vec::new());
            }
            std::future::pending().await
        };
        tokio::select! {
            done = command => done,
            never = serve => never,
        }
    }

    pub async fn check(&mut self) -> Verdict {
        self.command(Purpose::Look, None, async |monitor| monitor.verdict().await)
            .await
    }

    /// False for an empty slot. An interrupted command ends right after its probe.
    pub async fn probe(
        &mut self,
        purpose: Purpose,
        slot: usize,
        outcome: ProbeOutcome,
        is_interrupted: bool,
    ) -> bool {
        let (at, platform) = (self.tick(), self.drivers[0]);
        let work = async |monitor: &mut Monitor| {
            let device = in_slot(monitor.state().devices(), slot, platform)?;
            monitor
                .take(probed_now(&device, at, Prober::Command, outcome))
                .await;
            if !is_interrupted {
                monitor.verdict().await;
            }
            Some(())
        };
        self.command(purpose, None, work).await.is_some()
    }

    /// Makes the changes that `choose` gives.
    pub async fn change(
        &mut self,
        hidden: Option<usize>,
        choose: impl FnOnce(&Monitor) -> Vec<Change>,
    ) {
        let work = async |monitor: &mut Monitor| {
            monitor.verdict().await;
            for change in choose(monitor) {
                monitor.submit(change).await.unwrap();
            }
            monitor.settle().await.unwrap();
        };
        self.command(Purpose::Look, hidden, work).await;
    }

    pub async fn clear(&mut self, slot: usize) {
        let platform = self.drivers[0];
        self.change(None, |monitor| {
            let device = in_slot(monitor.state().devices(), slot, platform);
            device
                .iter()
                .map(|it| monitor.clearing(it.into()))
                .collect()
        })
        .await;
    }

    /// At most `count` of the devices that are missing, in a shell that may hide a slot.
    pub async fn forget(&mut self, hidden: Option<usize>, count: usize) {
        self.change(hidden, |monitor| {
            let missing = monitor
                .state()
                .devices()
                .iter()
                .filter(|it| !it.is_present());
            missing
                .take(count)
                .map(|it| Change::Forget {
                    card: Box::new(it.into()),
                })
                .collect()
        })
        .await;
    }
}
