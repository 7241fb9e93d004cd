//! One connection, from its handshake to its last answer.

use std::cell::{Cell, RefCell};
use std::io;
use std::rc::Rc;
use std::time::{Duration, Instant};

use hyper::header::CONTENT_SECURITY_POLICY;
use hyper::http::request::Parts;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use socket2::SockRef;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::config::Policy;
use super::connections::Client;
use super::content::Content;
use super::deadline::Phase;
use super::gate::Gate;
use super::page::Style;
use super::routes::{self, Response};

const MAX_HEADER_BYTES: usize = 16 * 1024;
/// What a client that does not read can make TLS hold for it: one record.
const TLS_BUFFER_BYTES: usize = 16 * 1024;
/// What it can make the kernel hold, which would otherwise be megabytes.
const UNSENT_BYTES: u32 = 128 * 1024;
const LINGER_TIME: Duration = Duration::from_secs(1);
const LINGER_BYTES: u64 = 1024 * 1024;
const WARN_EVERY: Duration = Duration::from_secs(60);

const USE_HTTPS: &[u8] = b"HTTP/1.0 400 Bad Request\r\n\r\nThis port speaks HTTPS only.\n";

/// What all connections share. They run on one thread, so nothing is locked.
pub struct Endpoint {
    content: RefCell<Content>,
    gate: Gate,
    last_warning: Cell<Option<Instant>>,
}

impl Endpoint {
    pub fn new(content: Content, gate: Gate) -> Self {
        Self {
            content: RefCell::new(content),
            gate,
            last_warning: Cell::default(),
        }
    }

    pub async fn serve(self: Rc<Self>, mut stream: TcpStream, client: Rc<Client>) {
        if let Err(error) = self.converse(&mut stream, &client).await {
            tracing::debug!(client = %client.host.address, %error, "a connection failed");
            let _best_effort = timeout(LINGER_TIME, linger(stream)).await;
        }
    }

    async fn converse(&self, stream: &mut TcpStream, client: &Client) -> io::Result<()> {
        stream.set_nodelay(true)?;
        // Sandboxed kernels may lack the option, and it is only a bound.
        let _best_effort = crate::os::limit_unsent(&SockRef::from(&*stream), UNSENT_BYTES);
        // A client that says nothing costs no buffer.
        let mut first_byte = [0];
        if stream.peek(&mut first_byte).await? == 0 {
            return Ok(());
        }
        let policy = self.gate.policy_for_connection();
        let mut stream = client.deadline.watch(stream);
        let Some(tls) = &policy.tls else {
            return Box::pin(self.speak_http(stream, client, &policy)).await;
        };
        if first_byte[0].is_ascii_uppercase() {
            stream.write_all(USE_HTTPS).await?;
            return Err(io::Error::other("plain HTTP to a TLS port"));
        }
        let handshake = Box::pin(tls.acceptor.accept(stream)).await;
        let mut stream = handshake.inspect_err(|error| self.warn_of_handshake(client, error))?;
        stream.get_mut().1.set_buffer_limit(Some(TLS_BUFFER_BYTES));
        client.deadline.enter(Phase::Receiving);
        Box::pin(self.speak_http(stream, client, &policy)).await
    }

    async fn speak_http(
        &self,
        stream: impl AsyncRead + AsyncWrite + Unpin,
        client: &Client,
        admitted_by: &Policy,
    ) -> io::Result<()> {
        let respond =
            |request: hyper::Request<_>| self.respond(request.into_parts().0, client, admitted_by);
        http1::Builder::new()
            .max_header_size(MAX_HEADER_BYTES)
            .max_buf_size(MAX_HEADER_BYTES)
            .half_close(true)
            .serve_connection(TokioIo::new(stream), service_fn(respond))
            .await
            .map_err(io::Error::other)
    }

    /// An error closes the connection, and HTTP clients then ask again on a new one.
    async fn respond(
        &self,
        request: Parts,
        client: &Client,
        admitted_by: &Policy,
    ) -> Result<Response, &'static str> {
        client.deadline.enter(Phase::Served);
        let policy = self.gate.policy_for_request();
        if !policy.admits_like(admitted_by) {
            return Err("the rules for TLS clients have changed");
        }
        let admission = self.gate.admit(&request.headers, &client.host, &policy);
        let mut response = match admission.await {
            Err(refusal) => refusal.response(),
            Ok(()) => {
                let style = if policy.headers.contains_key(CONTENT_SECURITY_POLICY) {
                    Style::Linked
                } else {
                    Style::Inline
                };
                routes::answer(&request, style, &mut self.content.borrow_mut())
            }
        };
        for (name, value) in &policy.headers {
            response.headers_mut().insert(name, value.clone());
        }
        Ok(response)
    }

    /// Whoever sets up TLS needs the cause, but a stranger must not be able to fill the log.
    fn warn_of_handshake(&self, client: &Client, error: &io::Error) {
        let last = self.last_warning.get();
        if last.is_none_or(|last| last.elapsed() >= WARN_EVERY) {
            self.last_warning.set(Some(Instant::now()));
            tracing::warn!(client = %client.host.address, %error, "a TLS handshake failed");
        }
    }
}

/// To close with bytes unread would reset the connection, and the client could lose its refusal.
async fn linger(mut stream: TcpStream) -> io::Result<u64> {
    stream.shutdown().await?;
    tokio::io::copy(&mut stream.take(LINGER_BYTES), &mut tokio::io::sink()).await
}
