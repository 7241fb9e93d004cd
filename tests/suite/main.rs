//! Black-box tests of the built exporter, a module per subject. `make test` runs them.

#[path = "../rig/mod.rs"]
mod rig;

mod test_driver;
