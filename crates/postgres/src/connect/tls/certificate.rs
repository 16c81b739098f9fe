//! Server certificates that libpq accepts and webpki does not.
//!
//! PostgreSQL's manual makes certificates of X.509 version 1, with the host in the common name.
//! Such a certificate is rewritten in the form that webpki expects, so that webpki still does all
//! the checking: of dates, issuers, constraints and names. Only the issuer's signature has to be
//! checked against the original bytes.

use std::net::IpAddr;

use rustls::pki_types::{
    AlgorithmIdentifier, CertificateDer, InvalidSignature, ServerName,
    SignatureVerificationAlgorithm, SubjectPublicKeyInfoDer, UnixTime,
};
use x509_cert::der::asn1::{Ia5String, OctetString};
use x509_cert::der::oid::db::rfc4519::COMMON_NAME;
use x509_cert::der::oid::{AssociatedOid, ObjectIdentifier};
use x509_cert::der::{self, Decode, Encode};
use x509_cert::ext::Extension;
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::ext::pkix::{BasicConstraints, KeyUsage, SubjectAltName};
use x509_cert::name::Name;
use x509_cert::{Certificate, TbsCertificate, Version};

/// The key in a certificate of any version. This says nothing about whether to trust it.
pub(super) fn public_key(
    certificate: &CertificateDer<'_>,
) -> Result<SubjectPublicKeyInfoDer<'static>, webpki::Error> {
    webpki::anchor_from_trusted_cert(certificate).map(|anchor| webpki::spki_for_anchor(&anchor))
}

/// Sorts the root file into the roots that can be trusted for `server` now, and intermediates.
///
/// webpki trusts a root without looking at it. libpq checks its dates and that it is an authority,
/// and follows the chain to its end, so an intermediate in the file can still be revoked.
pub(super) fn roots_and_intermediates<'a>(
    file: &[CertificateDer<'a>],
    server: &CertificateDer<'_>,
    now: UnixTime,
) -> (Vec<CertificateDer<'a>>, Vec<CertificateDer<'a>>) {
    let parse = |der: &CertificateDer<'_>| Some(Certificate::from_der(der).ok()?.tbs_certificate);
    let bodies: Vec<_> = file.iter().map(parse).collect();
    let is_in_file = |name: &Name| bodies.iter().flatten().any(|tbs| tbs.subject == *name);
    let (mut roots, mut intermediates) = (Vec::new(), Vec::new());
    for (der, tbs) in file.iter().zip(&bodies) {
        match tbs {
            Some(tbs) if tbs.issuer != tbs.subject && is_in_file(&tbs.issuer) => {
                intermediates.push(der.clone());
            }
            Some(tbs) if !is_current(tbs, now) || !(der == server || is_authority(tbs)) => {}
            _ => roots.push(der.clone()),
        }
    }
    (roots, intermediates)
}

fn is_current(tbs: &TbsCertificate, now: UnixTime) -> bool {
    let [first, last] = [tbs.validity.not_before, tbs.validity.not_after]
        .map(|time| time.to_unix_duration().as_secs());
    (first..=last).contains(&now.as_secs())
}

/// OpenSSL's rule for a root, which may be older than the extension that marks an authority.
fn is_authority(tbs: &TbsCertificate) -> bool {
    let usage = tbs.get::<KeyUsage>().ok().flatten();
    let may_sign = usage.map(|(_, usage)| usage.key_cert_sign());
    match tbs.get::<BasicConstraints>().ok().flatten() {
        Some((_, constraints)) => constraints.ca && may_sign.unwrap_or(true),
        None => may_sign.unwrap_or(tbs.version == Version::V1),
    }
}

/// A server's certificate, in the form that webpki accepts.
#[derive(Debug)]
pub(super) struct Rewritten {
    pub certificate: CertificateDer<'static>,
    /// The part of `certificate` that a signature would cover.
    body: Vec<u8>,
    /// What the issuer really signed.
    original_body: Vec<u8>,
}

impl Rewritten {
    /// `None` if the certificate needs no change. `host` is the name that will be checked, if any.
    pub fn new(
        certificate: &CertificateDer<'_>,
        host: Option<&ServerName<'_>>,
    ) -> der::Result<Option<Self>> {
        let mut certificate = Certificate::from_der(certificate)?;
        let tbs = &mut certificate.tbs_certificate;
        let original_body = tbs.to_der()?;
        tbs.version = Version::V3;
        // `openssl req -x509` marks whatever it issues as an authority, even a server.
        if tbs.issuer != tbs.subject && tbs.get::<BasicConstraints>()?.is_some_and(|(_, it)| it.ca)
        {
            remove_extension(tbs, BasicConstraints::OID);
        }
        if let Some(host) = host {
            add_name_as_libpq_reads_it(tbs, host)?;
        }
        let body = tbs.to_der()?;
        let certificate = certificate.to_der()?.into();
        Ok((body != original_body).then_some(Self {
            certificate,
            body,
            original_body,
        }))
    }
}

/// libpq reads the common name if there is no alternative name of the host's kind.
fn add_name_as_libpq_reads_it(tbs: &mut TbsCertificate, host: &ServerName<'_>) -> der::Result<()> {
    let mut names = tbs
        .get::<SubjectAltName>()?
        .map_or_else(Vec::new, |(_, names)| names.0);
    let mut attributes = tbs.subject.0.iter().flat_map(|part| part.0.iter());
    let common_name = attributes.find(|attribute| attribute.oid == COMMON_NAME);
    let common_name = common_name.and_then(|name| str::from_utf8(name.value.value()).ok());
    let dns_names: Vec<_> = (names.iter())
        .filter_map(|name| match name {
            GeneralName::DnsName(name) => Some(name.as_str()),
            _ => None,
        })
        .collect();
    let added = match (host, common_name) {
        (ServerName::DnsName(_), Some(name)) if dns_names.is_empty() => {
            GeneralName::DnsName(Ia5String::new(name)?)
        }
        // libpq also finds an address that is written as a DNS name.
        (ServerName::IpAddress(ip), _) => {
            let ip = IpAddr::from(*ip);
            let has_ips = names
                .iter()
                .any(|name| matches!(name, GeneralName::IpAddress(_)));
            let mut texts = dns_names
                .into_iter()
                .chain(common_name.filter(|_| !has_ips));
            if !texts.any(|text| text.parse() == Ok(ip)) {
                return Ok(());
            }
            GeneralName::from(ip)
        }
        _ => return Ok(()),
    };
    names.push(added);
    remove_extension(tbs, SubjectAltName::OID);
    tbs.extensions.get_or_insert_default().push(Extension {
        extn_id: SubjectAltName::OID,
        critical: false,
        extn_value: OctetString::new(SubjectAltName(names).to_der()?)?,
    });
    Ok(())
}

fn remove_extension(tbs: &mut TbsCertificate, id: ObjectIdentifier) {
    if let Some(extensions) = &mut tbs.extensions {
        extensions.retain(|extension| extension.extn_id != id);
    }
}

/// A signature algorithm that, given the rewritten certificate, checks the original.
#[derive(Debug)]
pub(super) struct VerifyOriginal<'a> {
    pub algorithm: &'a dyn SignatureVerificationAlgorithm,
    pub rewritten: Option<&'a Rewritten>,
}

impl SignatureVerificationAlgorithm for VerifyOriginal<'_> {
    fn verify_signature(
        &self,
        public_key: &[u8],
        message: &[u8],
        signature: &[u8],
    ) -> Result<(), InvalidSignature> {
        let message = match self.rewritten {
            Some(rewritten) if rewritten.body == message => &rewritten.original_body,
            _ => message,
        };
        self.algorithm
            .verify_signature(public_key, message, signature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        self.algorithm.public_key_alg_id()
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        self.algorithm.signature_alg_id()
    }
}
