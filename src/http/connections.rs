//! A bounded number of open connections, among which a new one always finds room.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::net::IpAddr;
use std::rc::Rc;

use tokio::sync::Mutex;
use tokio::task::{JoinHandle, spawn_local};

use super::deadline::Deadline;

const MAX_CONNECTIONS: usize = 512;

pub struct Connections {
    open: RefCell<Vec<(Rc<Client>, JoinHandle<()>)>>,
    capacity: usize,
}

/// The far end of one connection.
pub struct Client {
    pub host: Rc<Host>,
    pub deadline: Deadline,
}

/// Shared by all connections from one address.
pub struct Host {
    pub address: IpAddr,
    /// Held while one of its logins waits to be checked, so that hosts take turns.
    pub login_turn: Mutex<()>,
}

impl Connections {
    pub fn new() -> Self {
        // Clients get half of the descriptors at most: without the rest no worker could start, and
        // a flood would look like a failing driver.
        let descriptors = crate::os::descriptor_limit();
        let half = descriptors.and_then(|limit| usize::try_from(limit / 2).ok());
        Self {
            open: RefCell::default(),
            capacity: half.unwrap_or(usize::MAX).clamp(1, MAX_CONNECTIONS),
        }
    }

    /// Runs `serve` until it ends, the client's time is up, or its place is needed.
    pub async fn admit<F>(&self, address: IpAddr, serve: impl FnOnce(Rc<Client>) -> F + 'static)
    where
        F: Future<Output = ()>,
    {
        while self.count() >= self.capacity {
            self.close_one().await;
        }
        let client = Rc::new(Client {
            host: self.host(address),
            deadline: Deadline::start(),
        });
        let served = Rc::clone(&client);
        let task = spawn_local(async move {
            tokio::select! {
                biased;
                () = serve(Rc::clone(&served)) => {}
                () = served.deadline.passed() => {}
            }
        });
        self.open.borrow_mut().push((client, task));
    }

    /// Gives back half of the descriptors, when the process has run out of them.
    pub async fn shrink(&self) {
        for _ in 0..self.count().div_ceil(2) {
            self.close_one().await;
        }
    }

    /// Closes the stalest connection of the host that has the most. To refuse the newcomer instead
    /// would let idle clients lock a scrape out.
    async fn close_one(&self) {
        if let Some(task) = self.remove_stalest() {
            task.abort();
            // Only now is its descriptor free.
            let _cancelled = task.await;
        }
    }

    fn remove_stalest(&self) -> Option<JoinHandle<()>> {
        let mut open = self.open.borrow_mut();
        let (index, _) = open.iter().enumerate().max_by_key(|(_, (client, _))| {
            let from_its_host = Rc::strong_count(&client.host);
            (from_its_host, Reverse(client.deadline.last_progress()))
        })?;
        Some(open.swap_remove(index).1)
    }

    fn count(&self) -> usize {
        let mut open = self.open.borrow_mut();
        open.retain(|(_, task)| !task.is_finished());
        open.len()
    }

    fn host(&self, address: IpAddr) -> Rc<Host> {
        let open = self.open.borrow();
        let mut hosts = open.iter().map(|(client, _)| &client.host);
        match hosts.find(|host| host.address == address) {
            Some(known) => Rc::clone(known),
            None => Rc::new(Host {
                address,
                login_turn: Mutex::new(()),
            }),
        }
    }
}
