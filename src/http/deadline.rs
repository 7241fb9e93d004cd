//! How long a client may take over each step, at the cost of no timer for each request.

use std::cell::Cell;
use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::time::{Instant, sleep_until};

const REQUEST_TIME: Duration = Duration::from_secs(10);
/// Above the longest scrape interval that Prometheus advises, so that it keeps its connection.
const IDLE_TIME: Duration = Duration::from_secs(150);

#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    /// A TLS handshake or a request is due, or partly here. More bytes buy no more time.
    Receiving,
    /// A request has come. The client takes its answer, and may then begin another.
    Served,
}

pub struct Deadline(Cell<(Phase, Instant)>);

impl Deadline {
    pub fn start() -> Self {
        Self(Cell::new((Phase::Receiving, Instant::now())))
    }

    pub fn enter(&self, phase: Phase) {
        self.0.set((phase, Instant::now()));
    }

    pub fn last_progress(&self) -> Instant {
        self.0.get().1
    }

    pub async fn passed(&self) {
        loop {
            let due = match self.0.get() {
                (Phase::Receiving, since) => since + REQUEST_TIME,
                (Phase::Served, since) => since + IDLE_TIME,
            };
            let now = Instant::now();
            if due <= now {
                return;
            }
            // A phase that begins during this sleep cannot run out before the sleep does.
            sleep_until(due.min(now + REQUEST_TIME)).await;
        }
    }
}

/// A stream that starts the clock at the first byte of each later request.
pub struct Timed<'a, S> {
    pub stream: S,
    pub deadline: &'a Deadline,
}

impl<S: AsyncRead + Unpin> AsyncRead for Timed<'_, S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        ready!(Pin::new(&mut self.stream).poll_read(context, buffer))?;
        if self.deadline.0.get().0 == Phase::Served {
            self.deadline.enter(Phase::Receiving);
        }
        Poll::Ready(Ok(()))
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Timed<'_, S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(context, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        pieces: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write_vectored(context, pieces)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
