//! The words that a story is told in.

use crate::model::{Errors, FailureReason, Flag, Restraint};

pub type Words = &'static str;

#[derive(Clone, Copy, Debug)]
pub enum Step {
    /// `nv` answers with these cards.
    Lists(Words),
    MesaLists(Words),
    Crashes(Words),
    TimesOut(Words),
    Uninstalled(Words),
    /// `nv` answers with no platform at all.
    NoPlatform,
    /// `nv` fails a listing, and answers the second try.
    Blips,
    /// From the next answer on, these cards are unavailable, or held by vfio.
    Unavailable(Words),
    Vfio(Words),
    /// From the next answer on, these cards have four lanes, or PCIe 1, or a job works them.
    Narrow(Words),
    SlowLink(Words),
    AtWork(Words),
    /// From the next answer on, these cards are on the bus whether or not a driver lists them.
    Plugged(Words),
    /// From the next answer on, every card offers this many GiB.
    Offers(u64),
    /// From the next answer on, this card has a new UUID, or is at this card's address.
    NewUuid(char),
    Moves(char, char),
    /// A probe sees another UUID than the listing did.
    MakesUpUuids,
    /// From the next answer on, the cards are CPUs, or this one has fewer compute units.
    AreCpus,
    AreSoftware,
    FewerUnits(char),
    NewDriverVersion,
    /// From the next answer on, every card answers this property with this text.
    Answers(Words, Words),
    /// From the next answer on, NVML has these flags for this card, or this load and clock.
    Flags(char, &'static [Flag]),
    Runs(char, u32, u32, Restraint),
    NvmlIsSilent(bool),
    /// From the next answer on, this card's count is this, in NVML or in sysfs.
    Counts(char, Errors, u64),
    /// From the next answer on, the cards are AMD's, with these `unique_id`s in their order.
    UniqueIds(&'static [Words]),
    /// The drivers that have a stuck worker.
    Stuck(&'static [Words]),
    /// The daemon probes these cards under `nv`.
    Pass(Words),
    Fail(Words, FailureReason),
    MesaFail(Words),
    MesaWrong(Words),
    Busy(Words),
    Exclusive(Words),
    /// A pass at this share of the normal speed.
    Speed(Words, f64),
    /// Of a built-in GPU, while the host is loaded.
    SpeedUnderLoad(Words, f64),
    TransferSpeed(Words, f64),
    Fp32Speed(Words, f64),
    CommandSpeed(Words, f64),
    Times(usize, &'static [Step]),
    Minutes(u64),
    /// A kill and a new start, after so many minutes. No driver has answered yet.
    Restart(u64),
    /// The host is off for a day.
    Reboot,
    /// A restart with these settings: `--devices.expect`, `--devices.exclude`, `--probe.exclude`.
    Expect(Words),
    Exclude(char),
    ProbeExclude(char),
    /// A restart on the state of release 0.1.0.
    OnlyTheInventory,
    ClockSteps(i64),
    PauseAll,
    Resume,
    DiskFull(bool),
    Forgotten(char),
    Clear(Words),
    /// Asserts the open problems, worst first, as in `driver_down nv, device_missing a`.
    Open(Words),
    /// Asserts those that have stood for their alert's delay.
    Alerting(Words),
    /// Asserts those whose series reads 0.
    Ended(Words),
    AgeInMinutes(u64),
    /// Asserts the cards that are not healthy, once for each platform.
    Unhealthy(Words),
    Losses(char, u64),
    /// Asserts the events since the last such step.
    Events(Words),
    /// Asserts that an open problem, or one of those events, has these words.
    Says(Words),
    SkipEvents,
}
