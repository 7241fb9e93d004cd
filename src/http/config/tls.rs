//! `tls_server_config` as a rustls server.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use rustls::ServerConfig;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::NoServerSessionStorage;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use tokio_rustls::TlsAcceptor;
use x509_parser::parse_x509_certificate;

use super::algorithms;
use super::client_auth::ClientRule;
use super::files::Files;
use super::schema::TlsSection;

pub struct Tls {
    pub acceptor: TlsAcceptor,
    pub(super) clients: ClientRule,
}

/// PEM text, and what to call it in an error.
struct Pem {
    origin: String,
    text: Vec<u8>,
}

impl Tls {
    /// None for an empty section. Any setting at all means that TLS is wanted.
    pub(super) fn new(
        section: &TlsSection,
        folder: &Path,
        files: &mut Files,
    ) -> Result<Option<Self>> {
        if *section == TlsSection::default() {
            return Ok(None);
        }
        let mut pem = |key, inline, file| Pem::load(key, inline, file, folder, files);
        let chain = pem("cert", &section.cert, &section.cert_file)?
            .context("cert_file or cert is missing, so the other settings cannot be honoured")?;
        let key = pem("key", &section.key, &section.key_file)?;
        let key = key.context("key_file or key is missing")?;
        let authorities = pem("client_ca", &section.client_ca, &section.client_ca_file)?;
        let authorities = authorities.map(|pem| pem.certificates()).transpose()?;

        let provider = Arc::new(algorithms::provider(section)?);
        let identity = identity(&chain, &key, &provider)?;
        let clients = ClientRule::new(section, authorities.unwrap_or_default())?;
        let mut server = ServerConfig::builder_with_provider(Arc::clone(&provider))
            .with_protocol_versions(&algorithms::versions(section)?)?
            .with_client_cert_verifier(clients.verifier(provider)?)
            .with_cert_resolver(Arc::new(SingleCertAndKey::from(identity)));
        server.ignore_client_order = section.prefer_server_cipher_suites.unwrap_or(true);
        server.alpn_protocols = vec![b"http/1.1".into(), b"http/1.0".into()];
        // A resumed session skips the check of a certificate that may have expired since.
        server.session_storage = Arc::new(NoServerSessionStorage {});
        server.send_tls13_tickets = 0;
        let acceptor = Arc::new(server).into();
        Ok(Some(Self { acceptor, clients }))
    }
}

/// rustls's own pairing would refuse the X.509 version 1 certificates that OpenSSL long made.
fn identity(chain: &Pem, key: &Pem, provider: &CryptoProvider) -> Result<CertifiedKey> {
    let origin = &key.origin;
    let private_key = PrivateKeyDer::from_pem_slice(&key.text)
        .map_err(|_| anyhow!("{origin} holds no unencrypted private key in PEM form"))?;
    let signer = provider.key_provider.load_private_key(private_key);
    let signer = signer.map_err(|_| {
        anyhow!("{origin} must be RSA of 2048 to 4096 bits, ECDSA on P-256 or P-384, or Ed25519")
    })?;
    let certificates = chain.certificates()?;
    let (_, leaf) = parse_x509_certificate(&certificates[0])?;
    ensure!(
        (signer.public_key()).is_none_or(|public| *public == *leaf.public_key().raw),
        "{origin} is not the key of the first certificate in {}",
        chain.origin
    );
    Ok(CertifiedKey::new(certificates, signer))
}

impl Pem {
    /// As in exporter-toolkit, the file counts where both are given.
    fn load(
        key: &str,
        inline: &str,
        file: &str,
        folder: &Path,
        files: &mut Files,
    ) -> Result<Option<Self>> {
        if file.is_empty() {
            let (origin, text) = (key.into(), inline.into());
            return Ok((!inline.is_empty()).then_some(Self { origin, text }));
        }
        let path = folder.join(file);
        Ok(Some(Self {
            text: files.read(&path).with_context(|| format!("{key}_file"))?,
            origin: format!("{key}_file {}", path.display()),
        }))
    }

    /// One or more.
    fn certificates(&self) -> Result<Vec<CertificateDer<'static>>> {
        let origin = &self.origin;
        let well_formed = |der: &CertificateDer| parse_x509_certificate(der).is_ok();
        let certificates: Vec<_> = CertificateDer::pem_slice_iter(&self.text)
            .map(|der| der.ok().filter(well_formed))
            .collect::<Option<_>>()
            .with_context(|| format!("{origin} holds a damaged certificate"))?;
        ensure!(
            !certificates.is_empty(),
            "{origin} holds no certificate in PEM form"
        );
        Ok(certificates)
    }
}
