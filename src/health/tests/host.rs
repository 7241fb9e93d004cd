//! Acts a story out: the state, the history and the verdict of one host, with its own clock.

use std::time::Duration;

use super::hardware::{Hardware, address, letter};
use super::step::{Step, Words};
use crate::fixtures::{install, measured, probed_now};
use crate::health::{self, Conviction, Event, History, Kind, Now, Problem, Subject, Verdict};
use crate::model::*;
use crate::state::State;
use crate::store::inventory::Inventory;

#[derive(Default)]
pub struct Host {
    pub state: State,
    pub history: History,
    pub verdict: Verdict,
    pub events: Vec<Event>,
    saved: History,
    settings: Settings,
    installed: Vec<Words>,
    hardware: Hardware,
    boots: u8,
    uptime: Duration,
    time: i64,
}

fn name(kind: Kind, subject: &Subject) -> String {
    match subject {
        Subject::Host => kind.to_string(),
        Subject::Driver(name) | Subject::Expectation(name) => format!("{kind} {name}"),
        Subject::Device(card) => format!("{kind} {}", letter(&card.id)),
        Subject::Address(address) => format!("{kind} {}", letter(address)),
    }
}

fn joined(names: impl Iterator<Item = String>) -> String {
    Vec::from_iter(names).join(", ")
}

impl Host {
    pub fn tell(&mut self, story: &[Step]) {
        for (number, &step) in (1..).zip(story) {
            if let Some((found, expected)) = self.check(step) {
                assert_eq!(found, expected, "at step {number}, {step:?}");
            } else {
                self.act(step);
                self.judge();
            }
        }
    }

    /// For a change to the cards, of which nothing is known before the next answer.
    pub fn change(&mut self, step: Step) {
        self.hardware.change(step);
    }

    fn check(&mut self, step: Step) -> Option<(String, String)> {
        let Verdict {
            problems,
            ended,
            snapshot,
            ..
        } = &self.verdict;
        let named = |problem: &Problem| name(problem.kind, &problem.subject);
        Some(match step {
            Step::Open(expected) => (joined(problems.iter().map(named)), expected.into()),
            Step::Alerting(expected) => (
                joined(problems.iter().filter(|it| it.has_alerted()).map(named)),
                expected.into(),
            ),
            Step::Ended(expected) => (
                joined(ended.iter().map(|it| name(it.kind, &it.first_subject))),
                expected.into(),
            ),
            Step::AgeInMinutes(minutes) => (
                (problems[0].stood_for().as_secs() / 60).to_string(),
                minutes.to_string(),
            ),
            Step::Unhealthy(expected) => {
                let unhealthy = snapshot
                    .devices
                    .iter()
                    .filter(|device| !self.verdict.is_healthy(device));
                (
                    unhealthy.map(|device| letter(&device.id)).collect(),
                    expected.into(),
                )
            }
            Step::Losses(card, count) => {
                let device = self.state.device(self.handle("nv", card)?).unwrap();
                (
                    self.verdict.losses(device).unwrap().to_string(),
                    count.to_string(),
                )
            }
            Step::Says(words) => {
                let texts = (self.events.iter().map(|it| &it.text))
                    .chain(problems.iter().map(|it| &it.text));
                let all = joined(texts.map(Text::to_string));
                (
                    if all.contains(words) {
                        words.into()
                    } else {
                        all
                    },
                    words.into(),
                )
            }
            Step::Events(expected) => {
                let told = |event: Event| match event.problem {
                    Some(kind) => format!("{} {}", event.kind, name(kind, &event.subject)),
                    None => event.kind.to_string(),
                };
                (joined(self.events.drain(..).map(told)), expected.into())
            }
            _ => return None,
        })
    }

    fn act(&mut self, step: Step) {
        let failure = |reason| Err(DriverFailure::new(reason, "no"));
        match step {
            Step::Lists(cards) => self.answer("nv", Ok(self.hardware.platforms("nv", cards))),
            Step::MesaLists(cards) => {
                self.answer("mesa", Ok(self.hardware.platforms("mesa", cards)))
            }
            Step::Crashes(driver) => self.answer(driver, failure(DriverFailureReason::Crash)),
            Step::TimesOut(driver) => self.answer(driver, failure(DriverFailureReason::Timeout)),
            Step::NoPlatform => self.answer("nv", Ok(Vec::new())),
            Step::Uninstalled(driver) => {
                self.installed.retain(|&name| name != driver);
                install(&mut self.state, &self.installed);
            }
            Step::Stuck(drivers) => self.state.apply(Update::StuckWorkersRead(
                drivers.iter().map(|&it| it.into()).collect(),
            )),
            Step::Pass(cards) => self.probe("nv", cards, Prober::Periodic, measured(1e9)),
            Step::Fail(cards, reason) => self.probe(
                "nv",
                cards,
                Prober::Periodic,
                ProbeOutcome::failed(reason, "no"),
            ),
            Step::MesaFail(cards) => self.probe(
                "mesa",
                cards,
                Prober::Periodic,
                ProbeOutcome::failed(FailureReason::Build, "no"),
            ),
            Step::MesaWrong(cards) => self.probe(
                "mesa",
                cards,
                Prober::Periodic,
                ProbeOutcome::wrong_result("memory", "no"),
            ),
            Step::Busy(cards) => self.probe(
                "nv",
                cards,
                Prober::Periodic,
                ProbeOutcome::skipped(SkipReason::Busy, ""),
            ),
            Step::Exclusive(cards) => self.probe(
                "nv",
                cards,
                Prober::Periodic,
                ProbeOutcome::skipped(SkipReason::ExclusiveMode, ""),
            ),
            Step::Speed(cards, share) => {
                self.probe("nv", cards, Prober::Periodic, measured(share * 1e9))
            }
            Step::CommandSpeed(cards, share) => {
                self.probe("nv", cards, Prober::Command, measured(share * 1e9))
            }
            Step::SpeedUnderLoad(cards, share) => {
                let mut outcome = measured(share * 1e9);
                if let ProbeOutcome::Measured(measurement) = &mut outcome {
                    measurement.host_is_loaded = true;
                }
                self.probe("nv", cards, Prober::Periodic, outcome);
            }
            Step::TransferSpeed(cards, share) => {
                let mut outcome = measured(1e9);
                if let ProbeOutcome::Measured(measurement) = &mut outcome {
                    measurement
                        .bytes_per_second
                        .insert(Operation::HostToDevice, share * 1e9);
                }
                self.probe("nv", cards, Prober::Periodic, outcome);
            }
            Step::Fp32Speed(cards, share) => {
                let mut outcome = measured(1e9);
                if let ProbeOutcome::Measured(measurement) = &mut outcome {
                    (measurement.operations_per_second).insert(NumberType::Fp32, share * 1e9);
                }
                self.probe("nv", cards, Prober::Periodic, outcome);
            }
            Step::Times(count, steps) => (0..count).for_each(|_| self.tell(steps)),
            Step::Minutes(minutes) => self.pass(Duration::from_secs(60 * minutes)),
            Step::Restart(minutes) => {
                self.pass(Duration::from_secs(60 * minutes));
                self.restart();
            }
            Step::Reboot => {
                self.pass(Duration::from_secs(24 * 3600));
                (self.boots, self.uptime) = (self.boots + 1, Duration::from_secs(30));
                self.restart();
            }
            Step::Expect(expectation) => {
                self.settings.expect = Vec::from_iter(expectation.parse());
                self.restart();
            }
            Step::Exclude(card) => {
                self.settings.exclude = vec![address(card).to_string().parse().unwrap()];
                self.restart();
            }
            Step::ProbeExclude(card) => {
                self.settings.probe_exclude = vec![address(card).to_string().parse().unwrap()];
                self.restart();
            }
            Step::OnlyTheInventory => {
                self.saved = History::default();
                self.restart();
            }
            Step::ClockSteps(hours) => self.time += hours * 3_600_000,
            Step::PauseAll => {
                let hold = Hold {
                    name: "upgrade".into(),
                    scope: PauseScope::All,
                    until: Timestamp(u64::MAX),
                    cards: None,
                };
                self.state.apply(Update::HoldsRead(vec![hold]));
            }
            Step::SkipEvents => self.events.clear(),
            Step::Resume => self.state.apply(Update::HoldsRead(Vec::new())),
            Step::DiskFull(is_full) => self
                .state
                .apply(Update::Stored(is_full.then(|| "no space".into()))),
            Step::Forgotten(card) => self
                .state
                .devices
                .forget(|device| letter(&device.id) == card),
            Step::Clear(what) => {
                let time = self.now().time;
                let mut devices = self.state.devices().iter().map(Labels::from);
                self.events.extend(
                    match devices.find(|card| letter(&card.id).to_string() == what) {
                        Some(card) => {
                            let wrong_result = self.history.convictions.of(&card).map(|it| it.at);
                            Some(self.history.clear_card(&card, wrong_result, time))
                        }
                        None => self.history.clear_driver(&what.into(), time),
                    },
                );
            }
            Step::Blips => {
                let failure = DriverFailure::new(DriverFailureReason::Error, "no");
                self.state
                    .apply(Update::Recovered("nv".into(), self.now().time, failure));
            }
            change => self.hardware.change(change),
        }
    }

    fn now(&self) -> Now {
        Now {
            time: Timestamp((1_800_000_000_000 + self.time) as u64),
            boot_id: self.boots.to_string().into(),
            uptime: self.uptime,
            watching_since: self.uptime,
        }
    }

    fn pass(&mut self, duration: Duration) {
        self.uptime += duration;
        self.time += duration.as_millis() as i64;
    }

    /// Saves no more often than the daemon, so that a restart knows no more than a real one.
    fn judge(&mut self) {
        let now = self.now();
        let (verdict, events) = health::judge(self.state.snapshot(), &mut self.history, &now);
        if self.history.needs_saving(&self.saved) && verdict.snapshot.state_error.is_none() {
            self.saved = self.history.clone();
        }
        self.state.apply(Update::Condemned(self.history.faults()));
        self.verdict = verdict;
        self.events.extend(events);
    }

    fn restart(&mut self) {
        let devices = Inventory::of(self.state.devices()).devices;
        let before = self.state.snapshot();
        self.state = State::new(self.settings.clone());
        self.state.apply(Update::Restored(devices));
        self.state.apply(Update::HoldsRead(before.holds));
        self.state.apply(Update::Stored(before.state_error));
        self.read_bus();
        let stored = serde_json::to_value(self.saved.clone().split()).unwrap();
        let (saved, supplement) = serde_json::from_value(stored).unwrap();
        let now = self.now();
        self.history = History::default();
        self.history.restore(saved, self.state.devices(), &now);
        self.history.join(supplement);
        if self.history.convictions.are_untouched() {
            self.history.take_over(self.state.devices(), &[]);
        }
    }

    fn answer(&mut self, driver: Words, result: Enumeration) {
        if !self.installed.contains(&driver) {
            self.installed.push(driver);
        }
        install(&mut self.state, &self.installed);
        self.read_bus();
        self.state.apply(Update::Asked(driver.into()));
        self.pass(Duration::from_millis(1));
        let attempt = Attempt {
            ended: self.now().time,
            duration: Duration::ZERO,
        };
        self.state.apply(Update::Enumerated {
            driver: driver.into(),
            attempt,
            result,
        });
        self.read_bus();
        let own = self
            .state
            .devices()
            .iter()
            .filter(|it| &*it.driver == driver);
        let cards = own
            .map(|it| (it.live.handle, self.hardware.signs(letter(&it.id))))
            .collect();
        let answer = NvmlAnswer {
            cards,
            ..NvmlAnswer::default()
        };
        self.state
            .apply(Update::NvmlAnswered(driver.into(), attempt.ended, answer));
    }

    fn read_bus(&mut self) {
        self.hardware.uptime = self.uptime;
        self.state
            .apply(Update::BusRead(self.hardware.bus(self.state.devices())));
    }

    fn handle(&self, driver: &str, card: char) -> Option<Handle> {
        let mut devices = self.state.devices().iter();
        let device =
            devices.find(|device| &*device.driver == driver && letter(&device.id) == card)?;
        Some(device.live.handle)
    }

    fn probe(&mut self, driver: &str, cards: &str, by: Prober, outcome: ProbeOutcome) {
        for card in cards.chars() {
            let Some(device) = self.handle(driver, card) else {
                continue;
            };
            if let (ProbeOutcome::Measured(_), Some(link)) =
                (&outcome, self.hardware.slot(card).link)
            {
                self.state.apply(Update::LinkLoaded(device, link));
            }
            self.pass(Duration::from_millis(1));
            let (at, outcome) = (self.now().time, outcome.clone());
            let probed = self.state.device(device).unwrap();
            let (labels, last_pass) = (Labels::from(probed), probed.probes.last_success);
            if let Some(Reported::WrongResult(detail)) = Reported::of(&outcome) {
                self.state
                    .devices
                    .record_wrong_result(&labels, None, at, detail.clone());
                let conviction = Conviction::new(labels.clone(), detail, at, last_pass);
                let tested = Labels {
                    uuid: labels.uuid.filter(|_| !self.hardware.makes_up_uuids),
                    ..labels
                };
                self.events
                    .extend(self.history.convict(conviction, &tested));
            } else {
                self.state.apply(probed_now(probed, at, by, outcome));
            }
            self.judge();
        }
    }
}
