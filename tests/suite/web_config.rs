//! `--web.config.file`: how it is read, refused and reloaded.

mod logins;
mod site;
mod tls;

use std::process::Command;

use crate::rig::{Host, Process, until};
use site::{HASH, LOGIN, Site, TLS, users};

#[test]
fn the_file_reads_the_same_however_it_was_saved() {
    let plain = users();
    let utf16 = format!("\u{feff}{plain}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for file in [
        plain.replace('\n', "\r\n").into_bytes(),
        format!("\u{feff}{plain}").into(),
        format!("---\n# Who may scrape\n{}", plain.replace('\n', " # why\n")).into(),
        format!(r#"{{"basic_auth_users": {{"prometheus": "{HASH}"}}}}"#).into(),
        format!(
            "tls_server_config: {{}}\nhttp_server_config:\nrate_limit: ~\n{plain}  1001: '{HASH}'"
        )
        .into(),
        utf16,
    ] {
        let site = Site::plain(&file);
        let statuses = [site.status(&[]), site.status(&LOGIN)];
        assert_eq!(statuses, [401, 200], "{}", String::from_utf8_lossy(&file));
    }
}

#[test]
fn a_file_that_sets_nothing_serves_plainly_and_warns() {
    for file in [
        "",
        "# Nothing yet\n",
        "---\n",
        "basic_auth_users: {}\nrate_limit:\n  interval: 0\n",
    ] {
        let site = Site::plain(file);
        assert_eq!(site.status(&[]), 200, "{file:?}");
        assert!(site.exporter.log().contains("neither TLS nor logins"));
    }
}

#[test]
fn what_cannot_be_honoured_is_named_and_nothing_is_served() {
    let host = site::host_with_certificates();
    let tls = |more: &str| format!("{TLS}  {more}\n");
    let header = |line: &str| format!("http_server_config:\n  headers:\n    {line}\n");
    let required = "client_auth_type: RequireAndVerifyClientCert";
    #[rustfmt::skip]
    let cases = [
        (format!("basic_auth_user:\n  prometheus: {HASH}\n"), "basic_auth_user"),
        ("basic_auth_users:\n  alice: hunter2\n".into(), "alice"),
        ("basic_auth_users:\n  alice:\n".into(), "alice"),
        (format!("basic_auth_users:\n  alice:{HASH}\n"), "line 2"),
        (format!("{}basic_auth_users: {{}}\n", users()), "basic_auth_users"),
        (format!("{{}}\n---\n{}", users()), "document"),
        ("tls_server_config:\n  min_version: TLS13\n".into(), "cert_file"),
        ("tls_server_config:\n  cert_file: server.pem\n".into(), "key_file"),
        (TLS.replace("server.pem", "absent.pem"), "absent.pem"),
        (TLS.replace("server.pem", "server.key"), "no certificate"),
        (TLS.replace("server.key", "ca.key"), "is not the key"),
        (tls("client_ca_fil: ca.pem"), "client_ca_fil"),
        (tls("client_ca_file: ca.pem"), "client_auth_type"),
        (tls(required), "client_ca_file"),
        (tls("client_auth_type: Always"), "Always"),
        (tls("client_allowed_sans: [scraper]"), "client_allowed_sans"),
        (tls(&format!("{required}\n  client_ca_file: ca.pem\n  client_allowed_sans: []")), "client_allowed_sans"),
        (tls("min_version: TLS14"), "TLS14"),
        (tls("max_version: TLS11"), "max_version"),
        (tls("min_version: TLS13\n  max_version: TLS12"), "min_version"),
        (tls("cipher_suites: [TLS_MADE_UP]"), "TLS_MADE_UP"),
        (tls("cipher_suites: [TLS_RSA_WITH_AES_128_CBC_SHA]"), "TLS_RSA_WITH_AES_128_CBC_SHA"),
        (tls("curve_preferences: [CurveP521]"), "CurveP521"),
        (header("Server: mine"), "Server"),
        (header("X-Frame-Options: allow"), "X-Frame-Options"),
        ("rate_limit:\n  interval: soon\n  burst: 1\n".into(), "interval"),
        ("rate_limit:\n  interval: 1s\n".into(), "burst"),
        ("rate_limit:\n  burst: many\n".into(), "rate_limit.burst"),
    ];
    for (file, cause) in cases {
        host.write("web/config.yml", &file);
        let error = host.run(&[site::FLAG]).expect_status(1).stderr;
        assert!(
            error.contains(cause) && error.contains("config.yml"),
            "{file}\n{error}"
        );
        for unwanted in ["listening", "hunter2", &HASH[7..]] {
            assert!(!error.contains(unwanted), "{file}\n{error}");
        }
    }
}

#[test]
fn a_file_that_is_absent_or_a_pipe_is_an_error() {
    let host = Host::new();
    Process::spawn(Command::new("mkfifo").arg(host.path("pipe")))
        .wait()
        .success();
    for (name, cause) in [("absent", "No such file"), ("pipe", "not a regular file")] {
        let outcome = host
            .run(&[&format!("--web.config.file={name}")])
            .expect_status(1);
        assert!(outcome.stderr.contains(cause), "{outcome:?}");
    }
}

#[test]
fn a_file_that_breaks_while_running_never_opens_the_endpoint() {
    let site = Site::plain(users());
    let complaints = || site.exporter.log().matches("configuration refused").count();
    let breakages = [
        Some("basic_auth_users: ["),
        Some(""),
        Some("basic_auth_users:\n"),
        None,
    ];
    for (earlier, file) in breakages.into_iter().enumerate() {
        match file {
            Some(text) => site.configure(text),
            None => std::fs::remove_file(site.host.path("web/config.yml")).unwrap(),
        }
        assert_eq!(
            [site.status(&[]), site.status(&LOGIN)],
            [401, 200],
            "{file:?}"
        );
        until("it is logged once", || complaints() == earlier + 1);
    }
    site.configure(users().replace("prometheus", "mended"));
    assert_eq!(site.status(&["--user", "mended:secret"]), 200);
}

#[test]
fn configured_headers_are_on_every_answer() {
    let headers = "http_server_config:\n  http2: no\n  headers:\n    X-Frame-Options: deny\n    \
                   Content-Security-Policy: default-src 'self'\n    X-XSS-Protection: ''\n";
    let site = Site::plain(headers);
    for route in ["/", "/metrics", "/nothing"] {
        let response = site.exporter.get(route);
        assert_eq!(response.header("x-frame-options"), Some("deny"));
        assert_eq!(
            response.header("content-security-policy"),
            Some("default-src 'self'")
        );
        assert_eq!(response.header("x-xss-protection"), None);
    }
    site.configure(users() + headers);
    let refusal = site.exporter.get("/");
    assert_eq!(
        (refusal.status, refusal.header("x-frame-options")),
        (401, Some("deny"))
    );
}

#[test]
fn past_its_burst_the_rate_limit_refuses_until_a_token_is_back() {
    let site = Site::plain("rate_limit:\n  interval: 1h\n  burst: 3\n");
    assert_eq!([(); 4].map(|()| site.status(&[])), [200, 200, 200, 429]);
    let refusal = site.exporter.get("/");
    let wait: u32 = refusal.header("retry-after").unwrap().parse().unwrap();
    assert!((3000..=3600).contains(&wait), "{wait}");
    site.configure("rate_limit:\n  interval: 0.1s\n  burst: 3\n");
    until("a token is back", || site.status(&[]) == 200);
}
