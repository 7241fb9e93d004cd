//! The endpoint. It sees the latest snapshot and nothing behind it.

mod api;
mod connections;
mod content;
mod deadline;
mod flags;
mod gzip;
mod listen;
mod routes;
mod server;

pub use api::DeviceJson;
pub use flags::WebFlags;
pub use server::Server;
