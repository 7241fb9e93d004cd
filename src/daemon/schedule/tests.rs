use super::*;
use crate::fixtures::{self, machine};
use crate::model::{Bus, BusReading, FailureReason, PciAddress, Prober, Slot, Timestamp, Update};

const MINUTE: Duration = Duration::from_secs(60);

fn two_cards(seed: u64) -> (State, Schedule, Instant) {
    let settings = Settings {
        enumerate_interval: MINUTE,
        asleep_interval: 5 * MINUTE,
        probe_interval: 10 * MINUTE,
        ..Settings::default()
    };
    let schedule = Schedule::new(&settings, fastrand::Rng::with_seed(seed));
    let mut state = State::new(settings);
    fixtures::round(&mut state, &[("nvidia", &machine("gtx690"))]);
    (state, schedule, Instant::now())
}

fn probe(
    schedule: &mut Schedule,
    state: &State,
    now: Instant,
    outcome: &ProbeOutcome,
) -> Option<HostLoad> {
    let (_, device, host_load) = schedule.take_probe(state, now)?;
    assert!(
        schedule.take_probe(state, now).is_none(),
        "two probes at once"
    );
    schedule.note_probe(device.live.handle, outcome, now);
    schedule.note(&Update::Ended(Job::Probe(device.live.handle)), now);
    Some(host_load)
}

#[test]
fn an_interval_counts_from_the_end_of_a_round() {
    let (state, mut schedule, start) = two_cards(1);
    assert_eq!(schedule.take_enumerations(&state, start).len(), 1);
    assert!(
        schedule
            .take_enumerations(&state, start + 5 * MINUTE)
            .is_empty()
    );
    schedule.note(
        &Update::Ended(Job::Enumerate("nvidia".into())),
        start + 5 * MINUTE,
    );
    assert!(
        schedule
            .take_enumerations(&state, start + 5 * MINUTE)
            .is_empty()
    );
    assert_eq!(
        schedule.take_enumerations(&state, start + 6 * MINUTE).len(),
        1
    );
}

#[test]
fn a_skip_is_retried_soon_and_only_a_first_run_ignores_the_load() {
    let (state, mut schedule, start) = two_cards(1);
    let busy = ProbeOutcome::skipped(SkipReason::Busy, "");
    let ran = ProbeOutcome::failed(FailureReason::Build, "");
    for (minutes, outcome, load) in [
        (0, &busy, HostLoad::Ignore),
        (1, &ran, HostLoad::Ignore),
        (12, &ran, HostLoad::Respect),
    ] {
        let mut next = || probe(&mut schedule, &state, start + minutes * MINUTE, outcome);
        assert_eq!([next(), next(), next()], [Some(load), Some(load), None]);
    }
}

#[test]
fn hosts_that_start_together_drift_apart() {
    let second_probe = |seed| {
        let (state, mut schedule, start) = two_cards(seed);
        probe(
            &mut schedule,
            &state,
            start,
            &ProbeOutcome::failed(FailureReason::Build, ""),
        );
        (schedule.next_time(start).unwrap() - start).as_secs() / 60
    };
    assert_eq!(
        (0..60).map(second_probe).collect::<BTreeSet<_>>(),
        (5..=10).collect()
    );
}

/// Runs each probe that is due, as the daemon would, and gives the cards' places in the state.
fn run_due(
    schedule: &mut Schedule,
    state: &mut State,
    now: Instant,
    fails: [bool; 2],
) -> Vec<usize> {
    let mut probed = Vec::new();
    while let Some((_, device, _)) = schedule.take_probe(state, now) {
        let device = device.live.handle;
        let place = state
            .devices()
            .iter()
            .position(|it| it.live.handle == device)
            .unwrap();
        let outcome = if fails[place] {
            ProbeOutcome::failed(FailureReason::Build, "")
        } else {
            fixtures::measured(1e9)
        };
        schedule.note_probe(device, &outcome, now);
        schedule.note(&Update::Ended(Job::Probe(device)), now);
        state.apply(fixtures::probed_now(
            state.device(device).unwrap(),
            Timestamp(1),
            Prober::Periodic,
            outcome,
        ));
        probed.push(place);
    }
    probed.sort_unstable();
    probed
}

const WELL: [bool; 2] = [false; 2];

#[test]
fn a_card_that_comes_back_or_has_a_new_driver_is_probed_at_once() {
    let (mut state, mut schedule, start) = two_cards(1);
    assert_eq!(run_due(&mut schedule, &mut state, start, WELL), [0, 1]);
    let (both, mut one, mut upgraded) = (machine("gtx690"), machine("gtx690"), machine("gtx690"));
    one[0].devices.pop();
    upgraded[0]
        .devices
        .iter_mut()
        .for_each(|device| device.description.driver_version = "99".into());
    for (answer, due) in [
        (&one, &[][..]),
        (&both, &[1]),
        (&both, &[]),
        (&upgraded, &[0, 1]),
    ] {
        fixtures::round(&mut state, &[("nvidia", answer)]);
        assert_eq!(run_due(&mut schedule, &mut state, start, WELL), due);
    }
}

#[test]
fn a_first_failure_has_all_of_the_drivers_cards_probed_within_a_minute_and_a_second_does_not() {
    let (mut state, mut schedule, start) = two_cards(1);
    assert_eq!(run_due(&mut schedule, &mut state, start, WELL), [0, 1]);
    schedule.probe_at_once([state.devices()[0].live.handle]);
    let first_fails = [true, false];
    for (minutes, due) in [(0, &[0][..]), (1, &[0, 1]), (2, &[]), (9, &[])] {
        assert_eq!(
            run_due(
                &mut schedule,
                &mut state,
                start + minutes * MINUTE,
                first_fails
            ),
            due
        );
    }
}

#[test]
fn a_recovery_has_the_cards_that_still_fail_probed_within_a_minute() {
    let (mut state, mut schedule, start) = two_cards(1);
    for minutes in 0..2 {
        assert_eq!(
            run_due(
                &mut schedule,
                &mut state,
                start + minutes * MINUTE,
                [true; 2]
            ),
            [0, 1]
        );
    }
    schedule.probe_at_once([state.devices()[0].live.handle]);
    assert_eq!(
        run_due(&mut schedule, &mut state, start + MINUTE, WELL),
        [0]
    );
    assert_eq!(
        run_due(&mut schedule, &mut state, start + 2 * MINUTE, WELL),
        [1]
    );
}

#[test]
fn nothing_starts_behind_a_stuck_worker() {
    let (mut state, mut schedule, start) = two_cards(1);
    state.apply(Update::WorkerStuck("nvidia".into()));
    assert!(
        schedule.take_enumerations(&state, start).is_empty()
            && schedule.take_probe(&state, start).is_none()
    );
    state.apply(Update::StuckWorkerEnded("nvidia".into()));
    assert_eq!(schedule.take_enumerations(&state, start).len(), 1);
}

/// The minutes, of the next ten, at which the driver is asked.
fn asked_at(state: &State, mut schedule: Schedule, start: Instant) -> Vec<u32> {
    schedule.note_verdict(&fixtures::first_verdict(state));
    schedule.note(&Update::Ended(Job::Enumerate("nvidia".into())), start);
    let is_asked = |minute: &u32| {
        let now = start + *minute * MINUTE;
        let is_due = !schedule.take_enumerations(state, now).is_empty();
        if is_due {
            schedule.note(&Update::Ended(Job::Enumerate("nvidia".into())), now);
        }
        is_due
    };
    (1..=10).filter(is_asked).collect()
}

#[test]
fn a_driver_is_asked_seldom_while_a_card_sleeps_and_all_is_well() {
    let slot = |is_asleep| {
        Bus::Occupied(Slot {
            counts: Default::default(),
            partitioning: None,
            address: PciAddress::new(0, 1, 0, 0).unwrap(),
            ids: None,
            kernel_driver: Some("nvidia".into()),
            is_asleep,
            busy_percent: None,
            link: None,
        })
    };
    let often = Vec::from_iter(1..=10);
    for (slots, is_wrong, minutes) in [
        ([slot(true), slot(false)], false, &vec![5, 10]),
        ([slot(false), slot(false)], false, &often),
        ([slot(true), Bus::Absent], false, &often),
        ([slot(true), slot(true)], true, &often),
    ] {
        let (mut state, schedule, start) = two_cards(1);
        let handles = Vec::from_iter(state.devices().iter().map(|device| device.live.handle));
        if is_wrong {
            let card = (&state.devices()[0]).into();
            state
                .devices
                .record_wrong_result(&card, None, Timestamp(1), "no".into());
        }
        state.apply(Update::BusRead(BusReading {
            devices: handles.into_iter().zip(slots).collect(),
            ..BusReading::default()
        }));
        assert_eq!(&asked_at(&state, schedule, start), minutes);
    }
}

/// Each card has jobs of a minute to six hours, with five seconds between two. A probe takes a
/// second, and the next job does not wait for one that has not begun.
#[test]
fn in_a_week_of_jobs_no_card_goes_untested_for_longer_than_a_job_an_interval_and_a_gap() {
    const WEEK: u64 = 7 * 24 * 3600;
    const GAP: u64 = 5;
    let (mut state, mut schedule, start) = two_cards(3);
    let mut platforms = machine("nvidia-10x-rtx2080ti");
    platforms[0].devices.truncate(8);
    state = State::new(state.settings().clone());
    fixtures::round(&mut state, &[("nvidia", &platforms)]);
    let cards = Vec::from_iter(state.devices().iter().map(Device::card));
    let mut random = fastrand::Rng::with_seed(19);
    let (mut jobs, mut longest_job, mut tested) = ([const { 0..0 }; 8], [0; 8], [0; 8]);
    let mut worst_share = 0.0_f64;
    for second in 0..WEEK {
        let mut has_changed = false;
        for (job, longest) in jobs.iter_mut().zip(&mut longest_job) {
            has_changed |= second == job.end || second == job.start;
            if second == job.end {
                *job = second + GAP..second + GAP + random.u64(60..6 * 3600);
                *longest = (job.end - job.start).max(*longest);
            }
        }
        if has_changed {
            let held = cards
                .iter()
                .zip(&jobs)
                .filter(|(_, job)| job.contains(&second));
            let hold = Hold {
                name: "jobs".into(),
                scope: PauseScope::Probe,
                until: Timestamp(u64::MAX),
                cards: Some(held.map(|(card, _)| card.clone()).collect()),
            };
            let before = state.holds().to_vec();
            state.apply(Update::HoldsRead(vec![hold]));
            schedule.note_holds(&before, &state);
        } else if jobs.iter().all(|job| job.contains(&second)) && second % 30 != 0 {
            continue;
        }
        let now = start + Duration::from_secs(second);
        while let Some((_, device, _)) = schedule.take_probe(&state, now) {
            let handle = device.live.handle;
            let is_held = Hold::on(state.holds(), device).is_some();
            let at = cards
                .iter()
                .position(|card| *card == device.card())
                .unwrap();
            let skip = ProbeOutcome::skipped(SkipReason::Paused, "");
            schedule.note_probe(
                handle,
                &if is_held {
                    skip
                } else {
                    fixtures::measured(1e9)
                },
                now,
            );
            schedule.note(&Update::Ended(Job::Probe(handle)), now);
            if !is_held {
                let untested = second - std::mem::replace(&mut tested[at], second);
                worst_share =
                    worst_share.max(untested as f64 / (longest_job[at] + 600 + GAP) as f64);
                break;
            }
        }
    }
    println!("the longest time without a test is {worst_share:.3} of the bound");
    assert!((0.9..=1.0).contains(&worst_share), "{worst_share}");
    assert!(tested.iter().all(|&at| WEEK - at < 7 * 3600), "{tested:?}");
}
