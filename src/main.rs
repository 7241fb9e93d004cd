mod http;
mod metrics;
mod model;
mod properties;

fn main() {}
