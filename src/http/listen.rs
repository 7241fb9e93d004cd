//! The listening sockets.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, ToSocketAddrs};

use anyhow::{Context, Result, anyhow};
use socket2::{Domain, Socket, Type};

use super::flags::WebFlags;
use crate::model::ListenAddress;
use crate::os;

const BACKLOG: i32 = 1024;

pub fn open(flags: &WebFlags) -> Result<Vec<TcpListener>> {
    let take_passed = os::passed_listeners();
    if flags.systemd_socket {
        return take_passed().context("--web.systemd-socket");
    }
    let addresses = &flags.listen_addresses;
    let open = |address| bind(address, addresses).map_err(|error| explain(address, &error));
    addresses.iter().map(open).collect()
}

fn bind(address: &ListenAddress, all: &[ListenAddress]) -> io::Result<TcpListener> {
    match address {
        &ListenAddress::Everywhere { port } => {
            match listen((Ipv6Addr::UNSPECIFIED, port).into(), Reach::Ipv4Too) {
                Err(error) if error.kind() != io::ErrorKind::AddrInUse => {
                    listen((Ipv4Addr::UNSPECIFIED, port).into(), Reach::OwnFamily)
                }
                both_families => both_families,
            }
        }
        ListenAddress::Numeric(address) => {
            let takes_ipv4 = |other: &ListenAddress| {
                matches!(other, ListenAddress::Numeric(other)
                    if other.is_ipv4() && other.port() == address.port())
            };
            if all.iter().any(takes_ipv4) {
                listen(*address, Reach::OwnFamily)
            } else {
                listen(*address, Reach::Ipv4Too)
            }
        }
        // Like the exporters written in Go, take one address of a name, and IPv4 for choice.
        ListenAddress::Named { host, port } => {
            let resolved = (host.as_str(), *port).to_socket_addrs()?;
            let address = resolved.min_by_key(SocketAddr::is_ipv6);
            listen(address.ok_or(io::ErrorKind::NotFound)?, Reach::OwnFamily)
        }
    }
}

/// Whom `[::]` serves. The system's default differs from host to host.
#[derive(PartialEq)]
enum Reach {
    OwnFamily,
    Ipv4Too,
}

fn listen(address: SocketAddr, reach: Reach) -> io::Result<TcpListener> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    if address.is_ipv6() {
        socket.set_only_v6(reach == Reach::OwnFamily)?;
    }
    os::allow_rebinding(&socket)?;
    socket.bind(&address.into())?;
    socket.listen(BACKLOG)?;
    Ok(socket.into())
}

fn explain(address: &ListenAddress, error: &io::Error) -> anyhow::Error {
    let remedy = match error.kind() {
        io::ErrorKind::AddrInUse => "Stop the program that has the port, or choose another",
        io::ErrorKind::PermissionDenied => "Choose a port above 1023",
        _ => "Choose an address of this host",
    };
    anyhow!("cannot listen on {address}: {error}. {remedy} with --web.listen-address")
}
