//! What NVML says of a card's health. None of these queries makes a context.

use std::iter::zip;

use itertools::chain;
use nvml_wrapper::Device;
use nvml_wrapper::bitmasks::device::ThrottleReasons;
use nvml_wrapper::enum_wrappers::device::Clock;
use nvml_wrapper::enums::device::SampleValue;
use nvml_wrapper::error::{Bits, NvmlError};
use nvml_wrapper::structs::device::FieldId;
use nvml_wrapper::sys_exports::field_id::*;

use super::{Usage, note, raw};
use crate::model::{Clocks, ErrorCount, Errors, Flag, Identity, Partitioning, Restraint, Signs};

/// A field, and the flag that any value but 0 raises.
type FlagField = (u32, fn(u64) -> Flag);

const FLAGS: [FlagField; 4] = [
    (NVML_FI_DEV_REMAPPED_FAILURE, |_| Flag::RemappingFailed),
    (NVML_FI_DEV_GET_GPU_RECOVERY_ACTION, Flag::RecoveryAction),
    (NVML_FI_DEV_REMAPPED_PENDING, |_| Flag::RemappingPending),
    (NVML_FI_DEV_RETIRED_PENDING, |_| Flag::RetirementPending),
];
const COUNTS: [(u32, &str); 2] = [
    (NVML_FI_DEV_ECC_DBE_VOL_TOTAL, "NVML's volatile ECC count"),
    (NVML_FI_DEV_ECC_DBE_AGG_TOTAL, "NVML's aggregate ECC count"),
];

pub(super) fn signs(card: &Device) -> Signs {
    let usage = Usage::of(card);
    let (mut fault, mut flags, mut counts) = (usage.fault, Vec::new(), Vec::new());
    let fields = chain!(FLAGS.map(|(id, _)| id), COUNTS.map(|(id, _)| id));
    let samples = card.field_values_for(&Vec::from_iter(fields.map(FieldId)));
    let mut values = (note(samples, &mut fault).into_iter().flatten())
        .map(|sample| whole_number(note(sample.and_then(|it| it.value), &mut fault)?));
    for ((_, flag), value) in zip(FLAGS, &mut values) {
        flags.extend(value.map(|value| (flag(value), value > 0)));
    }
    for ((_, source), value) in zip(COUNTS, values) {
        counts.extend(value.map(|count| ErrorCount {
            of: Errors::Uncorrectable,
            source: source.into(),
            count,
        }));
    }
    // Only a card that answers shows that it is neither.
    if fault.is_some() || usage.mode.is_some() || usage.memory.is_some() || !flags.is_empty() {
        flags.extend([Flag::Lost, Flag::NeedsReset].map(|flag| (flag, fault == Some(flag))));
    }
    let serial = card.serial().ok();
    Signs {
        is_found: true,
        serial: serial.and_then(|it| Identity::number(it.into())),
        flags,
        counts,
        clocks: clocks(card, &usage),
        minor: raw::minor(card).ok(),
        partitioning: card.mig_mode().ok().map(|mode| match mode.current {
            0 => Partitioning::MigOff,
            _ => Partitioning::MigOn,
        }),
        is_in_guest: raw::is_in_guest(card).ok(),
    }
}

fn whole_number(value: SampleValue) -> Option<u64> {
    match value {
        SampleValue::U32(number) => Some(number.into()),
        SampleValue::U64(number) => Some(number),
        SampleValue::I64(number) => number.try_into().ok(),
        SampleValue::F64(_) => None,
    }
}

fn clocks(card: &Device, usage: &Usage) -> Option<Clocks> {
    let reasons = match card.current_throttle_reasons_strict() {
        Err(NvmlError::IncorrectBits(Bits::U64(bits))) => ThrottleReasons::from_bits_retain(bits),
        reasons => reasons.ok()?,
    };
    let restraint = if reasons.contains(ThrottleReasons::HW_POWER_BRAKE_SLOWDOWN) {
        Restraint::PowerBrake
    } else if reasons.contains(ThrottleReasons::HW_THERMAL_SLOWDOWN) {
        Restraint::Heat
    } else if reasons.contains(ThrottleReasons::HW_SLOWDOWN) {
        Restraint::HardwareSlowdown
    } else if reasons.is_empty() {
        Restraint::NoneGiven
    } else {
        Restraint::Ordinary
    };
    let known = |megahertz: Result<u32, _>| megahertz.ok().filter(|&it| it > 0);
    Some(Clocks {
        load_percent: usage.load_percent?,
        megahertz: known(card.clock_info(Clock::SM)),
        max_megahertz: known(card.max_clock_info(Clock::SM)),
        restraint,
    })
}
