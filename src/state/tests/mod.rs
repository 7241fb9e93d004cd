use std::collections::BTreeSet;

mod ghosts;

use proptest::prelude::*;
use uuid::Uuid;

use super::State;
use crate::fixtures::{answer, install, machine, probed_now, round, seeded};
use crate::model::{
    Description, DriverFailure, DriverFailureReason, FailureReason, PciAddress, PlatformReport,
    ProbeOutcome, Prober, Settings, Timestamp, Update, model_name,
};

/// A model, a UUID and a bus number; 0 is none.
type Card = (u8, u8, u8);

fn cards(list: &[Card]) -> Vec<PlatformReport> {
    let mut platforms = machine("gtx690");
    let template = platforms[0].devices[0].clone();
    let device = |&(model, uuid, bus): &Card| {
        let mut device = template.clone();
        let description = &mut device.description;
        description.name = format!("Model {model}").into();
        description.model = description.name.clone();
        description.memory_bytes = Some(u64::from(model) << 30);
        description.uuid = (uuid > 0).then(|| Uuid::from_bytes([uuid; 16]));
        description.pci_address = PciAddress::new(0, bus.into(), 0, 0);
        device
    };
    platforms[0].devices = list.iter().map(device).collect();
    platforms
}

fn changed(platforms: &[PlatformReport], change: impl Fn(&mut Description)) -> Vec<PlatformReport> {
    let mut platforms = platforms.to_vec();
    for device in platforms
        .iter_mut()
        .flat_map(|platform| &mut platform.devices)
    {
        change(&mut device.description);
    }
    platforms
}

fn after(answers: &[&[PlatformReport]]) -> State {
    let mut state = State::default();
    for platforms in answers {
        round(&mut state, &[("nvidia", platforms)]);
    }
    state
}

fn ids(state: &State, present: bool) -> Vec<String> {
    let devices = state
        .devices()
        .iter()
        .filter(|device| device.is_present() == present);
    let mut ids: Vec<_> = devices.map(|device| device.id.to_string()).collect();
    ids.sort();
    ids
}

fn fail_first_device(state: &mut State) {
    let outcome = ProbeOutcome::failed(FailureReason::WrongResult, "");
    state.apply(probed_now(
        &state.devices()[0],
        Timestamp(1),
        Prober::Periodic,
        outcome,
    ));
}

fn counts(state: &State) -> (usize, usize) {
    (ids(state, true).len(), ids(state, false).len())
}

/// Small ranges, so that models, UUIDs and addresses are often absent or shared.
fn any_cards() -> impl Strategy<Value = Vec<Card>> {
    prop::collection::vec((0..3_u8, 0..5_u8, 0..5_u8), 0..8)
}

fn assert_ids_are_distinct(state: &State) {
    let keys: BTreeSet<_> = (state.devices().iter())
        .map(|device| (&device.description.platform, &device.id))
        .collect();
    assert_eq!(keys.len(), state.devices().len());
    assert!(keys.iter().all(|(_, id)| !id.is_empty()));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn reordering_removal_and_renaming_neither_lose_nor_invent_a_device(all in any_cards(), seed: u64) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut state = after(&[&cards(&all)]);
        let first = ids(&state, true);
        for _ in 0..6 {
            let driver = ["nvidia", "renamed"][random.usize(..2)];
            let mut some: Vec<_> = all.iter().copied().filter(|_| random.bool()).collect();
            random.shuffle(&mut some);
            round(&mut state, &[(driver, &cards(&some))]);
            prop_assert_eq!(counts(&state), (some.len(), all.len() - some.len()));
            assert_ids_are_distinct(&state);
        }
        round(&mut state, &[("nvidia", &cards(&all))]);
        prop_assert_eq!(ids(&state, true), first);
    }

    #[test]
    fn no_history_of_drivers_and_cards_gives_an_id_twice(
        history in prop::collection::vec(prop::collection::btree_map(0..3_usize, any_cards(), 0..3), 1..6),
    ) {
        let mut state = State::default();
        for step in history {
            let names: Vec<_> = step.keys().map(|&driver| ["a", "b", "c"][driver]).collect();
            install(&mut state, &names);
            for (name, list) in names.iter().zip(step.values()) {
                answer(&mut state, name, Ok(cards(list)));
                assert_ids_are_distinct(&state);
                let listed = state.devices().iter().filter(|device| &*device.driver == *name && device.is_present());
                prop_assert_eq!(listed.count(), list.len());
            }
        }
    }

    #[test]
    fn ids_depend_neither_on_the_order_of_devices_nor_on_who_answers_first(a in any_cards(), b in any_cards()) {
        let named = |state: &State| {
            let devices = state.devices().iter();
            devices.map(|device| format!("{} {} {:?}", device.driver, device.id, device.description)).collect::<BTreeSet<_>>()
        };
        let (mut one, mut other) = (State::default(), State::default());
        round(&mut one, &[("a", &cards(&a)), ("b", &cards(&b))]);
        let backwards = |list: &[Card]| cards(&list.iter().rev().copied().collect::<Vec<_>>());
        round(&mut other, &[("b", &backwards(&b)), ("a", &backwards(&a))]);
        prop_assert_eq!(named(&one), named(&other));
    }
}

#[test]
fn a_card_that_moves_into_a_lost_cards_address_takes_the_id_and_leaves_it_missing() {
    let state = after(&[&cards(&[(0, 1, 1), (0, 2, 2)]), &cards(&[(0, 2, 1)])]);
    assert_eq!(ids(&state, true), ["0000:01:00.0"]);
    assert_eq!(ids(&state, false), ["was-0000:01:00.0"]);
}

#[test]
fn a_cloud_machine_restarted_elsewhere_has_no_ghost() {
    assert_eq!(
        counts(&after(&[
            &cards(&[(0, 1, 1), (0, 2, 2)]),
            &cards(&[(0, 3, 8), (0, 4, 9)])
        ])),
        (2, 0)
    );
}

#[test]
fn a_shared_uuid_does_not_hide_which_card_left() {
    let state = after(&[&cards(&[(0, 1, 1), (0, 1, 2)]), &cards(&[(0, 1, 2)])]);
    assert_eq!(ids(&state, false), ["0000:01:00.0"]);
}

#[test]
fn another_model_without_an_address_does_not_stand_in_for_a_lost_one() {
    assert_eq!(
        counts(&after(&[&cards(&[(0, 0, 0)]), &cards(&[(1, 0, 0)])])),
        (1, 1)
    );
}

#[test]
fn a_name_that_an_upgrade_changes_or_a_driver_refuses_is_no_loss() {
    let before = machine("four-m2090");
    for (name, version) in [
        ("NVIDIA Tesla M2090", "2"),
        (Description::UNKNOWN, Description::UNKNOWN),
    ] {
        let renamed = changed(&before, |device| {
            (device.name, device.driver_version) = (name.into(), version.into());
            (device.model, device.memory_bytes) = (model_name(&device.name, None), None);
        });
        assert_eq!(
            ids(&after(&[&before, &renamed]), true),
            ids(&after(&[&before]), true)
        );
        assert_eq!(counts(&after(&[&before, &[], &renamed, &before])), (4, 0));
    }
}

#[test]
fn a_renamed_driver_never_shows_its_devices_as_missing() {
    let mut state = after(&[&machine("gtx690")]);
    install(&mut state, &["renamed"]);
    assert_eq!(counts(&state), (2, 0));
    answer(&mut state, "renamed", Ok(machine("gtx690")));
    assert_eq!(counts(&state), (2, 0));
    assert_eq!(state.snapshot().drivers.len(), 1);
}

#[test]
fn a_device_stays_with_its_broken_driver_until_that_is_uninstalled() {
    let card = machine("rocm-gfx1030");
    let mut state = State::default();
    round(&mut state, &[("old", &card)]);
    install(&mut state, &["new", "old"]);
    answer(
        &mut state,
        "old",
        Err(DriverFailure::new(DriverFailureReason::Load, "")),
    );
    answer(&mut state, "new", Ok(card.clone()));
    assert_eq!(counts(&state), (1, 1));
    round(&mut state, &[("new", &card)]);
    assert_eq!(
        (ids(&state, true), counts(&state)),
        (vec!["0000:0c:00.0".into()], (1, 0))
    );
}

#[test]
fn a_successor_with_one_card_fewer_leaves_one_missing_for_good() {
    let (four, three) = (machine("four-m2090"), machine("three-m2090"));
    let mut state = State::default();
    round(&mut state, &[("old", &four), ("new", &three)]);
    for _ in 0..3 {
        round(&mut state, &[("new", &three)]);
        assert_eq!(counts(&state), (3, 1));
    }
}

#[test]
fn a_new_card_in_the_slot_starts_without_the_old_ones_failures() {
    let mut state = after(&[&cards(&[(0, 1, 1)])]);
    fail_first_device(&mut state);
    for (uuid, failures) in [(1, 1), (2, 0)] {
        round(&mut state, &[("nvidia", &cards(&[(0, uuid, 1)]))]);
        assert_eq!(
            state.devices()[0].probes.consecutive_failures.total(),
            failures
        );
    }
}

#[test]
fn a_shortfall_is_not_published_before_the_drivers_have_answered() {
    let mut state = State::new(Settings {
        expect: vec!["gpu=3".parse().unwrap()],
        ..Settings::default()
    });
    install(&mut state, &["nvidia"]);
    assert_eq!(state.snapshot().counts[0].found, None);
    // Two partitions of one card.
    answer(&mut state, "nvidia", Ok(cards(&[(0, 1, 1), (0, 2, 1)])));
    assert_eq!(state.snapshot().counts[0].found, Some(2));
}

fn missing_models(state: &State) -> Vec<&str> {
    let missing = state.devices().iter().filter(|device| !device.is_present());
    missing.map(|device| &*device.description.model).collect()
}

fn upgraded(platforms: &[PlatformReport]) -> Vec<PlatformReport> {
    changed(platforms, |device| {
        device.name = format!("NVIDIA {}", device.name).into();
        (device.model, device.driver_version) = (device.name.clone(), "next".into());
    })
}

#[test]
fn a_renumbered_bus_names_the_model_that_left() {
    let state = after(&[&cards(&[(1, 0, 3), (2, 0, 6)]), &cards(&[(2, 0, 3)])]);
    assert_eq!(missing_models(&state), ["Model 1"]);
}

#[test]
fn an_upgrade_that_renames_every_card_still_names_the_one_that_left() {
    let left = upgraded(&cards(&[(2, 0, 0), (3, 0, 0)]));
    let state = after(&[&cards(&[(1, 0, 0), (2, 0, 0), (3, 0, 0)]), &left]);
    assert_eq!(missing_models(&state), ["Model 1"]);
}

#[test]
fn a_twin_that_was_missing_during_an_upgrade_is_known_when_it_returns() {
    let (four, three) = (machine("four-m2090"), machine("three-m2090"));
    assert_eq!(
        counts(&after(&[
            &four,
            &three,
            &upgraded(&three),
            &upgraded(&four)
        ])),
        (4, 0)
    );
}

#[test]
fn a_card_that_answers_nothing_before_it_goes_keeps_its_identity() {
    let card = cards(&[(1, 1, 1)]);
    let mute = changed(&card, |device| {
        *device = crate::properties::describe(&Default::default(), &Default::default())
    });
    assert_eq!(missing_models(&after(&[&card, &mute, &[]])), ["Model 1"]);
    assert_eq!(counts(&after(&[&card, &mute, &[], &card])), (1, 0));
}

#[test]
fn another_makers_card_at_the_address_does_not_share_the_lost_ones_id() {
    let (geforce, radeon) = (cards(&[(1, 1, 12)]), machine("rocm-gfx1030"));
    let mut state = after(&[&geforce]);
    round(&mut state, &[("amd", &radeon), ("nvidia", &[])]);
    assert_eq!(
        [ids(&state, true), ids(&state, false)],
        [["0000:0c:00.0"], ["was-0000:0c:00.0"]]
    );
}

#[test]
fn a_failure_follows_its_card_to_the_next_driver() {
    let card = cards(&[(1, 1, 1)]);
    let mut state = after(&[&card]);
    fail_first_device(&mut state);
    round(&mut state, &[("next", &card), ("nvidia", &card)]);
    round(&mut state, &[("next", &card)]);
    assert_eq!(counts(&state), (1, 0));
    assert_eq!(state.devices()[0].probes.consecutive_failures.total(), 1);
}

#[test]
fn a_card_lost_while_two_drivers_overlap_is_missed_once_and_then_not_at_all() {
    let (both, one) = (cards(&[(1, 0, 1), (2, 0, 2)]), cards(&[(1, 0, 1)]));
    let mut state = after(&[&both]);
    round(&mut state, &[("next", &both), ("nvidia", &both)]);
    round(&mut state, &[("next", &one)]);
    assert_eq!(ids(&state, false), ["0000:02:00.0"]);
    round(&mut state, &[("next", &both)]);
    assert_eq!(counts(&state), (2, 0));
}

#[test]
fn without_a_uuid_failures_outlast_a_renaming_upgrade_but_not_another_model() {
    let card = cards(&[(1, 0, 1)]);
    let other = changed(&card, |device| device.model = "Another".into());
    for (next, failures) in [(upgraded(&card), 1), (other, 0)] {
        let mut state = after(&[&card]);
        fail_first_device(&mut state);
        round(&mut state, &[("nvidia", &next)]);
        assert_eq!(
            state.devices()[0].probes.consecutive_failures.total(),
            failures
        );
    }
}

#[test]
fn a_driver_that_makes_up_devices_fills_the_inventory_only_to_its_bound() {
    let mut state = after(&[&cards(&[(1, 1, 1)])]);
    for load in 0..12 {
        let made_up = changed(&cards(&[(0, 0, 0); 100]), |device| {
            (device.model, device.memory_bytes) = (format!("Load {load}").into(), None);
        });
        round(&mut state, &[("nvidia", &made_up)]);
    }
    assert_eq!(counts(&state), (100, 1024));
    assert_eq!(missing_models(&state)[0], "Model 1");
}

#[test]
fn a_listing_that_a_stuck_probe_has_cut_short_loses_no_card() {
    let mut state = State::default();
    round(&mut state, &[("nvidia", &machine("gtx690"))]);
    state.apply(Update::WorkerStuck("nvidia".into()));
    let failure = DriverFailure::new(DriverFailureReason::Timeout, "an earlier worker is stuck");
    answer(&mut state, "nvidia", Err(failure));
    assert_eq!(state.listed_by(&"nvidia".into()).count(), 2);
}
