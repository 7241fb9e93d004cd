//! The daemon's and the commands' monitors on one real directory, with real sockets and locks. Only
//! the workers are left out: their updates are fed in.

mod host;
mod model;
mod stories;
