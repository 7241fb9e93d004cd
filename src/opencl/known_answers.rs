//! The tests of what a device computes. The probe runs each briefly, and the burn-in in turns.

use super::arithmetic::Arithmetic;
use super::bench::Bench;
use super::cooperation::Cooperation;
use super::pace::Pace;
use super::stop::Step;
use super::timing::Samples;

/// One test, at the size that suits its device. It has passed the launches that found that size.
pub enum Test<'a> {
    /// With the timings of the last of those.
    Arithmetic(Arithmetic<'a>, Samples),
    Cooperation(Cooperation<'a>),
}

/// Each is fitted when it is asked for, and its results take at most `max_words`.
pub fn tests<'a>(
    bench: &'a Bench<'a>,
    max_words: usize,
    pace: Pace,
) -> impl Iterator<Item = Step<Test<'a>>> {
    let arithmetic = bench.kernels.arithmetic.iter().map(move |kernel| {
        let (test, samples) = Arithmetic::fitted(bench, kernel, max_words, pace)?;
        Ok(Test::Arithmetic(test, samples))
    });
    let quick = Pace {
        slow_launches: 2,
        ..pace
    };
    let cooperation = move || Cooperation::fitted(bench, max_words, quick).map(Test::Cooperation);
    arithmetic.chain(std::iter::once_with(cooperation))
}
