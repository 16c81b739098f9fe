//! Certificates, and servers that use them.

use std::fs;

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DistinguishedName, DnType, IsCa, KeyPair,
    SigningKey,
};
use task_postgres::ConnectError;
use task_postgres::tokio_postgres::Client;
use tempfile::NamedTempFile;
use throwaway_postgres::{Builder, Server};
use x509_cert::der::asn1::BitString;
use x509_cert::der::{Decode, Encode};
use x509_cert::{Certificate, Version};

use super::fixture::parse;

pub type Authority = CertifiedIssuer<'static, KeyPair>;

#[derive(Debug, PartialEq, Clone, Copy)]
pub enum Outcome {
    Plain,
    Encrypted,
    Refused,
}

pub fn named(common_name: &str, alternative_names: &[&str]) -> CertificateParams {
    let names: Vec<_> = alternative_names.iter().map(ToString::to_string).collect();
    let mut params = CertificateParams::new(names).unwrap();
    params.distinguished_name = DistinguishedName::new();
    params
        .distinguished_name
        .push(DnType::CommonName, common_name);
    params
}

pub fn as_authority(mut params: CertificateParams) -> CertificateParams {
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params
}

pub fn authority(name: &str) -> Authority {
    let params = as_authority(named(name, &[name]));
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

/// The certificate as `openssl x509 -req` of OpenSSL 3.0 issues it: version 1, with no extensions.
pub fn version_1(pem: &str, issuer: &KeyPair) -> String {
    let mut certificate = Certificate::from_der(pem::parse(pem).unwrap().contents()).unwrap();
    let body = &mut certificate.tbs_certificate;
    (body.version, body.extensions) = (Version::V1, None);
    let signature = issuer.sign(&body.to_der().unwrap()).unwrap();
    certificate.signature = BitString::from_bytes(&signature).unwrap();
    pem::encode(&pem::Pem::new("CERTIFICATE", certificate.to_der().unwrap()))
}

/// A file that only its owner can read.
pub fn saved(contents: impl AsRef<[u8]>) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, contents).unwrap();
    file
}

pub fn with_tls(chain: &str, key: &KeyPair) -> Builder {
    Server::builder()
        .tcp(true)
        .setting("ssl", "on")
        .file("server.crt", chain)
        .file("server.key", key.serialize_pem())
}

/// A server that is its own root.
pub fn self_signed() -> Builder {
    let own = authority("db.test");
    with_tls(&own.pem(), own.key())
}

/// `host` is only the name to verify: the connection goes to the test's own server.
pub async fn attempt(
    server: &Server,
    host: &str,
    query: &str,
    root: Option<&NamedTempFile>,
) -> Outcome {
    let url = server.connection_string();
    let mut url = format!("{url}?hostaddr=127.0.0.1&host={host}&{query}");
    if let Some(root) = root {
        url += &format!("&sslrootcert={}", root.path().display());
    }
    outcome(parse(url).connect().await).await
}

pub async fn outcome(connected: Result<Client, ConnectError>) -> Outcome {
    match connected {
        Ok(client) => {
            let sql = "select ssl from pg_stat_ssl where pid = pg_backend_pid()";
            match client.query_one(sql, &[]).await.unwrap().get(0) {
                true => Outcome::Encrypted,
                false => Outcome::Plain,
            }
        }
        Err(ConnectError::Tls { .. }) => Outcome::Refused,
        Err(error) => panic!("{error}"),
    }
}
