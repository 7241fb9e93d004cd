//! Every call into a driver. Runs in workers only.

mod arithmetic;
mod bandwidth;
mod bench;
mod burn_in;
mod cooperation;
mod error;
mod kernels;
mod known_answers;
mod layout;
mod loader;
mod memory;
mod pace;
mod probe;
mod query;
mod session;
mod stop;
mod stream;
mod tally;
mod timing;

pub use burn_in::burn_in;
pub use kernels::Attempts;
pub use probe::{probe, small_probe};
pub use query::{Device, enumerate};
pub use stop::Stop;
