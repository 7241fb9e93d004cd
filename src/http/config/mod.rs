//! `--web.config.file`: the policy that it sets, kept in step with the file.

mod algorithms;
mod client_auth;
mod files;
mod schema;
mod tls;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use hyper::HeaderMap;
use hyper::header::{HeaderName, HeaderValue};

use super::login::Users;
use super::rate_limit::Rate;
use client_auth::ClientRule;
use files::Files;
use schema::WebConfig;
use tls::Tls;

/// The headers that the format allows, with their values where those are a fixed few.
const HEADERS: [(&str, &[&str]); 5] = [
    ("Content-Security-Policy", &[]),
    ("Strict-Transport-Security", &[]),
    ("X-Content-Type-Options", &["nosniff"]),
    ("X-Frame-Options", &["deny", "sameorigin"]),
    ("X-XSS-Protection", &[]),
];

/// The default is the open endpoint of a daemon that was given no file.
#[derive(Default)]
pub struct Policy {
    pub tls: Option<Tls>,
    pub users: Users,
    pub headers: HeaderMap,
    pub rate: Option<Rate>,
}

#[derive(Default)]
pub struct Config {
    path: Option<PathBuf>,
    files: Files,
    pub policy: Arc<Policy>,
}

impl Config {
    pub fn load(path: Option<&Path>) -> Result<Self> {
        let mut config = Self::default();
        if let Some(path) = path {
            let policy = Policy::read(path, &mut config.files)
                .with_context(|| format!("--web.config.file {}", path.display()))?;
            policy.announce(path);
            config.path = Some(path.into());
            config.policy = Arc::new(policy);
        }
        Ok(config)
    }

    /// Takes up a change of the files. A bad one is logged once, and the last good policy stays.
    pub fn reload(&mut self) {
        let Some(path) = self.path.as_deref().filter(|_| self.files.have_changed()) else {
            return;
        };
        self.files = Files::default();
        match Policy::read(path, &mut self.files).and_then(|new| new.succeed(&self.policy)) {
            Ok(policy) => {
                policy.announce(path);
                self.policy = Arc::new(policy);
            }
            Err(error) => tracing::error!(
                file = %path.display(),
                error = format!("{error:#}"),
                "web configuration refused; the last good one stays in force"
            ),
        }
    }
}

impl Policy {
    fn read(path: &Path, files: &mut Files) -> Result<Self> {
        let config = WebConfig::parse(&files.read(path)?)?;
        let folder = path.parent().unwrap_or(Path::new(""));
        let tls = Tls::new(&config.tls_server_config, folder, files);
        let tls = tls.context("tls_server_config")?;
        if tls.is_some() && config.http_server_config.http2 == Some(true) {
            tracing::info!("http2 has no effect: clients negotiate HTTP/1.1");
        }
        Ok(Self {
            tls,
            users: Users::new(config.basic_auth_users).context("basic_auth_users")?,
            headers: headers(&config.http_server_config.headers)
                .context("http_server_config: headers")?,
            rate: config.rate_limit.rate().context("rate_limit")?,
        })
    }

    /// A file that is empty or half written is valid YAML too, so no reload may lift a guard.
    fn succeed(self, old: &Self) -> Result<Self> {
        for ((guard, was_on), (_, is_on)) in old.guards().into_iter().zip(self.guards()) {
            ensure!(
                is_on || !was_on,
                "it would turn off {guard}; if that is meant, restart the exporter"
            );
        }
        Ok(self)
    }

    fn guards(&self) -> [(&'static str, bool); 5] {
        let clients = self.client_rule();
        let requires = clients.is_some_and(ClientRule::requires);
        let verifies = clients.is_some_and(ClientRule::verifies);
        let limits_names = clients.is_some_and(ClientRule::limits_names);
        [
            ("TLS", self.tls.is_some()),
            ("logins", !self.users.is_empty()),
            ("client certificates", requires),
            ("the check of client certificates", verifies),
            ("client_allowed_sans", limits_names),
        ]
    }

    /// Whether a connection that was let in under `earlier` would be let in now.
    pub fn admits_like(&self, earlier: &Self) -> bool {
        std::ptr::eq(self, earlier) || self.client_rule() == earlier.client_rule()
    }

    fn client_rule(&self) -> Option<&ClientRule> {
        self.tls.as_ref().map(|tls| &tls.clients)
    }

    fn announce(&self, path: &Path) {
        let file = path.display();
        if self.tls.is_none() && self.users.is_empty() {
            return tracing::warn!(%file, "web configuration has neither TLS nor logins");
        }
        tracing::info!(
            %file,
            tls = self.tls.is_some(),
            client_certificates = self.client_rule().is_some_and(ClientRule::requires),
            logins = !self.users.is_empty(),
            "web configuration loaded"
        );
    }
}

fn headers(configured: &BTreeMap<String, Option<String>>) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    for (name, value) in configured {
        let known = HEADERS.iter().find(|row| row.0.eq_ignore_ascii_case(name));
        let Some((_, choices)) = known else {
            let names = HEADERS.map(|(name, _)| name).join(", ");
            bail!("{name:?} cannot be set; only {names} can");
        };
        let value = value.as_deref().unwrap_or_default().trim();
        if value.is_empty() {
            continue;
        }
        ensure!(
            choices.is_empty() || choices.iter().any(|it| it.eq_ignore_ascii_case(value)),
            "{name} must be {}, not {value:?}",
            choices.join(" or ")
        );
        // A block scalar has line breaks, which a header cannot.
        let value = HeaderValue::try_from(value.replace(['\r', '\n'], " "));
        let value = value.with_context(|| format!("{name} has a control character"))?;
        headers.insert(HeaderName::try_from(name)?, value);
    }
    Ok(headers)
}
