//! The state directory: what is saved, the requests that wait, holds, locks and stuck workers.

mod directory;
mod file;
mod formats;
pub mod holds;
pub mod inventory;
mod lock;
pub mod requests;
mod reserve;
mod saved;
pub mod stuck;
#[cfg(test)]
mod tests;

pub use directory::{Access, StateDirectory};
pub use file::{parse, replace, to_line};
pub use formats::WrongResults;
pub use lock::{Lock, LockName};
pub use saved::{Loaded, Store};
