//! The thread that accepts connections.

use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{future, io, net, thread};

use anyhow::{Context, Result};
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::LocalSet;

use super::config::Config;
use super::connections::Connections;
use super::content::Content;
use super::endpoint::Endpoint;
use super::gate::Gate;
use super::{Published, WebFlags, listen};

const ACCEPT_RETRY: Duration = Duration::from_millis(20);

pub struct Server {
    listeners: Vec<net::TcpListener>,
    telemetry_path: String,
    gate: Gate,
}

impl Server {
    /// Loads the web configuration and takes the ports. Clients wait until `spawn`.
    pub fn bind(flags: &WebFlags) -> Result<Self> {
        let gate = Gate::new(Config::load(flags.config_file.as_deref())?)?;
        let listeners = listen::open(flags)?;
        for listener in &listeners {
            listener.set_nonblocking(true)?;
            let address = listener.local_addr()?;
            tracing::info!(%address, "listening");
        }
        Ok(Self {
            listeners,
            telemetry_path: flags.telemetry_path.clone(),
            gate,
        })
    }

    /// Serves until the process exits, on a thread that nothing else can hold up.
    pub fn spawn(
        self,
        published: watch::Receiver<Arc<Published>>,
        alive_until: watch::Receiver<Instant>,
    ) -> Result<()> {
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
            let content = Content::new(self.telemetry_path, published, alive_until);
            let endpoint = Rc::new(Endpoint::new(content, self.gate));
            let connections = Rc::new(Connections::new());
            let tasks = LocalSet::new();
            for listener in listeners {
                tasks.spawn_local(accept(listener, connections.clone(), endpoint.clone()));
            }
            tasks.block_on(&runtime, future::pending::<()>());
        };
        let thread = thread::Builder::new().name("http".into()).spawn(serve);
        thread.map(drop).context("cannot start the endpoint")
    }
}

async fn accept(listener: TcpListener, connections: Rc<Connections>, endpoint: Rc<Endpoint>) {
    loop {
        match listener.accept().await {
            Ok((stream, peer)) => {
                let endpoint = Rc::clone(&endpoint);
                let serve = |client| endpoint.serve(stream, client);
                connections.admit(peer.ip().to_canonical(), serve).await;
            }
            Err(error) => {
                tracing::debug!(%error, "cannot accept a connection");
                // First let the open connections be served: one of them may be the scrape.
                tokio::time::sleep(ACCEPT_RETRY).await;
                if crate::os::is_out_of_descriptors(&error) {
                    connections.shrink().await;
                }
            }
        }
    }
}
