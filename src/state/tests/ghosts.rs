//! Whatever happens to a host's cards and its driver, none is invented and none is forgotten.

use proptest::prelude::*;
use uuid::Uuid;

use crate::fixtures::{answer, install, machine, seeded};
use crate::model::{DriverFailure, DriverFailureReason, PciAddress, PlatformReport, Update};
use crate::state::State;
use crate::store::inventory::Inventory;

const GIB: u64 = 1 << 30;

#[derive(Clone, Copy, Debug)]
enum Event {
    GoesOrReturns(usize),
    /// Gives every model a new name, and a little less memory.
    Upgrade,
    Renumbering(u64),
    NewIcdFile,
    Reordering(usize),
    Crash,
    Restart,
}

#[derive(Clone, Copy, Debug)]
enum Uuids {
    None,
    Steady,
    FromTheAddress,
    NewAtEachLoad,
}

#[derive(Clone, Debug)]
struct Card {
    serial: u64,
    model: u64,
    bus: u64,
    is_there: bool,
}

struct Host {
    cards: Vec<Card>,
    uuids: Uuids,
    gives_addresses: bool,
    version: u64,
    icd_file: u64,
    loads: u64,
    template: Vec<PlatformReport>,
    state: State,
}

impl Host {
    fn undergo(&mut self, event: Event) {
        let count = self.cards.len();
        match event {
            Event::GoesOrReturns(card) => self.cards[card % count].is_there ^= true,
            Event::Upgrade => self.version += 1,
            Event::Renumbering(step) => self
                .cards
                .iter_mut()
                .for_each(|card| card.bus = (card.bus + step) % 16),
            Event::NewIcdFile => self.icd_file += 1,
            Event::Reordering(by) => self.cards.rotate_left(by % count),
            Event::Crash => {
                let driver = self.install();
                answer(
                    &mut self.state,
                    &driver,
                    Err(DriverFailure::new(DriverFailureReason::Crash, "")),
                );
            }
            Event::Restart => {
                let stored = Inventory::of(self.state.devices()).devices;
                self.state = State::default();
                self.state.apply(Update::Restored(stored));
            }
        }
    }

    fn install(&mut self) -> String {
        let driver = format!("driver{}", self.icd_file);
        install(&mut self.state, &[&driver]);
        driver
    }

    fn enumerate(&mut self) {
        self.loads += 1;
        let report = |card: &Card| {
            let mut report = self.template[0].devices[0].clone();
            let device = &mut report.description;
            device.name = format!("Model {} of release {}", card.model, self.version).into();
            (device.model, device.driver_version) =
                (device.name.clone(), self.version.to_string().into());
            device.memory_bytes = Some((card.model + 1) * 8 * GIB - (self.version << 20));
            device.pci_address =
                PciAddress::new(0, card.bus + 1, 0, 0).filter(|_| self.gives_addresses);
            device.uuid = match self.uuids {
                Uuids::None => None,
                Uuids::Steady => Some(Uuid::from_u64_pair(1, card.serial)),
                Uuids::FromTheAddress => Some(Uuid::from_u64_pair(1, card.bus)),
                Uuids::NewAtEachLoad => Some(Uuid::from_u64_pair(self.loads, card.serial)),
            };
            report
        };
        let mut platforms = self.template.clone();
        platforms[0].devices = self
            .cards
            .iter()
            .filter(|card| card.is_there)
            .map(report)
            .collect();
        let driver = self.install();
        answer(&mut self.state, &driver, Ok(platforms));
    }

    /// Each card's model and whether it is there: as it is, and as the state has it.
    fn truth_and_belief(&self) -> [Vec<(u64, bool)>; 2] {
        let truth = self.cards.iter().map(|card| (card.model, card.is_there));
        let belief = self.state.devices().iter().map(|device| {
            (
                (device.description.memory_bytes.unwrap() - 1) / (8 * GIB),
                device.is_present(),
            )
        });
        [truth.collect(), belief.collect()].map(|mut cards: Vec<_>| {
            cards.sort_unstable();
            cards
        })
    }
}

fn any_event() -> impl Strategy<Value = Event> {
    prop_oneof![
        (0..8_usize).prop_map(Event::GoesOrReturns),
        Just(Event::Upgrade),
        (1..16_u64).prop_map(Event::Renumbering),
        Just(Event::NewIcdFile),
        (1..8_usize).prop_map(Event::Reordering),
        Just(Event::Crash),
        Just(Event::Restart),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, ..seeded() })]

    /// The events of one step happen between two answers, as during a reboot.
    #[test]
    fn no_card_is_invented_or_forgotten(
        models in prop::collection::vec(0..3_u64, 1..6),
        uuids in prop::sample::select(&[Uuids::None, Uuids::Steady, Uuids::FromTheAddress, Uuids::NewAtEachLoad][..]),
        gives_addresses: bool,
        steps in prop::collection::vec(prop::collection::vec(any_event(), 1..5), 1..8),
    ) {
        let cards = (0..).zip(models).map(|(serial, model)| Card { serial, model, bus: serial, is_there: true });
        let mut host = Host {
            cards: cards.collect(), uuids, gives_addresses,
            version: 0, icd_file: 0, loads: 0, template: machine("gtx690"), state: State::default(),
        };
        host.enumerate();
        for step in steps {
            step.into_iter().for_each(|event| host.undergo(event));
            host.enumerate();
            let [truth, belief] = host.truth_and_belief();
            prop_assert_eq!(belief, truth);
        }
    }
}
