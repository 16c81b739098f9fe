//! Each `sslmode`, against servers with and without TLS.

use std::fs;

use rcgen::{BasicConstraints, Certificate, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use task_postgres::{ConnectError, Database};
use tempfile::NamedTempFile;
use throwaway_postgres::{Builder, Server};

use crate::{
    fixture::{ENDLESS, assert_fails, drop_when, parse},
    relay::Relay,
};

#[derive(Debug, PartialEq)]
enum Outcome {
    Plain,
    Encrypted,
    Refused,
}
use Outcome::{Encrypted, Plain, Refused};

fn authority(name: &str) -> CertifiedIssuer<'static, KeyPair> {
    let mut params = CertificateParams::new([name.to_owned()]).unwrap();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params
        .distinguished_name
        .push(rcgen::DnType::CommonName, name);
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

fn saved(pem: &str) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, pem).unwrap();
    file
}

fn with_tls(certificate: &Certificate, key: &KeyPair) -> Builder {
    Server::builder()
        .tcp(true)
        .setting("ssl", "on")
        .file("server.crt", certificate.pem())
        .file("server.key", key.serialize_pem())
}

/// `host` is only the name to verify: the connection goes to the test's own server.
async fn attempt(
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
    match parse(url).connect().await {
        Ok(client) => {
            let sql = "select ssl from pg_stat_ssl where pid = pg_backend_pid()";
            let is_encrypted = client.query_one(sql, &[]).await.unwrap().get(0);
            if is_encrypted { Encrypted } else { Plain }
        }
        Err(ConnectError::Tls { .. }) => Refused,
        Err(error) => panic!("{error}"),
    }
}

#[tokio::test]
async fn each_mode_checks_what_libpq_checks() -> anyhow::Result<()> {
    let (issuer, key) = (authority("ca.test"), KeyPair::generate()?);
    let certificate = CertificateParams::new(["db.test".to_owned()])?.signed_by(&key, &issuer)?;
    let server = with_tls(&certificate, &key).start().await?;
    let (right, wrong) = (saved(&issuer.pem()), saved(&authority("ca.test").pem()));
    let junk = saved("not a certificate");
    for (query, host, root, expected) in [
        ("sslmode=disable", "db.test", None, Plain),
        ("", "other.test", None, Encrypted),
        ("sslmode=prefer", "other.test", Some(&junk), Encrypted),
        (
            "sslmode=require&channel_binding=require",
            "other.test",
            None,
            Encrypted,
        ),
        (
            "sslmode=require&sslnegotiation=direct",
            "other.test",
            Some(&right),
            Encrypted,
        ),
        ("sslmode=require", "db.test", Some(&wrong), Refused),
        ("sslmode=verify-ca", "other.test", Some(&right), Encrypted),
        ("sslmode=verify-ca", "db.test", Some(&wrong), Refused),
        ("sslmode=verify-ca", "db.test", None, Refused),
        ("sslmode=verify-full", "db.test", Some(&right), Encrypted),
        ("sslmode=verify-full", "other.test", Some(&right), Refused),
        ("sslmode=verify-full", "db.test", Some(&wrong), Refused),
        ("sslmode=verify-full", "db.test", Some(&junk), Refused),
        ("sslrootcert=system", "db.test", None, Refused),
        ("ssl=true", "other.test", Some(&right), Refused),
    ] {
        assert_eq!(
            attempt(&server, host, query, root).await,
            expected,
            "{query} {host}"
        );
    }
    Ok(())
}

#[tokio::test]
async fn a_self_signed_server_is_its_own_root_and_takes_cancels_over_tls() -> anyhow::Result<()> {
    let own = authority("db.test");
    let server = with_tls(own.as_ref(), own.key()).start().await?;
    let (right, wrong) = (saved(&own.pem()), saved(&authority("db.test").pem()));
    let full = "sslmode=verify-full";
    assert_eq!(
        attempt(&server, "db.test", full, Some(&right)).await,
        Encrypted
    );
    assert_eq!(
        attempt(&server, "other.test", full, Some(&right)).await,
        Refused
    );
    assert_eq!(
        attempt(&server, "db.test", full, Some(&wrong)).await,
        Refused
    );

    let options = parse(format!("{}?sslmode=require", server.connection_string()));
    let witness = options.connect().await?;
    let until_sleepers = async |count| {
        let sql = "select from pg_stat_activity where wait_event = 'PgSleep'";
        let reached = async { while witness.execute(sql, &[]).await.unwrap() != count {} };
        tokio::time::timeout(crate::fixture::PATIENCE, reached)
            .await
            .unwrap();
    };
    let db = Database::builder(options).build()?;
    drop_when(until_sleepers(1), db.execute(ENDLESS, &[])).await;
    until_sleepers(0).await;
    Ok(())
}

#[tokio::test]
async fn an_expired_self_signed_certificate_is_refused() -> anyhow::Result<()> {
    let (mut params, key) = (
        CertificateParams::new(["db.test".to_owned()])?,
        KeyPair::generate()?,
    );
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.not_after = rcgen::date_time_ymd(2000, 1, 1);
    let certificate = params.self_signed(&key)?;
    let server = with_tls(&certificate, &key).start().await?;
    let root = saved(&certificate.pem());
    assert_eq!(
        attempt(&server, "db.test", "sslmode=verify-ca", Some(&root)).await,
        Refused
    );
    Ok(())
}

#[tokio::test]
async fn only_prefer_falls_back_when_the_handshake_fails() -> anyhow::Result<()> {
    let own = authority("db.test");
    let server = with_tls(own.as_ref(), own.key())
        // A cipher that rustls does not have.
        .setting("ssl_max_protocol_version", "TLSv1.2")
        .setting("ssl_ciphers", "ECDHE-ECDSA-AES128-SHA");
    let server = server.start().await?;
    assert_eq!(
        attempt(&server, "db.test", "sslmode=prefer", None).await,
        Plain
    );
    assert_eq!(
        attempt(&server, "db.test", "sslmode=require", None).await,
        Refused
    );
    Ok(())
}

#[tokio::test]
async fn only_prefer_accepts_a_server_without_tls() {
    let relay = Relay::start().await;
    let root = saved(&authority("ca.test").pem());
    let connect = async |mode| {
        let (target, root) = (relay.options(), root.path().display());
        let url = format!("postgres://{target}?sslmode={mode}&sslrootcert={root}");
        parse(url).connect().await
    };
    connect("prefer").await.unwrap();
    for mode in ["require", "verify-ca", "verify-full"] {
        assert_fails!(connect(mode).await, ConnectError::Tls { message, .. } if message.contains("does not support TLS"));
    }
}
