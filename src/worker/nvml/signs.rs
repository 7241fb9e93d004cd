//! What NVML says of a card's health. None of these queries makes a context.

use nvml_wrapper::Device;
use nvml_wrapper::bitmasks::device::ThrottleReasons;
use nvml_wrapper::enum_wrappers::device::Clock;
use nvml_wrapper::enums::device::SampleValue;
use nvml_wrapper::error::{Bits, NvmlError};
use nvml_wrapper::structs::device::FieldId;
use nvml_wrapper::sys_exports::field_id::*;

use super::{Usage, note, raw};
use crate::model::{Clocks, ErrorCount, Errors, Flag, Identity, Partitioning, Restraint, Signs};

enum Meaning {
    /// Raised by any value but 0.
    Flag(fn(u64) -> Flag),
    Count(&'static str),
}

const FIELDS: [(u32, Meaning); 6] = [
    (
        NVML_FI_DEV_REMAPPED_FAILURE,
        Meaning::Flag(|_| Flag::RemappingFailed),
    ),
    (
        NVML_FI_DEV_GET_GPU_RECOVERY_ACTION,
        Meaning::Flag(Flag::RecoveryAction),
    ),
    (
        NVML_FI_DEV_REMAPPED_PENDING,
        Meaning::Flag(|_| Flag::RemappingPending),
    ),
    (
        NVML_FI_DEV_RETIRED_PENDING,
        Meaning::Flag(|_| Flag::RetirementPending),
    ),
    (
        NVML_FI_DEV_ECC_DBE_VOL_TOTAL,
        Meaning::Count("NVML's volatile ECC count"),
    ),
    (
        NVML_FI_DEV_ECC_DBE_AGG_TOTAL,
        Meaning::Count("NVML's aggregate ECC count"),
    ),
];

pub(super) fn signs(card: Result<Device, Flag>) -> Signs {
    let card = match card {
        Ok(card) => card,
        Err(fault) => {
            return Signs {
                is_found: true,
                flags: vec![(fault, true)],
                ..Signs::default()
            };
        }
    };
    let usage = Usage::of(&card);
    let (mut fault, mut flags, mut counts) = (usage.fault, Vec::new(), Vec::new());
    let samples = card.field_values_for(&FIELDS.map(|(id, _)| FieldId(id)));
    for ((_, meaning), sample) in FIELDS
        .iter()
        .zip(note(samples, &mut fault).unwrap_or_default())
    {
        let value = note(sample.and_then(|sample| sample.value), &mut fault);
        match (meaning, value.and_then(whole_number)) {
            (Meaning::Flag(flag), Some(value)) => flags.push((flag(value), value > 0)),
            (Meaning::Count(source), Some(count)) => counts.push(ErrorCount {
                of: Errors::Uncorrectable,
                source: (*source).into(),
                count,
            }),
            (_, None) => {}
        }
    }
    // Only a card that answers shows that it is neither.
    if fault.is_some() || usage.mode.is_some() || usage.memory.is_some() || !flags.is_empty() {
        flags.extend([Flag::Lost, Flag::NeedsReset].map(|flag| (flag, fault == Some(flag))));
    }
    Signs {
        is_found: true,
        serial: card
            .serial()
            .ok()
            .and_then(|it| Identity::number(it.into())),
        flags,
        counts,
        clocks: clocks(&card, &usage),
        minor: raw::minor(&card).ok(),
        partitioning: card.mig_mode().ok().map(|mode| match mode.current {
            0 => Partitioning::MigOff,
            _ => Partitioning::MigOn,
        }),
        is_in_guest: raw::is_in_guest(&card).ok(),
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
    let restraints = [
        (
            ThrottleReasons::HW_POWER_BRAKE_SLOWDOWN,
            Restraint::PowerBrake,
        ),
        (ThrottleReasons::HW_THERMAL_SLOWDOWN, Restraint::Heat),
        (ThrottleReasons::HW_SLOWDOWN, Restraint::HardwareSlowdown),
    ];
    let known = |megahertz: Result<u32, _>| megahertz.ok().filter(|&it| it > 0);
    Some(Clocks {
        load_percent: usage.load_percent?,
        megahertz: known(card.clock_info(Clock::SM)),
        max_megahertz: known(card.max_clock_info(Clock::SM)),
        restraint: match restraints
            .into_iter()
            .find(|(bit, _)| reasons.contains(*bit))
        {
            Some((_, restraint)) => restraint,
            None if reasons.is_empty() => Restraint::NoneGiven,
            None => Restraint::Ordinary,
        },
    })
}
