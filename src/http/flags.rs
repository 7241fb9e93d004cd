//! The `--web.*` flags.

use std::path::PathBuf;
use std::str::FromStr;

use clap::{Args, ValueHint};
use hyper::http::uri::PathAndQuery;

use super::routes::Route;
use crate::model::ListenAddress;

#[derive(Args, Clone, Debug)]
#[command(about = None, long_about = None)]
pub struct WebFlags {
    /// Where to serve: `:PORT`, `HOST:PORT` or `[IPV6]:PORT`
    ///
    /// `:10146` is every address of this host, IPv4 and IPv6; `127.0.0.1:10146` keeps the endpoint
    /// off the network. Repeat the flag, or use commas, for several. Port 0 takes a free port,
    /// which the log names.
    #[arg(
        long = "web.listen-address",
        value_name = "ADDRESS",
        default_value = ":10146",
        value_delimiter = ','
    )]
    pub(super) listen_addresses: Vec<ListenAddress>,

    /// The path of the metrics
    ///
    /// Prometheus must be given the same one as `metrics_path`. With `/`, the metrics take the
    /// place of the status page.
    #[arg(
        long = "web.telemetry-path",
        value_name = "PATH",
        default_value = "/metrics",
        value_parser = telemetry_path)]
    pub(super) telemetry_path: String,

    /// A YAML file that turns on TLS, client certificates, logins or a rate limit
    ///
    /// It has the format of Prometheus's exporter-toolkit, as for node_exporter. Paths in it are
    /// relative to the file. Changes to it and to the certificates apply without a restart.
    #[arg(
        long = "web.config.file",
        value_name = "FILE",
        value_hint = ValueHint::FilePath)]
    pub(super) config_file: Option<PathBuf>,

    /// Serve on the sockets that systemd passes in, and ignore the listen addresses
    ///
    /// For a service that is started by a `.socket` unit with `ListenStream=`.
    #[arg(
        long = "web.systemd-socket",
        value_parser = clap::builder::BoolishValueParser::new())]
    pub(super) systemd_socket: bool,
}

fn telemetry_path(text: &str) -> Result<String, &'static str> {
    let is_a_path = PathAndQuery::from_str(text).is_ok_and(|parsed| parsed.path() == text);
    if !text.starts_with('/') || !text.is_ascii() || !is_a_path {
        return Err("write a URL's path, such as /metrics: a leading slash, and no space, ? or #");
    }
    if text != "/" && Route::from_str(text).is_ok() {
        return Err("another route has this path");
    }
    Ok(text.to_owned())
}
