//! Basic authentication against bcrypt hashes.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::HeaderMap;
use hyper::header::AUTHORIZATION;
use ring::hmac;
use ring::rand::SystemRandom;
use tokio::sync::Mutex;
use tokio::task::spawn_blocking;
use tokio::time::error::Elapsed;
use tokio::time::timeout;

use super::connections::Host;

const MAX_WAIT: Duration = Duration::from_secs(10);

/// Each user's hash.
#[derive(Default, derive_more::Deref)]
pub struct Users(BTreeMap<String, String>);

impl Users {
    pub fn new(listed: BTreeMap<String, Option<String>>) -> Result<Self> {
        let mut users = BTreeMap::new();
        for (name, hash) in listed {
            ensure!(
                !name.contains(':'),
                "a name cannot hold a colon: is a space missing after it?"
            );
            let hash = hash.unwrap_or_default().trim().to_owned();
            let parts = hash.parse::<bcrypt::HashParts>();
            ensure!(
                parts.is_ok_and(|parts| (4..=31).contains(&parts.get_cost())),
                "{name:?} needs a bcrypt hash; `htpasswd -nBC 10 NAME` makes one"
            );
            users.insert(name, hash);
        }
        Ok(Self(users))
    }
}

/// A name and a password, and the hash to try them against.
pub struct Claim {
    /// None for a name that is not listed.
    user: Option<String>,
    password: Vec<u8>,
    hash: String,
    /// Stands for the name, the password and the hash, and gives none of them away.
    fingerprint: hmac::Tag,
}

pub struct Logins {
    secret: hmac::Key,
    /// The fingerprint of each user's last good login.
    good: RefCell<HashMap<String, hmac::Tag>>,
    hashing: Arc<Mutex<()>>,
}

impl Logins {
    pub fn new() -> Result<Self> {
        let secret = hmac::Key::generate(hmac::HMAC_SHA256, &SystemRandom::new());
        Ok(Self {
            secret: secret.map_err(|_| anyhow!("the system gives no random numbers"))?,
            good: RefCell::default(),
            hashing: Arc::default(),
        })
    }

    /// None without well-formed credentials.
    pub fn claim(&self, headers: &HeaderMap, users: &Users) -> Option<Claim> {
        let (scheme, encoded) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
        let credentials = BASE64_STANDARD.decode(encoded.trim()).ok();
        let credentials = credentials.filter(|_| scheme.eq_ignore_ascii_case("Basic"))?;
        let colon = credentials.iter().position(|&byte| byte == b':')?;
        let (name, password) = (&credentials[..colon], &credentials[colon + 1..]);

        // An unknown name borrows a real user's hash, always the same one, so that the time it
        // takes is one that a known name takes, whatever costs the file mixes.
        let lot = usize::from(hmac::sign(&self.secret, name).as_ref()[0]);
        let decoy = users.values().nth(lot.checked_rem(users.len())?)?;
        let listed = str::from_utf8(name)
            .ok()
            .and_then(|name| users.get_key_value(name));
        let hash = listed.map_or(decoy, |(_, hash)| hash);
        Some(Claim {
            user: listed.map(|(name, _)| name.clone()),
            password: password.into(),
            hash: hash.clone(),
            fingerprint: hmac::sign(&self.secret, &[hash.as_bytes(), &credentials].concat()),
        })
    }

    /// The comparison may take its time: without the secret, nobody can steer a fingerprint.
    pub fn remembers(&self, claim: &Claim) -> bool {
        let good = self.good.borrow();
        let last = claim.user.as_ref().and_then(|user| good.get(user));
        last.is_some_and(|last| last.as_ref() == claim.fingerprint.as_ref())
    }

    /// Hashes off the serving thread, one password at a time, with hosts taking turns.
    pub async fn check(&self, claim: Claim, host: &Host) -> Result<bool, Elapsed> {
        let queue = async {
            let turn = host.login_turn.lock().await;
            (turn, Arc::clone(&self.hashing).lock_owned().await)
        };
        let (_turn, hashing) = timeout(MAX_WAIT, queue).await?;
        if self.remembers(&claim) {
            return Ok(true);
        }
        let verdict = spawn_blocking(move || {
            // Held here, since the hashing goes on when the connection is closed.
            let _hashing = hashing;
            bcrypt::verify(claim.password, &claim.hash)
        });
        let (Ok(Ok(true)), Some(user)) = (verdict.await, claim.user) else {
            return Ok(false);
        };
        self.good.borrow_mut().insert(user, claim.fingerprint);
        Ok(true)
    }
}
