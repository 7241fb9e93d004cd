//! Which client certificates get in.

use std::net::IpAddr;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use rustls::client::danger::HandshakeSignatureValid;
use rustls::crypto::{CryptoProvider, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, SubjectPublicKeyInfoDer, UnixTime};
use rustls::server::WebPkiClientVerifier;
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::{
    CertificateError, DigitallySignedStruct, DistinguishedName, Error, RootCertStore,
    SignatureScheme,
};
use strum::{EnumString, VariantNames};
use x509_parser::oid_registry::{OID_PKCS1_SHA1WITHRSA, OID_SHA1_WITH_RSA};
use x509_parser::prelude::{GeneralName, X509Certificate, X509Version};

use super::schema::TlsSection;

/// Go's `tls.ClientAuthType`.
#[derive(Clone, Copy, Debug, PartialEq, EnumString, VariantNames)]
enum Mode {
    NoClientCert,
    RequestClientCert,
    #[strum(to_string = "RequireAnyClientCert", serialize = "RequireClientCert")]
    RequireAnyClientCert,
    VerifyClientCertIfGiven,
    RequireAndVerifyClientCert,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ClientRule {
    mode: Mode,
    authorities: Vec<CertificateDer<'static>>,
    allowed_names: Option<Vec<String>>,
}

impl ClientRule {
    pub fn new(section: &TlsSection, authorities: Vec<CertificateDer<'static>>) -> Result<Self> {
        let mode = match section.client_auth_type.as_str() {
            "" => Mode::NoClientCert,
            name => name.parse().map_err(|_| {
                let known = Mode::VARIANTS.join(", ");
                anyhow!("client_auth_type: {name:?} is unknown; choose from {known}")
            })?,
        };
        let rule = Self {
            mode,
            authorities,
            // Templates leave an empty list behind where they ask for no certificate.
            allowed_names: (section.client_allowed_sans.clone())
                .filter(|names| !names.is_empty() || mode != Mode::NoClientCert),
        };
        ensure!(
            rule.authorities.is_empty() || mode != Mode::NoClientCert,
            "client_ca_file or client_ca needs a client_auth_type, such as RequireAndVerifyClientCert"
        );
        ensure!(
            !rule.authorities.is_empty() || !rule.verifies(),
            "client_auth_type {mode:?} needs client_ca_file or client_ca"
        );
        ensure!(
            !rule.limits_names() || rule.requires(),
            "client_allowed_sans needs client_auth_type RequireAndVerifyClientCert"
        );
        ensure!(
            !rule.allowed_names.as_ref().is_some_and(Vec::is_empty),
            "client_allowed_sans is empty, so no client could connect"
        );
        if !matches!(mode, Mode::NoClientCert | Mode::RequireAndVerifyClientCert) {
            tracing::warn!(
                "client_auth_type {mode:?} keeps nobody out; RequireAndVerifyClientCert does"
            );
        }
        Ok(rule)
    }

    pub fn requires(&self) -> bool {
        self.mode == Mode::RequireAnyClientCert || self.mode == Mode::RequireAndVerifyClientCert
    }

    pub fn verifies(&self) -> bool {
        self.mode == Mode::VerifyClientCertIfGiven || self.mode == Mode::RequireAndVerifyClientCert
    }

    pub fn limits_names(&self) -> bool {
        self.allowed_names.is_some()
    }

    pub fn verifier(&self, provider: Arc<CryptoProvider>) -> Result<Arc<dyn ClientCertVerifier>> {
        let algorithms = provider.signature_verification_algorithms;
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(self.authorities.iter().cloned());
        let subjects = roots.subjects();
        let chains = WebPkiClientVerifier::builder_with_provider(roots.into(), provider);
        let chains = self.verifies().then(|| chains.build()).transpose();
        Ok(Arc::new(Verifier {
            rule: self.clone(),
            chains: chains.context("client_ca_file or client_ca holds no usable certificate")?,
            subjects,
            algorithms,
        }))
    }

    /// Two kinds of certificate that Go accepts and webpki does not: one that itself stands in the
    /// CA file, and one of version 1, which OpenSSL before 3.2 makes unless given an extension.
    fn trusts_directly(&self, leaf: &X509Certificate, now: UnixTime) -> bool {
        let is_current = |certificate: &X509Certificate| {
            let validity = certificate.validity();
            let span = validity.not_before.timestamp()..=validity.not_after.timestamp();
            i64::try_from(now.as_secs()).is_ok_and(|now| span.contains(&now))
        };
        let is_for_clients = |certificate: &X509Certificate| {
            let usage = certificate.extended_key_usage();
            usage.is_ok_and(|usage| usage.is_none_or(|it| it.value.any || it.value.client_auth))
        };
        let weak = [OID_PKCS1_SHA1WITHRSA, OID_SHA1_WITH_RSA];
        let issued_it = |authority: &X509Certificate| {
            leaf.version() == X509Version::V1
                && !weak.contains(&leaf.signature_algorithm.algorithm)
                && leaf.issuer().as_raw() == authority.subject().as_raw()
                && (authority.is_ca() || authority.version() == X509Version::V1)
                && matches!(authority.name_constraints(), Ok(None))
                && leaf.verify_signature(Some(authority.public_key())).is_ok()
        };
        let mut authorities = self.authorities.iter().filter_map(|der| parse(der).ok());
        is_current(leaf)
            && is_for_clients(leaf)
            && authorities.any(|authority| {
                (authority.as_raw() == leaf.as_raw() || issued_it(&authority))
                    && is_current(&authority)
                    && is_for_clients(&authority)
            })
    }

    fn allows_a_name_of(&self, leaf: &X509Certificate) -> bool {
        let Some(allowed) = &self.allowed_names else {
            return true;
        };
        let Ok(Some(names)) = leaf.subject_alternative_name() else {
            return false;
        };
        let is_allowed = |name| allowed.iter().any(|wanted| is_named(name, wanted));
        names.value.general_names.iter().any(is_allowed)
    }
}

fn is_named(name: &GeneralName, wanted: &str) -> bool {
    match *name {
        GeneralName::DNSName(name) | GeneralName::RFC822Name(name) | GeneralName::URI(name) => {
            name == wanted
        }
        GeneralName::IPAddress(octets) => match wanted.parse() {
            Ok(IpAddr::V4(wanted)) => wanted.octets() == octets,
            Ok(IpAddr::V6(wanted)) => wanted.octets() == octets,
            Err(_) => false,
        },
        _ => false,
    }
}

fn parse<'a>(der: &'a CertificateDer) -> Result<X509Certificate<'a>, Error> {
    match x509_parser::parse_x509_certificate(der) {
        Ok(([], certificate)) => Ok(certificate),
        _ => Err(CertificateError::BadEncoding.into()),
    }
}

#[derive(Debug)]
struct Verifier {
    rule: ClientRule,
    /// None where the rule takes a certificate from any issuer.
    chains: Option<Arc<dyn ClientCertVerifier>>,
    subjects: Vec<DistinguishedName>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ClientCertVerifier for Verifier {
    fn offer_client_auth(&self) -> bool {
        self.rule.mode != Mode::NoClientCert
    }

    fn client_auth_mandatory(&self) -> bool {
        self.rule.requires()
    }

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &self.subjects
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }

    fn verify_client_cert(
        &self,
        der: &CertificateDer,
        intermediates: &[CertificateDer],
        now: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        let leaf = parse(der)?;
        if let Some(chains) = &self.chains
            && let Err(error) = chains.verify_client_cert(der, intermediates, now)
            && !self.rule.trusts_directly(&leaf, now)
        {
            return Err(error);
        }
        if !self.rule.allows_a_name_of(&leaf) {
            return Err(CertificateError::NotValidForName.into());
        }
        Ok(ClientCertVerified::assertion())
    }

    // Both checks go by the bare key, as rustls's usual ones cannot read a version 1 certificate.
    fn verify_tls12_signature(
        &self,
        message: &[u8],
        der: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = SubjectPublicKeyInfoDer::from(parse(der)?.public_key().raw.to_vec());
        let key = webpki::RawPublicKeyEntity::try_from(&key);
        let key = key.map_err(|_| CertificateError::BadEncoding)?;
        let signs =
            |&algorithm| (key.verify_signature(algorithm, message, signed.signature())).is_ok();
        (self.algorithms.mapping.iter())
            .any(|(scheme, algorithms)| *scheme == signed.scheme && algorithms.iter().any(signs))
            .then(HandshakeSignatureValid::assertion)
            .ok_or(CertificateError::BadSignature.into())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        der: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = SubjectPublicKeyInfoDer::from(parse(der)?.public_key().raw.to_vec());
        rustls::crypto::verify_tls13_signature_with_raw_key(message, &key, signed, &self.algorithms)
    }
}
