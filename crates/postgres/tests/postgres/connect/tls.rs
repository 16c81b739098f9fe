//! Each `sslmode`, against servers with and without TLS.

use rcgen::{
    BasicConstraints, CertificateParams, CertificateRevocationListParams, CertifiedIssuer, IsCa,
    KeyIdMethod, KeyPair, RevokedCertParams, date_time_ymd,
};
use task_postgres::{ConnectError, Database};
use throwaway_postgres::{Builder, Server};

use crate::support::certificates::Outcome::{Encrypted, Plain, Refused};
use crate::support::certificates::{
    Authority, as_authority, attempt, authority, named, outcome, saved, self_signed, version_1,
    with_tls,
};
use crate::support::fixture::{ENDLESS, assert_fails, drop_when, parse};
use crate::support::proxy::TcpProxy;

const FULL: &str = "sslmode=verify-full";

#[tokio::test]
async fn each_mode_checks_what_libpq_checks() -> anyhow::Result<()> {
    let (issuer, key) = (authority("ca.test"), KeyPair::generate()?);
    let certificate = CertificateParams::new(["db.test".to_owned()])?.signed_by(&key, &issuer)?;
    let server = with_tls(&certificate.pem(), &key).start().await?;
    let (right, wrong) = (saved(issuer.pem()), saved(authority("ca.test").pem()));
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
        ("", "not..a.name", None, Encrypted),
        ("sslsni=0", "db.test", None, Encrypted),
        ("requiressl=1", "db.test", Some(&wrong), Refused),
        (
            "ssl&sslfactory=org.postgresql.ssl.NonValidatingFactory",
            "other.test",
            None,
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
    let server = with_tls(&own.pem(), own.key()).start().await?;
    let (right, wrong) = (saved(own.pem()), saved(authority("db.test").pem()));
    assert_eq!(
        attempt(&server, "db.test", FULL, Some(&right)).await,
        Encrypted
    );
    assert_eq!(
        attempt(&server, "other.test", FULL, Some(&right)).await,
        Refused
    );
    assert_eq!(
        attempt(&server, "db.test", FULL, Some(&wrong)).await,
        Refused
    );

    let options = parse(format!("{}?sslmode=require", server.connection_string()));
    let observer = options.connect().await?;
    let until_sleepers = async |count| {
        let sql = "select from pg_stat_activity where wait_event = 'PgSleep'";
        let reached = async { while observer.execute(sql, &[]).await.unwrap() != count {} };
        tokio::time::timeout(crate::support::fixture::TEST_TIMEOUT, reached)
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
    let (mut params, key) = (as_authority(named("db.test", &[])), KeyPair::generate()?);
    params.not_after = date_time_ymd(2000, 1, 1);
    let certificate = params.self_signed(&key)?;
    let server = with_tls(&certificate.pem(), &key).start().await?;
    let root = saved(certificate.pem());
    assert_eq!(
        attempt(&server, "db.test", "sslmode=verify-ca", Some(&root)).await,
        Refused
    );
    Ok(())
}

/// A server with which OpenSSL can agree on a cipher, and rustls cannot.
fn with_old_cipher() -> Builder {
    self_signed()
        .setting("ssl_max_protocol_version", "TLSv1.2")
        .setting("ssl_ciphers", "ECDHE-ECDSA-AES128-SHA")
}

#[tokio::test]
async fn a_failed_handshake_does_not_end_in_plain_text() -> anyhow::Result<()> {
    let server = with_old_cipher().start().await?;
    for (query, expected) in [
        ("", Refused),
        ("sslmode=require", Refused),
        ("sslmode=allow", Plain),
    ] {
        assert_eq!(attempt(&server, "db.test", query, None).await, expected);
    }
    let error = parse(server.connection_string())
        .connect()
        .await
        .unwrap_err();
    assert!(error.to_string().contains("sslmode=disable"), "{error}");

    // psql would have encrypted to the first host, so the second may not be plain.
    let (first, second) = (server.port(), TcpProxy::start().await.options());
    let second = second.to_string().replace("postgres@", "");
    let both = parse(format!("postgres://postgres@127.0.0.1:{first},{second}"));
    assert_eq!(outcome(both.connect().await).await, Refused);
    Ok(())
}

#[tokio::test]
async fn prefer_goes_plain_where_the_server_admits_nothing_else() -> anyhow::Result<()> {
    let rules = "hostnossl all all 127.0.0.1/32 trust";
    let server = self_signed().file("pg_hba.conf", rules).start().await?;
    assert_eq!(attempt(&server, "db.test", "", None).await, Plain);
    Ok(())
}

#[tokio::test]
async fn direct_negotiation_encrypts_or_fails() -> anyhow::Result<()> {
    let server = self_signed().start().await?;
    let client = parse(server.connection_string()).connect().await?;
    let sql = "select current_setting('server_version_num')::int >= 170000";
    let knows_it = client.query_one(sql, &[]).await?.get(0);
    for query in [
        "sslnegotiation=direct",
        "sslnegotiation=direct&sslmode=require",
    ] {
        let expected = if knows_it { Encrypted } else { Refused };
        assert_eq!(attempt(&server, "db.test", query, None).await, expected);
    }
    Ok(())
}

#[tokio::test]
async fn a_socket_among_tcp_hosts_ignores_sslmode() -> anyhow::Result<()> {
    let server = Server::builder().tcp(true).start().await?;
    let (url, socket) = (server.connection_string(), server.directory().display());
    let options = parse(format!("{url}?host=127.0.0.1,{socket}&{FULL}"));
    assert_eq!(outcome(options.connect().await).await, Plain);
    Ok(())
}

#[tokio::test]
async fn a_version_1_certificate_is_used_and_checked() -> anyhow::Result<()> {
    let (root, key) = (authority("ca.test"), KeyPair::generate()?);
    let middle = as_authority(named("middle", &[]));
    let middle = CertifiedIssuer::signed_by(middle, KeyPair::generate()?, &root)?;
    let leaf = named("db.test", &[]).signed_by(&key, &middle)?;
    let chain = version_1(&leaf.pem(), middle.key()) + &middle.pem();
    let (right, wrong) = (saved(root.pem()), saved(authority("ca.test").pem()));
    for version in ["TLSv1.2", "TLSv1.3"] {
        let server = with_tls(&chain, &key).setting("ssl_max_protocol_version", version);
        let server = server.start().await?;
        for (query, host, root, expected) in [
            ("", "other.test", None, Encrypted),
            ("channel_binding=require", "other.test", None, Encrypted),
            ("sslmode=verify-ca", "other.test", Some(&right), Encrypted),
            ("sslmode=verify-ca", "db.test", Some(&wrong), Refused),
            (FULL, "db.test", Some(&right), Encrypted),
            (FULL, "other.test", Some(&right), Refused),
        ] {
            let seen = attempt(&server, host, query, root).await;
            assert_eq!(seen, expected, "{version} {query} {host}");
        }
    }
    Ok(())
}

#[tokio::test]
async fn a_forged_or_expired_version_1_certificate_is_refused() -> anyhow::Result<()> {
    let (issuer, key) = (authority("ca.test"), KeyPair::generate()?);
    let root = saved(issuer.pem());
    for (last_year, signer, expected) in [
        (4000, issuer.key(), Encrypted),
        (4000, &key, Refused),
        (2000, issuer.key(), Refused),
    ] {
        let mut params = named("db.test", &[]);
        params.not_after = date_time_ymd(last_year, 1, 1);
        let leaf = version_1(&params.signed_by(&key, &issuer)?.pem(), signer);
        let server = with_tls(&leaf, &key).start().await?;
        assert_eq!(
            attempt(&server, "db.test", FULL, Some(&root)).await,
            expected
        );
    }
    Ok(())
}

#[tokio::test]
async fn the_common_name_counts_without_an_alternative_name_of_its_kind() -> anyhow::Result<()> {
    let (issuer, key) = (authority("ca.test"), KeyPair::generate()?);
    let root = saved(issuer.pem());
    for (params, right, wrong) in [
        (named("*.db.test", &[]), "A.db.test", "a.b.db.test"),
        (named("db.test", &["alt.test"]), "alt.test", "db.test"),
        (named("db.test", &["127.0.0.2"]), "db.test", "127.0.0.1"),
        (named("127.0.0.1", &["alt.test"]), "127.0.0.1", "127.0.0.2"),
        (named("127.0.0.1", &["127.0.0.2"]), "127.0.0.2", "127.0.0.1"),
        (as_authority(named("db.test", &[])), "db.test", "other.test"),
    ] {
        let leaf = params.signed_by(&key, &issuer)?;
        let server = with_tls(&leaf.pem(), &key).start().await?;
        for (host, expected) in [(right, Encrypted), (wrong, Refused)] {
            let seen = attempt(&server, host, FULL, Some(&root)).await;
            assert_eq!(seen, expected, "{host}");
        }
    }
    Ok(())
}

fn revocation_list(issuer: &Authority, revoked: u64) -> anyhow::Result<String> {
    let list = CertificateRevocationListParams {
        this_update: date_time_ymd(2000, 1, 1),
        next_update: date_time_ymd(4000, 1, 1),
        crl_number: 1.into(),
        issuing_distribution_point: None,
        revoked_certs: vec![RevokedCertParams {
            serial_number: revoked.into(),
            revocation_time: date_time_ymd(2000, 1, 1),
            reason_code: None,
            invalidity_date: None,
        }],
        key_identifier_method: KeyIdMethod::Sha256,
    };
    Ok(list.signed_by(issuer)?.pem()?)
}

#[tokio::test]
async fn a_root_that_is_out_of_date_or_no_authority_vouches_for_nobody() -> anyhow::Result<()> {
    let (issuer, key) = (authority("ca.test"), KeyPair::generate()?);
    let leaf = named("db.test", &[]).signed_by(&key, &issuer)?;
    let server = with_tls(&leaf.pem(), &key).start().await?;
    let root = |first_year, last_year, is_ca| {
        let mut params = named("ca.test", &[]);
        params.not_before = date_time_ymd(first_year, 1, 1);
        params.not_after = date_time_ymd(last_year, 1, 1);
        params.is_ca = is_ca;
        params.self_signed(issuer.key()).unwrap().pem()
    };
    let ca = IsCa::Ca(BasicConstraints::Unconstrained);
    for (case, roots, expected) in [
        ("expired", root(1999, 2000, ca), Refused),
        ("early", root(3999, 4000, ca), Refused),
        ("server", root(2000, 4000, IsCa::ExplicitNoCa), Refused),
        ("unmarked", root(2000, 4000, IsCa::NoCa), Refused),
        ("renewed", root(1999, 2000, ca) + &issuer.pem(), Encrypted),
        (
            "version 1",
            version_1(&issuer.pem(), issuer.key()),
            Encrypted,
        ),
    ] {
        let seen = attempt(&server, "db.test", FULL, Some(&saved(roots))).await;
        assert_eq!(seen, expected, "{case}");
    }

    let own = named("db.test", &["db.test"]).self_signed(&key)?.pem();
    let server = with_tls(&own, &key).start().await?;
    let seen = attempt(&server, "db.test", FULL, Some(&saved(own))).await;
    assert_eq!(seen, Encrypted);
    Ok(())
}

#[tokio::test]
async fn an_intermediate_in_the_root_file_can_be_revoked() -> anyhow::Result<()> {
    let (root, key) = (authority("ca.test"), KeyPair::generate()?);
    let mut middle = as_authority(named("middle", &[]));
    middle.serial_number = Some(31.into());
    let middle = CertifiedIssuer::signed_by(middle, KeyPair::generate()?, &root)?;
    let leaf = named("db.test", &[]).signed_by(&key, &middle)?;
    let server = with_tls(&leaf.pem(), &key).start().await?;
    let roots = saved(middle.pem() + &root.pem());
    for (revoked, expected) in [(30, Encrypted), (31, Refused)] {
        let lists = saved(revocation_list(&root, revoked)? + &revocation_list(&middle, 1)?);
        let query = format!("{FULL}&sslcrl={}", lists.path().display());
        let seen = attempt(&server, "db.test", &query, Some(&roots)).await;
        assert_eq!(seen, expected);
    }
    Ok(())
}

#[tokio::test]
async fn a_revoked_certificate_is_refused() -> anyhow::Result<()> {
    let (issuer, key) = (authority("ca.test"), KeyPair::generate()?);
    let mut params = named("db.test", &[]);
    params.serial_number = Some(31.into());
    let leaf = version_1(&params.signed_by(&key, &issuer)?.pem(), issuer.key());
    let server = with_tls(&leaf, &key).start().await?;
    let root = saved(issuer.pem());
    for (revoked, expected) in [(30, Encrypted), (31, Refused)] {
        let list = saved(revocation_list(&issuer, revoked)?);
        let query = format!("{FULL}&sslcrl={}", list.path().display());
        assert_eq!(
            attempt(&server, "db.test", &query, Some(&root)).await,
            expected
        );
    }
    Ok(())
}

#[tokio::test]
async fn the_protocol_version_can_be_bounded() -> anyhow::Result<()> {
    for (version, query) in [
        ("TLSv1.2", "ssl_min_protocol_version=TLSv1.3"),
        ("TLSv1.3", "ssl_max_protocol_version=TLSv1.2"),
    ] {
        let server = self_signed()
            .setting("ssl_min_protocol_version", version)
            .setting("ssl_max_protocol_version", version);
        let server = server.start().await?;
        assert_eq!(attempt(&server, "db.test", "", None).await, Encrypted);
        assert_eq!(attempt(&server, "db.test", query, None).await, Refused);
    }
    Ok(())
}

#[tokio::test]
async fn a_client_certificate_logs_in() -> anyhow::Result<()> {
    let (issuer, key) = (authority("ca.test"), KeyPair::generate()?);
    let server = self_signed()
        .file("root.crt", issuer.pem())
        .setting("ssl_ca_file", "root.crt")
        .file("pg_hba.conf", "hostssl all all 127.0.0.1/32 cert");
    let server = server.start().await?;
    let leaf = named("postgres", &[]).signed_by(&key, &issuer)?;
    let certificate = saved(version_1(&leaf.pem(), issuer.key()));
    let connect = async |key: &[u8], more: &str| {
        let (url, file) = (server.connection_string(), saved(key));
        let (certificate, key) = (certificate.path().display(), file.path().display());
        parse(format!("{url}?sslcert={certificate}&sslkey={key}&{more}"))
            .connect()
            .await
    };
    let pem = key.serialize_pem().into_bytes();
    for key in [&pem, &key.serialize_der()] {
        assert_eq!(outcome(connect(key, "").await).await, Encrypted);
    }
    let withheld = connect(&pem, "sslcertmode=disable").await;
    assert_fails!(withheld, ConnectError::Authentication { .. });
    for bad in [KeyPair::generate()?.serialize_pem(), "junk".to_owned()] {
        let refused = connect(bad.as_bytes(), "").await;
        assert_fails!(refused, ConnectError::Tls { message, .. } if message.contains("sslkey"));
    }
    Ok(())
}

#[tokio::test]
async fn only_prefer_accepts_a_server_without_tls() {
    let proxy = TcpProxy::start().await;
    let root = saved(authority("ca.test").pem());
    let connect = async |mode| {
        let (target, root) = (proxy.options(), root.path().display());
        let url = format!("postgres://{target}?sslmode={mode}&sslrootcert={root}");
        parse(url).connect().await
    };
    connect("prefer").await.unwrap();
    for mode in ["require", "verify-ca", "verify-full"] {
        assert_fails!(connect(mode).await, ConnectError::Tls { message, .. } if message.contains("does not support TLS"));
    }
}
