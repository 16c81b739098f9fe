//! Checks the server's certificate as far as `sslmode` asks.

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, ServerName, SignatureVerificationAlgorithm, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use webpki::{
    CertRevocationList, EndEntityCert, ExpirationPolicy, KeyUsage, RawPublicKeyEntity,
    RevocationOptionsBuilder,
};

use super::certificate::{Rewritten, VerifyOriginal, public_key, roots_and_intermediates};

#[derive(Debug)]
pub(super) struct Roots {
    certificates: Vec<CertificateDer<'static>>,
    revocation_lists: Vec<CertRevocationList<'static>>,
}

impl Roots {
    pub fn new(
        certificates: Vec<CertificateDer<'static>>,
        revocation_lists: Vec<CertRevocationList<'static>>,
    ) -> Result<Self, String> {
        if store_of(certificates.clone()).is_empty() {
            return Err("sslrootcert holds no usable certificate".to_owned());
        }
        Ok(Self {
            certificates,
            revocation_lists,
        })
    }

    /// As in libpq, once there is a list, every issuer in the chain needs a current one.
    fn check_revocation(
        &self,
        store: &RootCertStore,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        now: UnixTime,
        algorithms: &[&dyn SignatureVerificationAlgorithm],
    ) -> Result<(), webpki::Error> {
        let lists: Vec<_> = self.revocation_lists.iter().collect();
        let Ok(options) = RevocationOptionsBuilder::new(&lists) else {
            return Ok(());
        };
        let options = Some(
            options
                .with_expiration_policy(ExpirationPolicy::Enforce)
                .build(),
        );
        let (roots, usage) = (&store.roots, KeyUsage::server_auth());
        EndEntityCert::try_from(certificate)?
            .verify_for_usage(algorithms, roots, intermediates, now, usage, options, None)
            .map(drop)
    }
}

#[derive(Debug)]
pub(super) struct Verifier {
    pub roots: Option<Roots>,
    pub checks_name: bool,
    pub algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        original: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(roots) = &self.roots else {
            return Ok(ServerCertVerified::assertion());
        };
        let name = self.checks_name.then_some(name);
        // A certificate that cannot be rewritten is judged as it is.
        let rewritten = Rewritten::new(original, name).ok().flatten();
        let rewritten = rewritten.as_ref();
        let certificate = rewritten.map_or(original, |rewritten| &rewritten.certificate);
        let algorithms: Vec<_> = (self.algorithms.all.iter())
            .map(|&algorithm| VerifyOriginal {
                algorithm,
                rewritten,
            })
            .collect();
        let algorithms: Vec<_> = algorithms.iter().map(|it| it as _).collect();

        let (trusted, from_file) = roots_and_intermediates(&roots.certificates, original, now);
        let (store, intermediates) = (store_of(trusted), &[intermediates, &from_file].concat());
        let parsed = ParsedCertificate::try_from(certificate)?;
        match verify_server_cert_signed_by_trust_anchor(
            &parsed,
            &store,
            intermediates,
            now,
            &algorithms,
        ) {
            Ok(()) => roots
                .check_revocation(&store, certificate, intermediates, now, &algorithms)
                .map_err(|error| {
                    Error::General(format!("the check against sslcrl failed: {error}"))
                })?,
            // `openssl req -x509` marks a self-signed certificate as an authority. libpq accepts
            // one that is itself a root; webpki objects, though only after checking the dates.
            Err(Error::InvalidCertificate(CertificateError::Other(other)))
                if other.0.downcast_ref() == Some(&webpki::Error::CaUsedAsEndEntity) =>
            {
                if !roots.certificates.iter().any(|root| root == original) {
                    return Err(CertificateError::UnknownIssuer.into());
                }
            }
            Err(error) => return Err(error),
        }
        if let Some(name) = name {
            verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    // rustls's own checks of the two signatures would refuse a certificate of version 1.
    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = public_key(certificate).map_err(bad_encoding)?;
        let key = RawPublicKeyEntity::try_from(&key).map_err(bad_encoding)?;
        // In TLS 1.2 a scheme does not fix the curve, so it stands for several algorithms.
        let is_valid = (self.algorithms.mapping.iter())
            .filter(|(scheme, _)| *scheme == signed.scheme)
            .flat_map(|(_, algorithms)| *algorithms)
            .any(|algorithm| {
                key.verify_signature(*algorithm, message, signed.signature())
                    .is_ok()
            });
        is_valid
            .then(HandshakeSignatureValid::assertion)
            .ok_or(CertificateError::BadSignature.into())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = public_key(certificate).map_err(bad_encoding)?;
        crypto::verify_tls13_signature_with_raw_key(message, &key, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

fn store_of(roots: Vec<CertificateDer<'_>>) -> RootCertStore {
    let mut store = RootCertStore::empty();
    store.add_parsable_certificates(roots);
    store
}

fn bad_encoding(_: webpki::Error) -> CertificateError {
    CertificateError::BadEncoding
}
