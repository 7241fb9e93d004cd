//! Tests that take minutes, need root or need large downloads. Each is `#[ignore]`d, and
//! `make test-slow` runs them.

#[path = "../rig/mod.rs"]
mod rig;
