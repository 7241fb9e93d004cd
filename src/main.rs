//! A Prometheus exporter for OpenCL devices. `docs/architecture.md` shows how the parts fit.

mod cli;
mod daemon;
mod diagnose;
#[cfg(test)]
mod fixtures;
mod host;
mod http;
mod metrics;
mod model;
mod opencl;
mod properties;
mod protocol;
mod round;
mod schedule;
mod state;
mod store;
mod supervisor;
mod unix;
mod worker;

fn main() -> std::process::ExitCode {
    cli::run()
}
