//! The endpoint. It sees the latest snapshot and nothing behind it.

mod api;
mod config;
mod connections;
mod content;
mod deadline;
mod endpoint;
mod flags;
mod gate;
mod gzip;
mod listen;
mod login;
mod page;
mod rate_limit;
mod routes;
mod server;

pub use api::DeviceJson;
pub use flags::WebFlags;
pub use server::Server;
