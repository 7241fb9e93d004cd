//! Holds the verdict. This is the only part that knows whether a daemon runs: the daemon opens a
//! `DaemonMonitor`, and a command opens a `Monitor`, asks, and prints.

mod changes;
mod command;
mod daemon;
mod keeper;
mod knowledge;
mod socket;
mod survey;
#[cfg(test)]
mod tests;

pub use command::{Monitor, Purpose};
pub use daemon::DaemonMonitor;
pub use socket::ask_daemon;
pub use survey::Tested;
