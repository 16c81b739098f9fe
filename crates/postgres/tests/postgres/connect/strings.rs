//! Connection strings as people paste them.

use task_postgres::{ConnectOptions, ParseError};

use crate::support::fixture::{assert_fails, parse, server};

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
        ("sslmode=prefer sslnegotiation=direct", "sslnegotiation"),
        ("host=a,b,c port=1,2", "one for each host"),
        ("host=a,b hostaddr=127.0.0.1", "one for each host"),
        ("require_auth=md5,!none", "require_auth"),
        ("require_auth=scram", "require_auth"),
        ("ssl_max_protocol_version=TLSv1.1", "ssl_max_protocol"),
        (
            "jdbc:postgresql://db/shop?targetServerType=x",
            "targetServerType",
        ),
    ] {
        let error = ConnectOptions::parse(text).unwrap_err().to_string();
        assert!(error.contains(cause), "{text}: {error}");
    }
    let two_readings = ConnectOptions::parse("postgres://ann:pw@db/my@shop");
    assert_fails!(two_readings, ParseError::Ambiguous);
}

#[test]
fn a_demand_that_cannot_be_met_is_named_even_after_the_password() {
    for parameter in [
        "gssencmode=require",
        "gssEncMode=require",
        "sslcertmode=require",
        "sslcrldir=crls&sslmode=verify-ca",
        "replication=database",
        "min_protocol_version=3.2",
        "scram_client_key=QQ",
        "autosave=always",
        "socketFactory=com.example.Tunnel",
        "sslfactory=com.example.Pinning",
        "sslhostnameverifier=com.example.Names",
        "requirepeer=postgres&host=/run/pg",
    ] {
        let text = format!("jdbc:postgresql://db/shop?password=QQ&{parameter}");
        let error = ConnectOptions::parse(&text).unwrap_err().to_string();
        let (name, _) = parameter.split_once('=').unwrap();
        assert!(error.contains(name) && !error.contains("QQ"), "{error}");
    }
}

#[tokio::test]
async fn the_parameters_of_libpq_and_pgjdbc_are_accepted() -> anyhow::Result<()> {
    let server = throwaway_postgres::Server::builder()
        .tcp(true)
        .start()
        .await?;
    let parameters = "gssencmode=disable gssencmode=prefer client_encoding=LATIN1 sslsni=1 \
        sslcompression=0 sslcertmode=allow sslpassword=x krbsrvname=postgres gsslib=gssapi \
        gssdelegation=0 replication=false min_protocol_version=3.0 max_protocol_version=latest \
        ssl_min_protocol_version=TLSv1 requirepeer=postgres oauth_issuer=x connect_timeout=-1 \
        keepalives=1 keepalives_idle=0 keepalives_count=0 keepalives_count=3 tcp_user_timeout=0 \
        load_balance_hosts=random socketTimeout=30 stringtype=unspecified loginTimeout=0 \
        targetServerType=primary loadBalanceHosts=true hostRecheckSeconds=2 gssEncMode=allow \
        autosave=conservative preferQueryMode=simple binaryTransfer=false readOnly=false ssl=false";
    for parameter in parameters.split(' ') {
        let url = format!("{}?password=&{parameter}", server.connection_string());
        parse(url).connect().await.expect(parameter);
    }
    Ok(())
}

#[tokio::test]
async fn parameters_reach_the_session() -> anyhow::Result<()> {
    for (parameters, setting, expected) in [
        ("fallback_application_name=a", "application_name", "a"),
        (
            "application_name=b fallback_application_name=a",
            "application_name",
            "b",
        ),
        ("client_encoding=LATIN1", "client_encoding", "UTF8"),
        ("readOnly=true", "transaction_read_only", "on"),
        (
            "readOnly=true targetServerType=primary",
            "transaction_read_only",
            "on",
        ),
        (
            "readOnly=true readOnlyMode=ignore",
            "transaction_read_only",
            "off",
        ),
    ] {
        let options = parse(format!(
            "{} {parameters}",
            server().await.connection_string()
        ));
        let client = options.connect().await?;
        let row = client
            .query_one("select current_setting($1)", &[&setting])
            .await?;
        assert_eq!(row.get::<_, &str>(0), expected, "{parameters}");
    }
    Ok(())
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
            format!("host=db sslpassword={password} user=ann"),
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
