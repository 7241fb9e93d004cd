//! Each test is a story of one host, told in steps, with no process and no clock.

mod cards;
mod causes;
mod flapping;
mod hardware;
mod host;
mod lasting;
mod probes;
mod properties;
mod signs;
mod step;
mod week;

/// One test for each story.
macro_rules! stories {
    ($($name:ident: [$($step:expr),* $(,)?];)*) => {$(
        #[test]
        fn $name() {
            #[allow(unused_imports, reason = "not every story has a number of minutes or a failure")]
            use {super::step::Step::*, crate::model::{Errors::*, FailureReason::*, Flag::*, Restraint::*}};
            super::host::Host::default().tell(&[$($step),*]);
        }
    )*};
}
use stories;
