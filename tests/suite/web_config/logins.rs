//! `basic_auth_users`.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::site::{HASH, LOGIN, Site, users};
use crate::limits::{client, is_closed};
use crate::rig::{request, until};

#[test]
fn logins_cover_every_route() {
    let site = Site::plain(users());
    for route in [
        "/metrics",
        "/",
        "/status.css",
        "/api/v1/devices",
        "/-/healthy",
        "/-/ready",
        "/nothing",
    ] {
        let refusal = site.exporter.get(route);
        assert_eq!(refusal.status, 401, "{route}");
        assert!(
            refusal
                .header("www-authenticate")
                .unwrap()
                .starts_with("Basic ")
        );
        assert_ne!(site.curl(route, &LOGIN).success().stdout, "401", "{route}");
    }
}

#[test]
fn only_a_listed_user_with_the_right_password_gets_in() {
    let password = "pä:ss word";
    let hash = bcrypt::hash(password, 4).unwrap();
    let site = Site::plain(format!("{}  zoë: {hash}\n", users()));
    for (login, status) in [
        ("prometheus:secret", 200),
        ("prometheus:wrong", 401),
        ("prometheus:", 401),
        ("zoë:pä:ss word", 200),
        ("zoë:secret", 401),
        // An unknown name is tried against one of the two hashes, and must fail even so.
        ("stranger:secret", 401),
        ("stranger:pä:ss word", 401),
    ] {
        assert_eq!(site.status(&["--user", login]), status, "{login}");
    }
    let good = BASE64_STANDARD.encode("prometheus:secret");
    for header in [
        "Basic",
        "Basic !!!",
        "Basic c2VjcmV0",
        &format!("Bearer {good}"),
    ] {
        let response = request("GET", &site.exporter.url("/"), &[("Authorization", header)]);
        assert_eq!(response.status, 401, "{header}");
    }
}

#[test]
fn a_remembered_login_ends_with_its_password_or_its_user() {
    let site = Site::plain(users());
    let renewed = ["--user", "prometheus:renewed"];
    assert_eq!(site.status(&LOGIN), 200);
    site.configure(users().replace(HASH, &bcrypt::hash("renewed", 4).unwrap()));
    assert_eq!([site.status(&LOGIN), site.status(&renewed)], [401, 200]);
    site.configure(
        site.host
            .read("web/config.yml")
            .replace("prometheus", "other"),
    );
    assert_eq!(site.status(&renewed), 401);
}

/// A hash of cost 31 takes days, so whatever is answered beside it did not wait for it.
#[test]
fn an_unknown_user_is_hashed_too_and_no_scrape_waits_for_it() {
    let site = Site::plain(users());
    assert_eq!(site.status(&LOGIN), 200);
    let endless = HASH.replace("$04$", "$31$");
    site.configure(format!("basic_auth_users:\n  slow: {endless}\n"));
    let login = BASE64_STANDARD.encode("stranger:guess");
    let guess = format!("GET / HTTP/1.0\r\nAuthorization: Basic {login}\r\n\r\n");
    let stranger = client(&site.exporter.address, guess.as_bytes());
    until("the stranger's file is in force", || {
        site.exporter.log().matches("configuration loaded").count() == 2
    });

    site.configure(users());
    assert_eq!([site.status(&LOGIN), site.status(&[])], [200, 401]);
    assert!(!is_closed(&stranger));
}

#[test]
fn wrong_passwords_do_not_use_up_the_scrapers_rate() {
    let site = Site::plain(users() + "rate_limit:\n  interval: 1h\n  burst: 3\n");
    assert_eq!(site.status(&LOGIN), 200);
    let guesses = [(); 4].map(|()| site.status(&["--user", "prometheus:guess"]));
    assert_eq!(guesses, [401, 401, 429, 429]);
    assert_eq!([(); 3].map(|()| site.status(&LOGIN)), [200, 200, 429]);
}
