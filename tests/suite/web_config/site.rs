//! An exporter behind a web configuration, with OpenSSL's certificates and curl as its client.

use crate::rig::{Exporter, Host, Outcome, Process};

/// The file is not in the working directory, so its paths resolve only if they are relative to it.
pub const FLAG: &str = "--web.config.file=web/config.yml";
pub const TLS: &str = "tls_server_config:\n  cert_file: server.pem\n  key_file: server.key\n";
/// Of `secret`, at the lowest cost.
pub const HASH: &str = "$2y$04$Zk3vQm8dLr0aXw5nTg7HyeUygmPMarC/sJpEbcOFmeoS7HDkWESy6";
pub const LOGIN: [&str; 2] = ["--user", "prometheus:secret"];
/// The status of a request that got no HTTP answer.
pub const NO_ANSWER: u16 = 0;

const NEW_KEY: &str = "-nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256";

pub fn users() -> String {
    format!("basic_auth_users:\n  prometheus: {HASH}\n")
}

/// Has `ca` and `server` under `web/`, each as `.pem` and `.key`.
pub fn host_with_certificates() -> Host {
    let host = Host::new();
    host.write("web/config.yml", "");
    self_sign(&host, "ca");
    issue(&host, "server", "ca", "subjectAltName=IP:127.0.0.1");
    host
}

pub fn openssl(host: &Host, arguments: &str) {
    let mut command = host.program("openssl");
    command
        .current_dir(host.path("web"))
        .args(arguments.split(' '));
    Process::spawn(&mut command).wait().success();
}

pub fn self_sign(host: &Host, name: &str) {
    openssl(
        host,
        &format!("req -x509 {NEW_KEY} -subj /CN={name} -keyout {name}.key -out {name}.pem"),
    );
}

pub fn issue(host: &Host, name: &str, issuer: &str, extensions: &str) {
    host.write("web/extensions", extensions);
    sign(host, name, issuer, "-extfile extensions");
}

pub fn sign(host: &Host, name: &str, issuer: &str, options: &str) {
    openssl(
        host,
        &format!("req {NEW_KEY} -subj /CN={name} -keyout {name}.key -out request"),
    );
    let authority = format!("-CA {issuer}.pem -CAkey {issuer}.key -CAcreateserial");
    openssl(
        host,
        &format!("x509 -req -in request {authority} -out {name}.pem {options}"),
    );
}

pub struct Site {
    pub exporter: Exporter,
    pub host: Host,
    scheme: &'static str,
}

impl Site {
    #[track_caller]
    pub fn plain(config: impl AsRef<[u8]>) -> Self {
        Self::start(Host::new(), config.as_ref(), "http")
    }

    #[track_caller]
    pub fn secure(host: Host, config: &str) -> Self {
        Self::start(host, config.as_ref(), "https")
    }

    #[track_caller]
    fn start(host: Host, config: &[u8], scheme: &'static str) -> Self {
        host.write("web/config.yml", config);
        let exporter = host.start(&[FLAG, "--enumerate.interval=1h"]);
        Self {
            exporter,
            host,
            scheme,
        }
    }

    pub fn configure(&self, config: impl AsRef<[u8]>) {
        self.host.write("web/config.yml", config);
    }

    /// Of `/metrics`, on a new connection.
    pub fn status(&self, options: &[&str]) -> u16 {
        self.curl("/metrics", options).stdout.parse().unwrap()
    }

    pub fn status_as(&self, client: &str, options: &[&str]) -> u16 {
        let (certificate, key) = (format!("{client}.pem"), format!("{client}.key"));
        self.status(&[&["--cert", &certificate, "--key", &key], options].concat())
    }

    /// Standard output is the status.
    pub fn curl(&self, route: &str, options: &[&str]) -> Outcome {
        let mut command = self.host.program("curl");
        command
            .current_dir(self.host.path("web"))
            .args(["-sS", "-o", "/dev/null", "-w", "%{http_code}"])
            .env("CURL_CA_BUNDLE", "ca.pem")
            .args(options)
            .arg(format!(
                "{}://{}{route}",
                self.scheme, self.exporter.address
            ));
        Process::spawn(&mut command).wait()
    }
}
