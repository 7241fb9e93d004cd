//! What NVML says of a card's health. None of these queries makes a context.

use nvml_wrapper::bitmasks::device::ThrottleReasons;
use nvml_wrapper::enum_wrappers::device::Clock;
use nvml_wrapper::enums::device::SampleValue;
use nvml_wrapper::error::{Bits, NvmlError};
use nvml_wrapper::structs::device::FieldId;
use nvml_wrapper::sys_exports::field_id::*;
use nvml_wrapper::{Device, Nvml};

use super::{Usage, find, note, open, raw};
use crate::model::{
    Clocks, Description, ErrorCount, Errors, Flag, Identity, NvmlStatus, Restraint, Signs,
};
use crate::worker::protocol::NvmlReply;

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

/// With no device to ask about, it looks for the reason why there is none.
pub fn report(devices: &[Description]) -> NvmlReply {
    let for_each = |signs, status| NvmlReply {
        cards: vec![signs; devices.len()],
        status,
    };
    // It is never shut down, where it could still hang. The process ends soon.
    match open().map(std::mem::ManuallyDrop::new) {
        Ok(nvml) if devices.is_empty() => for_each(None, fabric(&nvml)),
        Ok(nvml) => NvmlReply {
            cards: devices
                .iter()
                .map(|device| Some(signs(find(&nvml, device)?)))
                .collect(),
            status: NvmlStatus::Unremarkable,
        },
        // Nothing could ever take back what an uninstalled library has said.
        Err(NvmlError::LibloadingError(_)) => {
            let nothing = Signs {
                flags: Some(Vec::new()),
                ..Signs::default()
            };
            for_each(Some(nothing), NvmlStatus::Unremarkable)
        }
        Err(NvmlError::LibRmVersionMismatch) => for_each(None, NvmlStatus::VersionMismatch),
        Err(_) => for_each(None, NvmlStatus::Unremarkable),
    }
}

fn signs(card: Result<Device, Flag>) -> Signs {
    let card = match card {
        Ok(card) => card,
        Err(fault) => {
            return Signs {
                flags: Some(vec![fault]),
                ..Signs::default()
            };
        }
    };
    let usage = Usage::of(&card);
    let (mut fault, mut is_refused) = (usage.fault, false);
    let mut noted = |error: NvmlError| {
        is_refused |= !is_unsupported(&error);
        note::<()>(Err(error), &mut fault);
    };
    let (mut flags, mut counts) = (Vec::new(), Vec::new());
    let samples = card.field_values_for(&FIELDS.map(|(id, _)| FieldId(id)));
    for ((_, meaning), sample) in FIELDS
        .iter()
        .zip(samples.map_err(&mut noted).unwrap_or_default())
    {
        let value = sample.and_then(|sample| sample.value).map_err(&mut noted);
        match (meaning, value.ok().and_then(whole_number)) {
            (Meaning::Flag(flag), Some(value @ 1..)) => flags.push(flag(value)),
            (Meaning::Count(source), Some(count)) => counts.push(ErrorCount {
                of: Errors::Uncorrectable,
                source: (*source).into(),
                count,
            }),
            _ => {}
        }
    }
    flags.extend(fault);
    flags.sort();
    Signs {
        serial: card
            .serial()
            .ok()
            .and_then(|it| Identity::number(it.into())),
        flags: (!is_refused || !flags.is_empty()).then_some(flags),
        counts,
        clocks: clocks(&card, &usage),
    }
}

/// An old driver calls a field that it does not know an invalid argument.
fn is_unsupported(error: &NvmlError) -> bool {
    use NvmlError::*;
    matches!(
        error,
        NotSupported | InvalidArg | FunctionNotFound | FailedToLoadSymbol(_)
    )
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
        // NVML counts its own waking of an empty card as load.
        load_percent: if usage.is_empty {
            0
        } else {
            usage.load_percent?
        },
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

fn fabric(nvml: &Nvml) -> NvmlStatus {
    let state = |index| raw::fabric_state(&nvml.device_by_index(index).ok()?).ok();
    let states = (0..nvml.device_count().unwrap_or(0)).filter_map(state);
    // 0 is a card without a fabric, 1 not started, 2 in progress, and 3 completed.
    match states.filter(|&state| state > 0).min() {
        Some(1 | 2) => NvmlStatus::FabricPending,
        Some(_) => NvmlStatus::FabricReady,
        None => NvmlStatus::Unremarkable,
    }
}
