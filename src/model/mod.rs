//! Plain data that the other parts exchange. Nothing here does I/O.

mod burn_in;
mod bus;
mod change;
mod description;
mod device;
mod driver;
pub mod facts;
mod figure;
mod hold;
mod identity;
mod labels;
mod listen_address;
mod naming;
mod probe;
mod selector;
mod signs;
mod snapshot;
mod task;
mod text;
pub mod units;
mod update;

pub use burn_in::{BurnIn, Damage, Findings, MemoryShare, SeenBy};
pub use bus::{Bus, BusReading, Link, PciIds, Slot, UnlistedGpu, is_pass_through};
pub use change::{Change, Reported, Request};
pub use description::{Description, DeviceType, GpuVendor, Partitioning, PciAddress, Position};
pub use device::{Device, Live, Loan, Presence, Reading};
pub use driver::{
    Attempt, DeviceReport, Driver, DriverFailure, DriverFailureReason, DriverStatus, Enumeration,
    PlatformReport, PlatformStatus, Properties, Source, Value,
};
pub use figure::{Figure, NumberType, Operation};
pub use hold::{Hold, PauseScope};
pub use identity::{Handle, Identity};
pub use labels::{Labels, by_card};
pub use listen_address::ListenAddress;
pub use naming::model_name;
pub use probe::{
    FailureReason, LastProbe, Measurement, ProbeFailure, ProbeHistory, ProbeOutcome, Prober,
    SkipReason, Tally,
};
pub use selector::{Expectation, Selector};
pub use signs::{
    Clocks, ErrorCount, Errors, Flag, KernelCounts, NvmlAnswer, NvmlStatus, Restraint, Signs,
};
pub use snapshot::{Count, Settings, Snapshot};
pub use task::{BusyCard, CompilerCrash, Detail, HostLoad, NvmlUse, ProbeTask, WhenInUse};
pub use text::Text;
pub use units::Timestamp;
pub use update::{Job, Update};

/// An enum whose variants are spelt alike in labels, in JSON and in the stored files.
macro_rules! label_values {
    ($definition:item) => {
        #[derive(
            Clone,
            Copy,
            Debug,
            PartialEq,
            Eq,
            PartialOrd,
            Ord,
            Hash,
            serde::Serialize,
            serde::Deserialize,
            strum::Display,
            strum::EnumString,
            strum::VariantArray,
        )]
        #[strum(serialize_all = "snake_case")]
        #[serde(rename_all = "snake_case")]
        $definition
    };
}
pub(crate) use label_values;
