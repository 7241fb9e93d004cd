//! A week of sound cards raises nothing.

use super::host::Host;
use super::step::Step::*;
use crate::model::Errors::*;
use crate::model::Restraint::*;

#[test]
fn a_week_of_idle_busy_capped_reloaded_and_rebooted_cards_with_old_errors_has_no_problem() {
    let (mut host, mut random) = (Host::default(), fastrand::Rng::with_seed(7));
    let (mut corrected, mut was_changing_clock) = ([16_623; 4], [false; 4]);
    host.tell(&[Counts('a', Uncorrectable, 2), Counts('b', FatalLink, 1)]);
    for minute in 0..7 * 24 * 60 {
        match random.u32(..1500) {
            0 => {
                // Links have errors while they come up.
                corrected = corrected.map(|_| random.u64(..20_000));
                host.tell(&[Counts('b', FatalLink, random.u64(..3)), Reboot]);
            }
            1 => host.tell(&[
                PauseAll,
                Minutes(10),
                NewDriverVersion,
                Counts('a', Uncorrectable, 0),
                Resume,
            ]),
            2 | 3 => host.tell(&[Restart(random.u64(..5))]),
            4..10 => host.tell(&[NvmlIsSilent(random.bool())]),
            _ => {}
        }
        for (at, card) in "abcd".chars().enumerate() {
            corrected[at] += random.u64(..8);
            let changes_clock = !was_changing_clock[at] && random.u32(..20) == 0;
            let runs = match random.u32(..3) {
                _ if changes_clock => Runs(card, 100, 1000, HardwareSlowdown),
                0 => Runs(card, 0, 210, Ordinary),
                1 => Runs(card, 100, 600, Ordinary),
                _ => Runs(card, 100, 1900, NoneGiven),
            };
            was_changing_clock[at] = changes_clock;
            host.change(runs);
            host.change(Counts(card, CorrectedLink, corrected[at]));
        }
        host.tell(&[Lists("abcd"), Minutes(1)]);
        if minute % 60 == 0 {
            host.tell(&[Pass("abcd")]);
        }
        assert!(
            host.verdict.problems.is_empty(),
            "in minute {minute}: {:?}",
            host.verdict.problems
        );
    }
    assert!(host.events.len() > 20, "too little has happened");
}
