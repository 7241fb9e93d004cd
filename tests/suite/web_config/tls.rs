//! `tls_server_config`.

use std::io::{Read, Write};
use std::sync::Arc;

use rustls::crypto::ring::sign::any_supported_type;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};
use serde_json::json;

use super::site::{
    NO_ANSWER, Site, TLS, host_with_certificates, issue, openssl, self_sign, sign, users,
};
use crate::limits::{client, is_closed};
use crate::rig::{Prometheus, gpu, until};

const FOR_CLIENTS: &str = "extendedKeyUsage=clientAuth";
const TLS12: [&str; 2] = ["--tls-max", "1.2"];
const TLS13: [&str; 1] = ["--tlsv1.3"];

fn mutual(more: &str) -> String {
    format!("{TLS}  client_auth_type: RequireAndVerifyClientCert\n  client_ca_file: ca.pem\n{more}")
}

#[test]
fn prometheus_scrapes_over_mutual_tls_with_a_login() {
    let host = host_with_certificates();
    host.install("nvidia", &gpu(10));
    issue(&host, "client", "ca", "subjectAltName=DNS:scraper.test");
    let site = Site::secure(
        host,
        &(mutual("  client_allowed_sans: [scraper.test]\n") + &users()),
    );
    let file = |name| site.host.path("web").join(name);
    let job = |name, password| {
        json!({
            "job_name": name,
            "scheme": "https",
            "static_configs": [{ "targets": [site.exporter.address] }],
            "basic_auth": { "username": "prometheus", "password": password },
            "tls_config": { "ca_file": file("ca.pem"), "cert_file": file("client.pem"), "key_file": file("client.key") },
        })
    };
    let mut config = Prometheus::config(&[]);
    config["scrape_configs"] = json!([job("right", "secret"), job("wrong", "guess")]);
    let prometheus = Prometheus::start(&config);
    prometheus.until("sum(opencl_device_present{job='right'}) == 10");
    prometheus.until("up{job='wrong'} == 0");
}

#[test]
fn a_tls_port_turns_away_plain_http_and_a_stalled_handshake() {
    let site = Site::secure(host_with_certificates(), TLS);
    let stalled = client(&site.exporter.address, b"\x16\x03\x01\x02\x00");
    assert_eq!(site.status(&[]), 200);
    let plain = site.exporter.get("/metrics");
    assert!(
        plain.status == 400 && plain.text().contains("HTTPS"),
        "{plain:?}"
    );
    until("the handshake is cut off", || is_closed(&stalled));
}

#[test]
fn certificates_may_be_inline_and_saved_on_windows() {
    let host = host_with_certificates();
    issue(&host, "client", "ca", FOR_CLIENTS);
    let inline = |key, file| {
        format!(
            "  {key}: |\n    {}\n",
            host.read(file).replace('\n', "\n    ")
        )
    };
    let config = [
        "tls_server_config:\n  client_auth_type: RequireAndVerifyClientCert\n  cert_file: ''\n"
            .into(),
        inline("cert", "web/server.pem"),
        inline("key", "web/server.key"),
        inline("client_ca", "web/ca.pem"),
    ];
    let site = Site::secure(host, &config.concat().replace('\n', "\r\n"));
    assert_eq!(
        [site.status_as("client", &[]), site.status(&[])],
        [200, NO_ANSWER]
    );
}

#[test]
fn each_client_auth_type_lets_in_whom_it_does_in_go() {
    let host = host_with_certificates();
    issue(&host, "client", "ca", FOR_CLIENTS);
    self_sign(&host, "stranger");
    let mut site = Site::secure(host, TLS);
    for (mode, ours_stranger_none) in [
        ("NoClientCert", [200, 200, 200]),
        ("RequestClientCert", [200, 200, 200]),
        ("RequireAnyClientCert", [200, 200, NO_ANSWER]),
        ("RequireClientCert", [200, 200, NO_ANSWER]),
        ("VerifyClientCertIfGiven", [200, NO_ANSWER, 200]),
        ("RequireAndVerifyClientCert", [200, NO_ANSWER, NO_ANSWER]),
    ] {
        let authority = if mode.contains("Verify") {
            "ca.pem"
        } else {
            ""
        };
        let config = format!("{TLS}  client_auth_type: {mode}\n  client_ca_file: {authority}\n");
        site = Site::secure(site.host, &config);
        for version in [&TLS12[..], &TLS13] {
            let [ours, stranger] = ["client", "stranger"].map(|name| site.status_as(name, version));
            assert_eq!(
                [ours, stranger, site.status(version)],
                ours_stranger_none,
                "{mode} {version:?}"
            );
        }
    }
}

#[test]
fn a_client_certificate_must_be_current_for_clients_and_from_the_ca_file() {
    let host = host_with_certificates();
    self_sign(&host, "pinned");
    host.write(
        "web/trusted.pem",
        host.read("web/ca.pem") + &host.read("web/pinned.pem"),
    );
    issue(&host, "middle", "ca", "basicConstraints=critical,CA:TRUE");
    issue(&host, "chained", "middle", FOR_CLIENTS);
    host.write(
        "web/chained.pem",
        host.read("web/chained.pem") + &host.read("web/middle.pem"),
    );
    issue(&host, "for-servers", "ca", "extendedKeyUsage=serverAuth");
    host.write("web/extensions", FOR_CLIENTS);
    sign(&host, "expired", "ca", "-extfile extensions -days -1");
    // With no extension, OpenSSL before 3.2 makes version 1.
    sign(&host, "old-style", "ca", "-days 1");
    sign(&host, "old-expired", "ca", "-days -1");
    openssl(
        &host,
        "req -x509 -key server.key -subj /CN=ca -out namesake.pem",
    );
    host.write("web/namesake.key", host.read("web/server.key"));
    sign(&host, "forged", "namesake", "-days 1");

    let site = Site::secure(host, &mutual("").replace("ca.pem", "trusted.pem"));
    for version in [&TLS12[..], &TLS13] {
        for name in ["pinned", "chained", "old-style"] {
            assert_eq!(site.status_as(name, version), 200, "{name}");
        }
        for name in [
            "for-servers",
            "expired",
            "old-expired",
            "forged",
            "namesake",
        ] {
            assert_eq!(site.status_as(name, version), NO_ANSWER, "{name}");
        }
    }
    assert_eq!(site.exporter.log().matches("handshake failed").count(), 1);
}

/// A certificate is public. curl refuses to pair one with another key, so this client is rustls.
#[test]
fn a_client_certificate_is_worthless_without_its_key() {
    let host = host_with_certificates();
    issue(&host, "client", "ca", FOR_CLIENTS);
    let site = Site::secure(host, &mutual(""));
    let certificate = |file| CertificateDer::from_pem_file(site.host.path(file)).unwrap();
    let is_answered = |version, key_file| {
        let mut roots = RootCertStore::empty();
        roots.add(certificate("web/ca.pem")).unwrap();
        let key = PrivateKeyDer::from_pem_file(site.host.path(key_file)).unwrap();
        let identity = CertifiedKey::new(
            vec![certificate("web/client.pem")],
            any_supported_type(&key).unwrap(),
        );
        #[allow(deprecated, reason = "the exporter's provider is ring too")]
        let provider = rustls::crypto::ring::default_provider();
        let config = ClientConfig::builder_with_provider(provider.into())
            .with_protocol_versions(&[version])
            .unwrap()
            .with_root_certificates(roots)
            .with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity)));
        let session = ClientConnection::new(config.into(), "127.0.0.1".try_into().unwrap());
        let mut stream = StreamOwned::new(session.unwrap(), client(&site.exporter.address, b""));
        stream.write_all(b"GET / HTTP/1.0\r\n\r\n").is_ok() && stream.read_exact(&mut [0]).is_ok()
    };
    for version in rustls::ALL_VERSIONS {
        let answers = ["web/client.key", "web/server.key"].map(|key| is_answered(version, key));
        assert_eq!(answers, [true, false], "{version:?}");
    }
}

#[test]
fn allowed_names_match_each_kind_of_name_exactly() {
    let names = "  client_allowed_sans: [a.test, 192.0.2.1, '2001:db8::1', a@a.test, spiffe://a.test/b, client]\n";
    let site = Site::secure(host_with_certificates(), &mutual(names));
    for (extension, status) in [
        ("subjectAltName=DNS:other.test,DNS:a.test", 200),
        ("subjectAltName=IP:192.0.2.1", 200),
        ("subjectAltName=IP:2001:db8::1", 200),
        ("subjectAltName=email:a@a.test", 200),
        ("subjectAltName=URI:spiffe://a.test/b", 200),
        (
            "subjectAltName=DNS:*.test,DNS:b.a.test,IP:192.0.2.10",
            NO_ANSWER,
        ),
        // Its common name is listed, which does not count.
        (FOR_CLIENTS, NO_ANSWER),
    ] {
        issue(&site.host, "client", "ca", extension);
        assert_eq!(site.status_as("client", &[]), status, "{extension}");
    }
}

#[test]
fn versions_suites_and_curves_limit_what_is_negotiated() {
    let site = Site::secure(host_with_certificates(), TLS);
    let suite = |name| ["--tls-max", "1.2", "--ciphers", name];
    let suites = "cipher_suites: [TLS_AES_128_GCM_SHA256, TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA, \
                  TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384]";
    #[rustfmt::skip]
    let cases: [(&str, &[&str], &[&str]); 5] = [
        ("min_version: TLS13", &TLS13, &TLS12),
        ("min_version: TLS10\n  max_version: TLS12", &TLS12, &TLS13),
        (suites, &suite("ECDHE-ECDSA-AES256-GCM-SHA384"), &suite("ECDHE-ECDSA-AES128-GCM-SHA256")),
        ("cipher_suites: [TLS_AES_128_GCM_SHA256]", &TLS13, &TLS12),
        ("curve_preferences: [CurveP521, CurveP384]", &["--curves", "P-384"], &["--curves", "X25519"]),
    ];
    for (setting, allowed, other) in cases {
        site.configure(format!("{TLS}  {setting}\n"));
        assert_eq!(
            [site.status(allowed), site.status(other)],
            [200, NO_ANSWER],
            "{setting}"
        );
    }
}

#[test]
fn a_renewed_certificate_is_served_once_its_key_is_there_too() {
    let site = Site::secure(host_with_certificates(), TLS);
    let host = &site.host;
    openssl(
        host,
        "req -x509 -nodes -newkey rsa:2048 -subj /CN=new -addext subjectAltName=IP:127.0.0.1 -keyout new.key -out new.pem",
    );
    let old_and_new = || [site.status(&[]), site.status(&["--cacert", "new.pem"])];
    host.write(
        "web/server.pem",
        format!("\u{feff}{}", host.read("web/new.pem").replace('\n', "\r\n")),
    );
    assert_eq!(old_and_new(), [200, NO_ANSWER]);
    host.write("web/server.key", host.read("web/new.key"));
    assert_eq!(old_and_new(), [NO_ANSWER, 200]);
}

#[test]
fn a_file_cut_short_at_any_line_lifts_no_guard() {
    let host = host_with_certificates();
    issue(&host, "client", "ca", "subjectAltName=DNS:a.test");
    let whole = mutual("  client_allowed_sans:\n  - a.test\n");
    let site = Site::secure(host, &whole);
    for kept in 0..whole.lines().count() {
        site.configure(String::from_iter(whole.split_inclusive('\n').take(kept)));
        let statuses = [
            site.status_as("client", &[]),
            site.status_as("server", &[]),
            site.status(&[]),
        ];
        assert_eq!(statuses, [200, NO_ANSWER, NO_ANSWER], "{kept} lines");
    }
}

#[test]
fn an_open_connection_gets_no_answer_once_the_rules_for_clients_change() {
    const REQUEST: &[u8] = b"HEAD /-/healthy HTTP/1.1\r\nHost: a\r\n\r\n";
    let site = Site::secure(host_with_certificates(), "");
    let mut plain = client(&site.exporter.address, REQUEST);
    let mut answer = [0; 1024];
    assert!(plain.read(&mut answer).unwrap() > 0);
    site.configure(TLS);
    assert_eq!(site.status(&[]), 200);
    plain.write_all(REQUEST).unwrap();
    assert_eq!(plain.read(&mut answer).unwrap(), 0);
}
