//! The `--web.*` flags.

use std::fmt;
use std::net::{Ipv6Addr, SocketAddr};
use std::path::PathBuf;
use std::str::FromStr;

use clap::{Args, ValueHint};
use hyper::http::uri::PathAndQuery;

use super::routes::Route;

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
        value_delimiter = ',',
        help_heading = "Web"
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
        value_parser = telemetry_path,
        help_heading = "Web"
    )]
    pub(super) telemetry_path: String,

    /// A YAML file that turns on TLS, client certificates, logins or a rate limit
    ///
    /// It has the format of Prometheus's exporter-toolkit, as for node_exporter. Paths in it are
    /// relative to the file. Changes to it and to the certificates apply without a restart.
    #[arg(
        long = "web.config.file",
        value_name = "FILE",
        value_hint = ValueHint::FilePath,
        help_heading = "Web"
    )]
    pub(super) config_file: Option<PathBuf>,

    /// Serve on the sockets that systemd passes in, and ignore the listen addresses
    ///
    /// For a service that is started by a `.socket` unit with `ListenStream=`.
    #[arg(
        long = "web.systemd-socket",
        value_parser = clap::builder::BoolishValueParser::new(),
        help_heading = "Web"
    )]
    pub(super) systemd_socket: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ListenAddress {
    Everywhere { port: u16 },
    Numeric(SocketAddr),
    Named { host: String, port: u16 },
}

impl FromStr for ListenAddress {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const FORMS: &str = "write :10146, 127.0.0.1:10146, HOST:10146 or [::1]:10146";
        let text = text.trim();
        if let Ok(address) = text.parse() {
            return Ok(Self::Numeric(address));
        }
        let (host, port) = text
            .rsplit_once(':')
            .ok_or_else(|| format!("a colon and a port must end the address; {FORMS}"))?;
        let port = port
            .parse()
            .map_err(|_| format!("{port:?} is no port from 0 to 65535; {FORMS}"))?;
        let in_a_name = |c: char| c.is_ascii_alphanumeric() || matches!(c, '.' | '-' | '_');
        match link_local(host) {
            _ if host.is_empty() => Ok(Self::Everywhere { port }),
            Some(host) => Ok(Self::Named { host, port }),
            None if host.chars().all(in_a_name) => {
                let host = host.to_owned();
                Ok(Self::Named { host, port })
            }
            None => Err(format!("{host:?} is no address or host name; {FORMS}")),
        }
    }
}

/// `[fe80::1%eth0]` without its brackets: the resolver knows the interface's number.
fn link_local(host: &str) -> Option<String> {
    let inside = host.strip_prefix('[')?.strip_suffix(']')?;
    let (address, _interface) = inside.split_once('%')?;
    address.parse::<Ipv6Addr>().ok().map(|_| inside.to_owned())
}

impl fmt::Display for ListenAddress {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Everywhere { port } => write!(formatter, ":{port}"),
            Self::Numeric(address) => address.fmt(formatter),
            Self::Named { host, port } => write!(formatter, "{host}:{port}"),
        }
    }
}

fn telemetry_path(text: &str) -> Result<String, &'static str> {
    let is_a_path = PathAndQuery::from_str(text).is_ok_and(|parsed| parsed.path() == text);
    if !text.starts_with('/') || !text.is_ascii() || !is_a_path {
        return Err("write a URL's path, such as /metrics: a leading slash, and no space, ? or #");
    }
    if text != "/" && Route::fixed(text).is_some() {
        return Err("another route has this path");
    }
    Ok(text.to_owned())
}
