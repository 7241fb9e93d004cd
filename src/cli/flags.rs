//! The flags that the daemon and every command take, so that one set of variables suits them all.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::builder::BoolishValueParser;
use clap::{Args, ValueHint};

use super::logging::{LogFormat, LogLevel};
use super::terminal;
use super::values::{Several, duration, memory_size};
use crate::model::{BusyCard, Detail, Expectation, Prober, Selector, Settings, WhenInUse};
use crate::monitor::{Monitor, Purpose};
use crate::os;
use crate::round::RoundSettings;
use crate::store::{Access, StateDirectory};

pub const EPILOGUE: &str = "\
A DURATION reads 300ms, 1h30m or 14d, in any letter case. A SIZE reads 64MiB or 64M (both binary), or 64MB.

A MATCH, in any letter case, is a device type (gpu, cpu, accelerator, custom), a device_id, a PCI \
address, a UUID, a serial number, or a glob with * and ? on the name of a device, its model, its board or its platform. Repeat a flag, or \
use commas, for several.

Drivers are found where the loader looks: OCL_ICD_VENDORS, OCL_ICD_FILENAMES, OPENCL_VENDOR_PATH \
and /etc/OpenCL/vendors. On Windows they are found in the registry, and in OCL_ICD_FILENAMES unless the process is elevated.";

#[derive(Args)]
#[command(about = None, long_about = None)]
pub struct Flags {
    /// The time from the end of one listing of a driver's devices to the next
    ///
    /// Each listing loads the driver in a new process and creates no context. This is how soon a
    /// lost device shows.
    #[arg(long = "enumerate.interval", value_name = "DURATION", default_value = "15s", value_parser = duration)]
    enumerate_interval: Duration,

    /// The time between two listings while one of the driver's cards is runtime-suspended
    ///
    /// Loading a driver wakes its cards. One that leaves the bus is still missed at once, and a
    /// driver with a critical problem is asked as often as ever. Probes still wake a card.
    #[arg(long = "enumerate.asleep-interval", value_name = "DURATION", default_value = "5m", value_parser = duration)]
    asleep_interval: Duration,

    /// How long a driver may take to list its devices before it counts as down
    ///
    /// Keep it long: NVIDIA's driver takes seconds for each card without persistence mode, and
    /// killing a driver at work can freeze a card.
    #[arg(long = "enumerate.timeout", value_name = "DURATION", default_value = "60s", value_parser = duration)]
    enumerate_timeout: Duration,

    /// How many devices this host should have, as in gpu=8
    ///
    /// This catches a card that was never seen. One that was seen once is reported missing anyway.
    /// One card under two platforms counts once, and a software renderer is no gpu.
    #[arg(long = "devices.expect", value_name = "MATCH=COUNT")]
    expect: Vec<Several<Expectation>>,

    /// Leave devices out altogether: no series, no probe, never missing
    #[arg(long = "devices.exclude", value_name = "MATCH")]
    exclude: Vec<Several<Selector>>,

    /// Also publish extensions, vector widths, image limits and the like
    #[arg(long = "collector.capabilities", value_parser = BoolishValueParser::new())]
    capabilities: bool,

    /// The time between two probes of a device
    ///
    /// The first comes right after the start. Later ones are spread at random, so that a fleet does
    /// not probe in step. A device is probed at once when it returns or has a new driver, and again
    /// within a minute after a first failure or a skip, unless that was for exclusive mode.
    #[arg(long = "probe.interval", value_name = "DURATION", default_value = "10m", value_parser = duration)]
    probe_interval: Duration,

    /// How long one probe may take before it counts as failed
    #[arg(long = "probe.timeout", value_name = "DURATION", default_value = "60s", value_parser = duration)]
    probe_timeout: Duration,

    /// The most memory that a probe's buffers take together
    ///
    /// The default is 512MiB, and 2GiB on a GPU with 32 GiB or more. A probe also stays within an
    /// eighth of the device's memory. With less than about four times
    /// the device's last-level cache, it measures the cache.
    #[arg(long = "probe.max-memory", value_name = "SIZE", value_parser = memory_size)]
    probe_max_memory: Option<u64>,

    /// Also probe NVIDIA cards that are in exclusive mode
    ///
    /// A job that starts on such a card during a probe is refused its context, so set this only
    /// where jobs pause the probes first. The commands `probe` and `check --probe` always probe them.
    #[arg(long = "probe.exclusive-mode", value_parser = BoolishValueParser::new())]
    probe_exclusive_mode: bool,

    /// Give a card that a job is using a small probe, instead of none
    ///
    /// It checks the known answers in 16 MiB and in short launches, and measures nothing. It needs
    /// 1 GiB to be known to be free, and keeps off a card that is held or in exclusive mode.
    #[arg(long = "probe.beside-jobs", value_parser = BoolishValueParser::new())]
    probe_beside_jobs: bool,

    /// Run no periodic probe, so that no context is ever created
    ///
    /// The commands `probe` and `check --probe` still probe.
    #[arg(long = "probe.disable", value_parser = BoolishValueParser::new())]
    probe_disable: bool,

    /// Publish these devices, but never probe them
    #[arg(long = "probe.exclude", value_name = "MATCH")]
    probe_exclude: Vec<Several<Selector>>,

    /// Where the inventory, problems, events, pauses and locks are kept
    ///
    /// The daemon and the commands find each other here. The default is $STATE_DIRECTORY; else
    /// /var/lib/opencl-exporter where this user may write it (or read it, for a command that only
    /// reads); else opencl-exporter in $XDG_STATE_HOME or ~/.local/state. On Windows the last two
    /// are opencl-exporter in %ProgramData% and in %LOCALAPPDATA%.
    #[arg(long = "state.directory", value_name = "DIRECTORY", value_hint = ValueHint::DirPath)]
    state_directory: Option<PathBuf>,

    /// Where sysfs is mounted
    #[arg(long = "path.sysfs", value_name = "DIRECTORY", default_value = os::SYSFS, value_hint = ValueHint::DirPath)]
    sysfs: PathBuf,

    /// The least severe lines to log; `debug` adds one for every probe
    #[arg(
        long = "log.level",
        value_name = "LEVEL",
        default_value = "info",
        ignore_case = true
    )]
    pub log_level: LogLevel,

    /// The form of the log, which goes to standard error
    #[arg(
        long = "log.format",
        value_name = "FORMAT",
        default_value = "logfmt",
        ignore_case = true
    )]
    pub log_format: LogFormat,
}

impl Flags {
    pub fn settings(&self) -> Settings {
        // The last count for a MATCH stands, since its series can stand only once.
        let mut expect: Vec<Expectation> = Vec::new();
        for expectation in Several::join(&self.expect) {
            expect.retain(|earlier| earlier.selector != expectation.selector);
            expect.push(expectation);
        }
        let (mistyped, expect) = expect.into_iter().partition(Expectation::is_mistyped);
        Settings {
            mistyped,
            enumerate_interval: self.enumerate_interval,
            asleep_interval: self.asleep_interval,
            hides_devices: crate::host::hides_devices(),
            probe_interval: self.probe_interval,
            probe_max_memory: self.probe_max_memory,
            probe_disabled: self.probe_disable,
            busy_card: self.busy_card(),
            probe_exclude: Several::join(&self.probe_exclude),
            exclude: Several::join(&self.exclude),
            expect,
            capabilities: self.capabilities,
        }
    }

    pub async fn monitor(&self, rounds: RoundSettings, purpose: Purpose) -> Result<Monitor> {
        Monitor::open(self.settings(), rounds, purpose, terminal::warn).await
    }

    /// Warns a user who has fallen back to a directory of their own that the service does not see it.
    pub fn rounds_to_change(&self) -> RoundSettings {
        let (rounds, service) = (self.rounds(Access::Write), self.directory(Access::Read));
        if *rounds.directory != *service {
            let (own, service) = (rounds.directory.display(), service.display());
            terminal::warn(&format!(
                "using {own}, since this user may not write {service}. {} to reach the service.",
                os::words::BECOME_ADMINISTRATOR
            ));
        }
        rounds
    }

    pub fn rounds(&self, access: Access) -> RoundSettings {
        RoundSettings {
            enumerate_interval: self.enumerate_interval,
            enumerate_timeout: self.enumerate_timeout,
            probe_timeout: self.probe_timeout,
            max_memory_bytes: self.probe_max_memory,
            when_in_use: if self.probe_exclusive_mode {
                WhenInUse::SkipBusy
            } else {
                WhenInUse::SkipBusyAndExclusive
            },
            busy_card: self.busy_card(),
            prober: Prober::Command,
            detail: if self.capabilities {
                Detail::Everything
            } else {
                Detail::Basic
            },
            sysfs: self.sysfs.clone(),
            directory: self.directory(access),
        }
    }

    fn busy_card(&self) -> BusyCard {
        if self.probe_beside_jobs {
            BusyCard::SmallProbe
        } else {
            BusyCard::NoProbe
        }
    }

    pub fn directory(&self, access: Access) -> StateDirectory {
        StateDirectory::choose(self.state_directory.as_deref(), access)
    }
}
