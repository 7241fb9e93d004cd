//! The tests of what a device computes. The probe runs each briefly, and the burn-in in turns.

use super::arithmetic::Arithmetic;
use super::bench::Bench;
use super::cooperation::Cooperation;
use super::pace::Pace;
use super::stop::Step;
use super::timing::Samples;
use crate::model::NumberType;

type Launch<'a> = Box<dyn Fn(&mut Samples) -> Step<()> + 'a>;

/// One test, at the size that suits its device.
pub struct Test<'a> {
    /// The type whose rate it measures, if any.
    pub measures: Option<NumberType>,
    /// The launches that found its size.
    pub samples: Samples,
    /// Runs it once and checks the answers.
    pub launch: Launch<'a>,
}

/// Each is fitted when it is asked for, and its results take at most `max_words`.
pub fn tests<'a>(
    bench: &'a Bench<'a>,
    max_words: usize,
    pace: Pace,
) -> impl Iterator<Item = Step<Test<'a>>> {
    let arithmetic = bench.kernels.arithmetic.iter().map(move |kernel| {
        let (test, samples) = Arithmetic::fitted(bench, kernel, max_words, pace)?;
        Ok(Test {
            measures: Some(test.of),
            samples,
            launch: Box::new(move |samples| test.sample(samples)),
        })
    });
    let cooperation = move || {
        let test = Cooperation::fitted(
            bench,
            max_words,
            Pace {
                slow_launches: 2,
                ..pace
            },
        )?;
        Ok(Test {
            measures: None,
            samples: Samples::default(),
            launch: Box::new(move |_| test.run().map(drop)),
        })
    };
    arithmetic.chain(std::iter::once_with(cooperation))
}
