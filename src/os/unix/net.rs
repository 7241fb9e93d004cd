//! Listening sockets, and the descriptors that connections use up.

use std::io;
use std::net::TcpListener;

use anyhow::{Context, ensure};
use listenfd::ListenFd;
use rustix::net::sockopt::socket_acceptconn;
use rustix::process::{Resource, getrlimit};
use socket2::Socket;

/// Call it also when they are not wanted: it keeps them from the workers.
pub fn passed_listeners() -> impl FnOnce() -> anyhow::Result<Vec<TcpListener>> {
    let passed = sd_notify::listen_fds().map(|descriptors| descriptors.len());
    || {
        let count = passed.context("cannot take systemd's sockets")?;
        ensure!(
            count > 0,
            "systemd passed no socket. Start the service through a .socket unit, or drop the flag"
        );
        let mut sockets = ListenFd::from_env();
        let take = |index| {
            let listener = sockets.take_tcp_listener(index).ok().flatten();
            let listener = listener.filter(|it| socket_acceptconn(it) == Ok(true));
            listener.context(
                "only listening TCP sockets can be used: ListenStream=PORT, with Accept=no",
            )
        };
        (0..count).map(take).collect()
    }
}

/// So that a restart need not wait for the last run's connections to time out.
pub fn allow_rebinding(socket: &Socket) -> io::Result<()> {
    socket.set_reuse_address(true)
}

pub fn limit_unsent(socket: &Socket, bytes: u32) -> io::Result<()> {
    socket.set_tcp_notsent_lowat(bytes)
}

pub fn descriptor_limit() -> Option<u64> {
    getrlimit(Resource::Nofile).current
}

pub fn is_out_of_descriptors(error: &io::Error) -> bool {
    matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE))
}
