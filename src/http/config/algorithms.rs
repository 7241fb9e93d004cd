//! TLS versions, cipher suites and curves, from Go's names to rustls.
//!
//! Each setting says what is allowed, so to offer less honours it. It is an error only when
//! nothing that it allows can be offered.

use anyhow::{Result, bail, ensure};
use rustls::crypto::ring::{self, cipher_suite, kx_group};
use rustls::crypto::{CryptoProvider, SupportedKxGroup};
use rustls::version::{TLS12, TLS13};
use rustls::{SupportedCipherSuite, SupportedProtocolVersion};

use super::schema::{TlsSection, Version};

/// None for what Go has and rustls does not.
type Table<T> = [(&'static str, Option<T>)];

#[rustfmt::skip]
static SUITES: &Table<SupportedCipherSuite> = &[
    ("TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256", Some(cipher_suite::TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256)),
    ("TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384", Some(cipher_suite::TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384)),
    ("TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256", Some(cipher_suite::TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256)),
    ("TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256", Some(cipher_suite::TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256)),
    ("TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384", Some(cipher_suite::TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384)),
    ("TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256", Some(cipher_suite::TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256)),
    ("TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA", None),
    ("TLS_ECDHE_ECDSA_WITH_AES_256_CBC_SHA", None),
    ("TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA", None),
    ("TLS_ECDHE_RSA_WITH_AES_256_CBC_SHA", None),
    ("TLS_ECDHE_RSA_WITH_3DES_EDE_CBC_SHA", None),
    ("TLS_RSA_WITH_AES_128_CBC_SHA", None),
    ("TLS_RSA_WITH_AES_256_CBC_SHA", None),
    ("TLS_RSA_WITH_AES_128_GCM_SHA256", None),
    ("TLS_RSA_WITH_AES_256_GCM_SHA384", None),
    ("TLS_RSA_WITH_3DES_EDE_CBC_SHA", None),
];

/// Go takes these names, and offers all three whatever the list says.
const TLS13_SUITES: [&str; 3] = [
    "TLS_AES_128_GCM_SHA256",
    "TLS_AES_256_GCM_SHA384",
    "TLS_CHACHA20_POLY1305_SHA256",
];

static CURVES: &Table<&dyn SupportedKxGroup> = &[
    ("X25519", Some(kx_group::X25519)),
    ("CurveP256", Some(kx_group::SECP256R1)),
    ("CurveP384", Some(kx_group::SECP384R1)),
    ("CurveP521", None),
];

pub fn versions(section: &TlsSection) -> Result<Vec<&'static SupportedProtocolVersion>> {
    let min = section.min_version.unwrap_or(Version::Tls12);
    let max = section.max_version.unwrap_or(Version::Tls13);
    ensure!(
        max >= Version::Tls12,
        "max_version: {max} cannot be honoured; only TLS12 and TLS13 are spoken"
    );
    ensure!(min <= max, "min_version {min} is above max_version {max}");
    if min < Version::Tls12 {
        tracing::warn!("min_version allows {min}, but TLS12 is the oldest that is spoken");
    }
    let spoken = [(Version::Tls12, &TLS12), (Version::Tls13, &TLS13)].into_iter();
    let allowed = spoken.filter(|(version, _)| (min..=max).contains(version));
    Ok(allowed.map(|(_, version)| version).collect())
}

pub fn provider(section: &TlsSection) -> Result<CryptoProvider> {
    #[allow(
        deprecated,
        reason = "ring has no post-quantum key exchange, but it builds with only a C compiler"
    )]
    let mut provider = ring::default_provider();
    if !section.cipher_suites.is_empty() {
        let mut names = section.cipher_suites.clone();
        names.retain(|name| !TLS13_SUITES.contains(&name.as_str()));
        let chosen = choose("cipher_suites", &names, SUITES)?;
        let tls12_is_off = section.min_version == Some(Version::Tls13);
        let tls13_is_meant = names.is_empty() && section.max_version != Some(Version::Tls12);
        if chosen.is_empty() && !tls12_is_off && !tls13_is_meant {
            return none_left("cipher_suites", &section.cipher_suites, SUITES);
        }
        (provider.cipher_suites).retain(|suite| suite.tls13().is_some());
        provider.cipher_suites.extend(chosen);
    }
    if !section.curve_preferences.is_empty() {
        provider.kx_groups = choose("curve_preferences", &section.curve_preferences, CURVES)?;
        if provider.kx_groups.is_empty() {
            return none_left("curve_preferences", &section.curve_preferences, CURVES);
        }
    }
    Ok(provider)
}

fn choose<T: Copy>(key: &str, names: &[String], table: &Table<T>) -> Result<Vec<T>> {
    let mut chosen = Vec::new();
    for name in names {
        match table.iter().find(|(known, _)| known == name) {
            Some((_, Some(algorithm))) => chosen.push(*algorithm),
            Some((_, None)) => tracing::warn!("{key} allows {name}, which is not offered"),
            None => bail!("{key}: {name:?} is unknown; choose from {}", offered(table)),
        }
    }
    Ok(chosen)
}

fn none_left<T>(key: &str, names: &[String], table: &Table<T>) -> Result<CryptoProvider> {
    let (names, offered) = (names.join(", "), offered(table));
    bail!("{key}: {names} cannot be honoured; add one of {offered}")
}

fn offered<T>(table: &Table<T>) -> String {
    let offered = table.iter().filter(|(_, algorithm)| algorithm.is_some());
    Vec::from_iter(offered.map(|(name, _)| *name)).join(", ")
}
