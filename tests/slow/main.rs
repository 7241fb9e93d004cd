//! Tests that take minutes, need root or need large downloads. Each is `#[ignore]`d, and
//! `make test-slow` runs them.

#[path = "../rig/mod.rs"]
mod rig;

mod alert_chain;
mod burn_in;
mod cgroups;
mod check;
mod demo;
mod doctor;
mod full_disk;
mod hardware;
mod kills;
mod reboot;
mod rollback;
mod runtimes;
mod slow_devices;
mod standstill;
mod users;
