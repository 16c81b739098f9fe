//! Connection strings as people paste them.

use task_postgres::{ConnectOptions, ParseError};

use crate::fixture::assert_fails;

#[test]
fn every_form_names_its_target() {
    for (text, target) in [
        ("postgres://ann:pw@db:6543/shop", "ann@db:6543/shop"),
        (" PostgreSQL://ann@db/shop\r\n", "ann@db:5432/shop"),
        ("postgres://ann@[::1]:1,b/shop", "ann@[::1]:1,b:5432/shop"),
        (
            "postgres://ann@%2Frun%2Fpg/my%20shop",
            "ann@/run/pg:5432/my shop",
        ),
        (
            "postgres:///shop?host=/run/pg&port=1&user=ann",
            "ann@/run/pg:1/shop",
        ),
        (
            "host = db user=ann dbname='my \\'shop'",
            "ann@db:5432/my 'shop",
        ),
        ("user=ann", "ann@localhost:5432/ann"),
        (
            "jdbc:postgresql://db:1/shop?user=ann@corp&password=a@b",
            "ann@corp@db:1/shop",
        ),
        (
            "jdbc:postgresql:shop?user=ann&reWriteBatchedInserts=true",
            "ann@localhost:5432/shop",
        ),
    ] {
        assert_eq!(ConnectOptions::parse(text).unwrap().to_string(), target);
    }
}

#[test]
fn a_mistake_is_named() {
    for (text, cause) in [
        ("", "expected postgres://"),
        ("mysql://db/shop?a=b", "expected postgres://"),
        ("host='db", "expected postgres://"),
        ("postgres://db:99999/shop", "invalid port"),
        ("postgres://db/shop?sslmode=verify", "invalid sslmode"),
        ("postgres://db/shop?sslmode=", "invalid sslmode"),
        ("postgres://ann:pw@db/shop?sslmod=require", "`sslmod`"),
        ("sslmode=require sslrootcert=system", "verify-full"),
        ("connect_timeout=5s", "whole seconds"),
    ] {
        let error = ConnectOptions::parse(text).unwrap_err().to_string();
        assert!(error.contains(cause), "{text}: {error}");
    }
    let two_readings = ConnectOptions::parse("postgres://ann:pw@db/my@shop");
    assert_fails!(two_readings, ParseError::Ambiguous);
}

#[test]
fn no_piece_of_an_unescaped_password_is_ever_shown() {
    let pieces = [
        "@", "/", "#", "?", ":", "&", "=", " ", "'", "\\", "%", ",", "[", "QQ", "77",
    ];
    let mut random = fastrand::Rng::with_seed(31);
    for _ in 0..5000 {
        let length = random.usize(1..7);
        let password: String = (0..length)
            .map(|_| random.choice(pieces).unwrap())
            .collect();
        for text in [
            format!("postgres://ann:{password}@db/shop"),
            format!("postgres://ann:{password}@db:1/shop?sslmode=require"),
            format!("jdbc:postgresql://db/shop?user=ann&password={password}"),
            format!("host=db password={password} user=ann"),
            format!("host=db user= password={password}"),
            format!("host=db;password={password}"),
        ] {
            let shown = match ConnectOptions::parse(&text) {
                Ok(options) => format!("{options} {options:?}"),
                Err(error) => format!("{error} {error:?}"),
            };
            assert!(
                !shown.contains("QQ") && !shown.contains("77"),
                "{text}: {shown}"
            );
        }
    }
}
