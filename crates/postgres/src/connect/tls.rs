//! libpq's `sslmode` and `sslrootcert`, on rustls.

use std::{env, path::PathBuf, sync::Arc};

use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
    client::{
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_cert_signed_by_trust_anchor, verify_server_name,
    },
    crypto::{self, WebPkiSupportedAlgorithms},
    pki_types::{CertificateDer, ServerName, UnixTime, pem::PemObject},
    server::ParsedCertificate,
};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::ParseError;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    Disable,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

#[derive(Debug, Clone)]
pub(super) struct Tls {
    pub mode: Mode,
    root_cert: Option<String>,
}

impl Tls {
    pub fn new(mode: Option<&str>, root_cert: Option<&str>) -> Result<Self, ParseError> {
        let invalid = |expected| ParseError::Invalid {
            parameter: "sslmode",
            expected,
        };
        let mode = match (mode, root_cert) {
            (None | Some("verify-full"), Some("system")) => Mode::VerifyFull,
            // Anybody can get a certificate from a public authority, so only the name proves much.
            (_, Some("system")) => return Err(invalid("verify-full with sslrootcert=system")),
            (Some("disable"), _) => Mode::Disable,
            (None | Some("allow" | "prefer"), _) => Mode::Prefer,
            (Some("require"), _) => Mode::Require,
            (Some("verify-ca"), _) => Mode::VerifyCa,
            (Some("verify-full"), _) => Mode::VerifyFull,
            _ => {
                return Err(invalid(
                    "disable, prefer, require, verify-ca or verify-full",
                ));
            }
        };
        let root_cert = root_cert.map(str::to_owned);
        Ok(Self { mode, root_cert })
    }

    /// Reads root certificates only if `mode` verifies, and afresh, so that they can be rotated.
    pub fn connector(&self, mode: Mode) -> Result<MakeRustlsConnect, String> {
        let provider = crypto::aws_lc_rs::default_provider();
        let verifier = Verifier {
            roots: self.roots(mode)?,
            check_name: mode == Mode::VerifyFull,
            algorithms: provider.signature_verification_algorithms,
        };
        let mut config = ClientConfig::builder_with_provider(Arc::new(provider))
            .with_safe_default_protocol_versions()
            .map_err(|error| error.to_string())?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier))
            .with_no_client_auth();
        config.alpn_protocols = vec![b"postgresql".to_vec()];
        Ok(MakeRustlsConnect::new(config))
    }

    fn roots(&self, mode: Mode) -> Result<Option<Roots>, String> {
        let file = match (mode, self.root_cert.as_deref()) {
            (Mode::Disable | Mode::Prefer, _) => return Ok(None),
            (_, Some("system")) => {
                let certificates = rustls_native_certs::load_native_certs().certs;
                return Roots::new(certificates, "the system's store").map(Some);
            }
            (_, Some(file)) => PathBuf::from(file),
            (_, None) => match env::home_dir().map(|home| home.join(".postgresql/root.crt")) {
                Some(file) if file.exists() => file,
                _ if mode == Mode::Require => return Ok(None),
                _ => {
                    return Err("no root certificate to verify the server with: give \
                         sslrootcert=FILE or sslrootcert=system, or create ~/.postgresql/root.crt"
                        .to_owned());
                }
            },
        };
        let origin = format!("sslrootcert {}", file.display());
        let certificates = CertificateDer::pem_file_iter(&file)
            .and_then(Iterator::collect)
            .map_err(|error| format!("cannot read {origin}: {error}"))?;
        Roots::new(certificates, &origin).map(Some)
    }
}

#[derive(Debug)]
struct Roots {
    store: RootCertStore,
    certificates: Vec<CertificateDer<'static>>,
}

impl Roots {
    fn new(certificates: Vec<CertificateDer<'static>>, origin: &str) -> Result<Self, String> {
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(certificates.iter().cloned());
        if store.is_empty() {
            return Err(format!("{origin} holds no PEM certificate"));
        }
        Ok(Self {
            store,
            certificates,
        })
    }

    /// `openssl req -x509` marks a self-signed certificate as an authority. libpq accepts one that
    /// is itself a root; webpki objects, though only after it has checked the dates.
    fn excuses(&self, error: &Error, certificate: &CertificateDer<'_>) -> bool {
        matches!(error, Error::InvalidCertificate(CertificateError::Other(other))
            if other.0.downcast_ref() == Some(&webpki::Error::CaUsedAsEndEntity))
            && self.certificates.iter().any(|root| root == certificate)
    }
}

#[derive(Debug)]
struct Verifier {
    roots: Option<Roots>,
    check_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if let Some(roots) = &self.roots {
            let parsed = ParsedCertificate::try_from(certificate)?;
            let (store, all) = (&roots.store, self.algorithms.all);
            if let Err(error) =
                verify_server_cert_signed_by_trust_anchor(&parsed, store, intermediates, now, all)
                && !roots.excuses(&error, certificate)
            {
                return Err(error);
            }
            if self.check_name {
                verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
