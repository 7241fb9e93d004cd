//! The thread that accepts connections and speaks HTTP on them.

use std::cell::RefCell;
use std::convert::Infallible;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{future, io, net, thread};

use anyhow::{Context, Result, ensure};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::LocalSet;

use super::connections::{Client, Connections};
use super::content::Content;
use super::deadline::{Phase, Timed};
use super::{WebFlags, listen, routes};
use crate::model::Snapshot;

const MOST_HEADER_BYTES: usize = 16 * 1024;
const ACCEPT_RETRY: Duration = Duration::from_millis(20);

pub struct Server {
    listeners: Vec<net::TcpListener>,
    telemetry_path: String,
}

/// What all connections share. They run on one thread, so nothing is locked.
struct Endpoint {
    telemetry_path: String,
    content: RefCell<Content>,
    connections: Connections,
}

impl Server {
    /// Loads the web configuration and takes the ports. Clients wait until `spawn`.
    pub fn bind(flags: &WebFlags) -> Result<Self> {
        ensure!(
            flags.config_file.is_none(),
            "--web.config.file is not supported yet"
        );
        let listeners = listen::open(flags)?;
        for listener in &listeners {
            listener.set_nonblocking(true)?;
            let address = listener.local_addr()?;
            tracing::info!(%address, "listening");
        }
        Ok(Self {
            listeners,
            telemetry_path: flags.telemetry_path.clone(),
        })
    }

    /// Serves until the process exits, on a thread that nothing else can hold up.
    pub fn spawn(self, snapshots: watch::Receiver<Arc<Snapshot>>) -> Result<()> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .max_blocking_threads(1)
            .thread_name("login")
            .build()
            .context("cannot start the endpoint")?;
        let listeners = {
            let _inside = runtime.enter();
            let listeners = self.listeners.into_iter().map(TcpListener::from_std);
            listeners.collect::<io::Result<Vec<_>>>()?
        };
        let serve = move || {
            let endpoint = Rc::new(Endpoint {
                telemetry_path: self.telemetry_path,
                content: RefCell::new(Content::new(snapshots)),
                connections: Connections::new(),
            });
            let tasks = LocalSet::new();
            for listener in listeners {
                tasks.spawn_local(accept(listener, Rc::clone(&endpoint)));
            }
            tasks.block_on(&runtime, future::pending::<()>());
        };
        let thread = thread::Builder::new().name("http".into()).spawn(serve);
        thread.map(drop).context("cannot start the endpoint")
    }
}

async fn accept(listener: TcpListener, endpoint: Rc<Endpoint>) {
    let connections = &endpoint.connections;
    loop {
        match listener.accept().await {
            Ok((stream, peer)) => {
                let endpoint = Rc::clone(&endpoint);
                let serve = |client| converse(stream, client, endpoint);
                connections.admit(peer.ip(), serve).await;
            }
            Err(error) => {
                tracing::debug!(%error, "cannot accept a connection");
                connections.close_one().await;
                tokio::time::sleep(ACCEPT_RETRY).await;
            }
        }
    }
}

async fn converse(stream: TcpStream, client: Rc<Client>, endpoint: Rc<Endpoint>) {
    let _best_effort = stream.set_nodelay(true);
    let deadline = &client.deadline;
    let respond = service_fn(|request: hyper::Request<_>| {
        deadline.enter(Phase::Served);
        let content = &mut endpoint.content.borrow_mut();
        content.refresh(Instant::now());
        let response = routes::answer(&request.into_parts().0, &endpoint.telemetry_path, content);
        future::ready(Ok::<_, Infallible>(response))
    });
    let conversation = http1::Builder::new()
        .max_buf_size(MOST_HEADER_BYTES)
        .half_close(true)
        .serve_connection(TokioIo::new(Timed { stream, deadline }), respond);
    if let Err(error) = conversation.await {
        tracing::debug!(client = %client.host.address, %error, "a connection failed");
    }
}
