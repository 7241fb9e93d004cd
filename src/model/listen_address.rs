//! Where the endpoint listens, as a user writes it.

use std::net::{Ipv6Addr, SocketAddr};
use std::str::FromStr;

#[derive(Clone, Debug, PartialEq, derive_more::Display)]
pub enum ListenAddress {
    #[display(":{port}")]
    Everywhere {
        port: u16,
    },
    Numeric(SocketAddr),
    #[display("{host}:{port}")]
    Named {
        host: String,
        port: u16,
    },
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
        let host = match link_local(host) {
            _ if host.is_empty() => return Ok(Self::Everywhere { port }),
            Some(inside) => inside,
            None if host.chars().all(in_a_name) => host.to_owned(),
            None => return Err(format!("{host:?} is no address or host name; {FORMS}")),
        };
        Ok(Self::Named { host, port })
    }
}

/// `[fe80::1%eth0]` without its brackets: the resolver knows the interface's number.
fn link_local(host: &str) -> Option<String> {
    let inside = host.strip_prefix('[')?.strip_suffix(']')?;
    let (address, _interface) = inside.split_once('%')?;
    address.parse::<Ipv6Addr>().ok().map(|_| inside.to_owned())
}
