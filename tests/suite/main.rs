//! Black-box tests of the built exporter, a module per subject. `make test` runs them.

#[path = "../rig/mod.rs"]
mod rig;

mod addresses;
mod agreement;
mod blips;
mod burn_in;
mod busy_or_broken;
mod cards;
mod check;
mod clear;
mod daemon;
mod dashboards;
mod doctor;
mod drivers;
mod endpoint;
mod events;
mod exposition;
mod feature_file;
mod identity;
mod inventory;
mod known_answers;
mod layers;
mod limits;
mod links;
mod list;
mod machines;
mod one_shot;
mod own_trouble;
mod pause;
mod probe;
mod probe_failures;
mod probe_skips;
mod problems;
mod readiness;
mod runtimes;
mod selection;
mod status_page;
mod sysfs;
mod test_driver;
mod textfile;
mod typing;
mod web_config;
mod workers;
mod wrong_results;
