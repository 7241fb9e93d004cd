//! The problems that rest on the word of a card's driver or of the kernel.

use itertools::Itertools;

use super::{of_card, unless_meant};
use crate::health::abilities::Difference;
use crate::health::counts::CORRECTED_IN_AN_HOUR;
use crate::health::hardware::HardwareRecord;
use crate::health::{Kind, Problem};
use crate::model::{Clocks, Errors, Flag, Labels, Restraint};

/// The exporter's workers would keep a reset from going through.
const DRAIN: &str = "Drain the host, and run `opencl-exporter pause --all`.";
const RESUME: &str = "Then run `opencl-exporter resume`.";

pub fn condemned(card: &Labels, fault: Flag) -> Problem {
    let remedy = match fault {
        Flag::RemappingFailed => "Drain the host, replace the card, and return it to its vendor: no reset mends this.".into(),
        Flag::Lost | Flag::RecoveryAction(2) => "Drain the host and reboot it, since a reset of the card is not enough. If it happens again, check the card's power and reseat it, or else return it.".into(),
        _ => format!("{DRAIN} Next, reset the card with `nvidia-smi --gpu-reset -i {}`, or reboot. {RESUME} If it happens again, reseat the card, or else return it.", card.id),
    };
    let what = format!("is unavailable: NVML says that {fault}");
    of_card(Kind::DeviceUnavailable, card, what, remedy)
}

pub fn hardware_errors(card: &Labels, record: &HardwareRecord) -> Option<Problem> {
    let pending = record.flags.iter().filter(|flag| !flag.is_fault());
    let mut causes: Vec<_> = pending
        .map(|flag| format!("NVML says that {flag}"))
        .collect();
    let mut is_of_memory = !causes.is_empty();
    for (errors, source) in record.counts.rises() {
        is_of_memory |= errors == Errors::Uncorrectable;
        causes.push(match errors {
            Errors::Uncorrectable => format!("a new uncorrectable memory error ({source})"),
            Errors::FatalLink => format!("a new fatal PCIe error ({source})"),
            Errors::CorrectedLink => format!(
                "{CORRECTED_IN_AN_HOUR} or more corrected PCIe errors within an hour ({source})"
            ),
        });
    }
    let mut remedy = match is_of_memory {
        true => format!("{DRAIN} Next, reset the card, or reboot. {RESUME} If new errors come, return the card."),
        false => "Drain the host and shut it down, then reseat the card and its riser. If new errors come, try another slot, or else return the card.".into(),
    };
    if record.flags.is_empty() {
        let id = &card.id;
        remedy += &format!(" `opencl-exporter clear {id}` puts the errors so far in the past.");
    }
    let what = format!("has hardware errors: {}", causes.join("; "));
    (!causes.is_empty()).then(|| of_card(Kind::HardwareErrors, card, what, remedy))
}

pub fn held_back(card: &Labels, clocks: Clocks) -> Problem {
    let (reason, remedy) = match clocks.restraint {
        Restraint::PowerBrake => (
            "the power brake holds it back",
            "Check the host's power supplies and the card's power cables.".into(),
        ),
        Restraint::Heat => (
            "a hardware slowdown for heat holds it back",
            "Check its fans and the flow of air.".into(),
        ),
        Restraint::HardwareSlowdown => (
            "a hardware slowdown holds it back",
            "Check its cooling and its power supply.".into(),
        ),
        Restraint::Ordinary | Restraint::NoneGiven => (
            "NVML gives no reason",
            format!(
                "{DRAIN} Next, reset the card. {RESUME} If it stays slow, take the host off the power for a minute."
            ),
        ),
    };
    let figures = match clocks.megahertz.zip(clocks.max_megahertz) {
        Some((now, max)) => format!("at {now} of {max} MHz"),
        None => "below its full clock".into(),
    };
    let what = format!("is slow: under a job it runs {figures}, and {reason}");
    of_card(Kind::Slow, card, what, remedy)
}

pub fn capability_lost(card: &Labels, losses: &[Difference]) -> Option<Problem> {
    let advice = format!(
        "`opencl-exporter events {}` shows whether its driver has changed. Go back to the earlier one, or keep the jobs that need this away.",
        card.id
    );
    let what = format!("can do less than it once could{}", differences(losses));
    (!losses.is_empty()).then(|| unless_meant(Kind::CapabilityLost, card, what, &advice))
}

/// Ends a sentence. Empty where there is none.
pub fn differences(all: &[Difference]) -> String {
    match all {
        [] => String::new(),
        _ => format!(": {}", all.iter().format("; ")),
    }
}
