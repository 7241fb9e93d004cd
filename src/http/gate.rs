//! What stands before every route: the web configuration's logins and rate limit.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use hyper::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use hyper::{HeaderMap, StatusCode};

use super::config::{Config, Policy};
use super::connections::Host;
use super::login::Logins;
use super::rate_limit::Bucket;
use super::routes::{self, Response};

/// How long requests on open connections go by without a look at the files.
const RELOAD_EVERY: Duration = Duration::from_secs(1);

pub struct Gate {
    config: RefCell<Config>,
    reloaded: Cell<Instant>,
    logins: Logins,
    served: Bucket,
    /// Counted apart, so that wrong passwords cannot use up the scraper's share.
    strangers: Bucket,
}

pub enum Refusal {
    NoLogin,
    TooOften { wait: Duration },
    TooManyLogins,
}

impl Gate {
    pub fn new(config: Config) -> Result<Self> {
        Ok(Self {
            config: RefCell::new(config),
            reloaded: Cell::new(Instant::now()),
            logins: Logins::new()?,
            served: Bucket::default(),
            strangers: Bucket::default(),
        })
    }

    pub fn policy_for_connection(&self) -> Arc<Policy> {
        let mut config = self.config.borrow_mut();
        config.reload();
        self.reloaded.set(Instant::now());
        Arc::clone(&config.policy)
    }

    pub fn policy_for_request(&self) -> Arc<Policy> {
        if self.reloaded.get().elapsed() >= RELOAD_EVERY {
            return self.policy_for_connection();
        }
        Arc::clone(&self.config.borrow().policy)
    }

    pub async fn admit(
        &self,
        headers: &HeaderMap,
        host: &Host,
        policy: &Policy,
    ) -> Result<(), Refusal> {
        let take_from = |bucket: &Bucket| {
            let take = |rate| bucket.take(rate, Instant::now());
            (policy.rate.map_or(Ok(()), take)).map_err(|wait| Refusal::TooOften { wait })
        };
        if !policy.users.is_empty() {
            let claim = self.logins.claim(headers, &policy.users);
            if !claim.as_ref().is_some_and(|it| self.logins.remembers(it)) {
                take_from(&self.strangers)?;
                let check = self.logins.check(claim.ok_or(Refusal::NoLogin)?, host);
                // Boxed, or every request would carry this rare path's state.
                match Box::pin(check).await {
                    Ok(true) => {}
                    Ok(false) => return Err(Refusal::NoLogin),
                    Err(_) => return Err(Refusal::TooManyLogins),
                }
            }
        }
        take_from(&self.served)
    }
}

impl Refusal {
    pub fn response(self) -> Response {
        match self {
            Self::NoLogin => routes::with(
                routes::text(StatusCode::UNAUTHORIZED, "A valid login is needed.\n"),
                WWW_AUTHENTICATE,
                r#"Basic realm="opencl-exporter", charset="UTF-8""#,
            ),
            Self::TooOften { wait } => {
                let status = StatusCode::TOO_MANY_REQUESTS;
                let mut response = routes::text(status, "The rate limit is reached.\n");
                let seconds = wait.as_secs().saturating_add(1);
                response.headers_mut().insert(RETRY_AFTER, seconds.into());
                response
            }
            Self::TooManyLogins => routes::text(
                StatusCode::SERVICE_UNAVAILABLE,
                "Too many logins wait to be checked.\n",
            ),
        }
    }
}
