//! The keys of exporter-toolkit's web configuration.
//!
//! As there, a key that is null or empty counts as absent.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, Deserializer};
use serde_path_to_error::Track;
use serde_saphyr::UserMessageFormatter;
use strum::Display;

use crate::http::rate_limit::Rate;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WebConfig {
    #[serde(deserialize_with = "or_default")]
    pub tls_server_config: TlsSection,
    #[serde(deserialize_with = "or_default")]
    pub http_server_config: HttpSection,
    #[serde(deserialize_with = "or_default")]
    pub basic_auth_users: BTreeMap<String, Option<String>>,
    #[serde(deserialize_with = "or_default")]
    pub rate_limit: RateSection,
}

#[derive(Default, Deserialize, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub struct TlsSection {
    #[serde(deserialize_with = "or_default")]
    pub cert: String,
    #[serde(deserialize_with = "or_default")]
    pub cert_file: String,
    #[serde(deserialize_with = "or_default")]
    pub key: String,
    #[serde(deserialize_with = "or_default")]
    pub key_file: String,
    #[serde(deserialize_with = "or_default")]
    pub client_ca: String,
    #[serde(deserialize_with = "or_default")]
    pub client_ca_file: String,
    #[serde(deserialize_with = "or_default")]
    pub client_auth_type: String,
    pub client_allowed_sans: Option<Vec<String>>,
    pub min_version: Option<Version>,
    pub max_version: Option<Version>,
    #[serde(deserialize_with = "or_default")]
    pub cipher_suites: Vec<String>,
    pub prefer_server_cipher_suites: Option<bool>,
    #[serde(deserialize_with = "or_default")]
    pub curve_preferences: Vec<String>,
}

#[derive(Clone, Copy, Deserialize, Display, PartialEq, PartialOrd)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE")]
pub enum Version {
    Tls10,
    Tls11,
    Tls12,
    Tls13,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HttpSection {
    pub http2: Option<bool>,
    #[serde(deserialize_with = "or_default")]
    pub headers: BTreeMap<String, Option<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RateSection {
    interval: Option<String>,
    #[serde(deserialize_with = "or_default")]
    burst: u32,
}

impl WebConfig {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        // A quotation from the file could put a key or a hash into the log.
        let options = serde_saphyr::options! { with_snippet: false };
        let mut track = Track::new();
        // Unlike a slice, a reader is decoded by its byte order mark.
        let parsed =
            serde_saphyr::with_deserializer_from_reader_with_options(bytes, options, |yaml| {
                or_default(serde_path_to_error::Deserializer::new(yaml, &mut track))
            });
        parsed.map_err(|error| {
            let error = anyhow!(error.render_with_formatter(&UserMessageFormatter));
            match track.path() {
                key if key.iter().next().is_some() => error.context(key),
                _ => error,
            }
        })
    }
}

impl RateSection {
    pub fn rate(&self) -> Result<Option<Rate>> {
        let (text, burst) = (self.interval.as_deref().unwrap_or("0"), self.burst);
        let interval = match text.parse() {
            // Go's unit for a bare number.
            Ok(nanoseconds) => Duration::from_nanos(nanoseconds),
            Err(_) => humantime::parse_duration(text).with_context(|| {
                format!("interval: {text:?} is no duration such as 100ms or 1s")
            })?,
        };
        if interval.is_zero() {
            return Ok(None);
        }
        ensure!(burst > 0, "burst must be 1 or more, or no request passes");
        Ok(Some(Rate { interval, burst }))
    }
}

fn or_default<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Default + Deserialize<'de>,
{
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}
