//! A Prometheus exporter for OpenCL devices. `docs/architecture.md` shows how the parts fit.

mod api;
mod cli;
mod daemon;
#[cfg(test)]
mod fixtures;
mod health;
mod host;
mod http;
mod metrics;
mod model;
mod monitor;
mod opencl;
mod os;
mod properties;
mod round;
mod state;
mod store;
mod worker;

fn main() -> std::process::ExitCode {
    os::panics::end_the_process();
    os::enter(cli::run)
}
