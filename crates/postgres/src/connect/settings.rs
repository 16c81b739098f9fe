//! Gives the parameters of a connection string their meaning.

use std::{collections::HashMap, env, time::Duration};

use tokio_postgres::Config;

use super::{ConnectOptions, ParseError, syntax::Parameter, tls::Tls};

const DEFAULT_CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// Parameters that the driver interprets, with what each takes.
const DRIVER: &[(&str, &str)] = &[
    ("host", "host names or socket directories"),
    ("hostaddr", "IP addresses"),
    (
        "port",
        "a number up to 65535 (in a URL, percent-encode the password and follow it with @host)",
    ),
    ("user", "a name"),
    ("password", "text"),
    ("dbname", "a name"),
    ("options", "server options"),
    ("application_name", "text"),
    ("sslnegotiation", "postgres or direct"),
    ("channel_binding", "disable, prefer or require"),
    ("target_session_attrs", "any, read-write or read-only"),
    ("load_balance_hosts", "disable or random"),
    ("tcp_user_timeout", "milliseconds"),
    ("keepalives", "0 or 1"),
    ("keepalives_idle", "seconds"),
    ("keepalives_interval", "seconds"),
    ("keepalives_retries", "a count"),
];

const OURS: &[&str] = &[
    "connect_timeout",
    "currentSchema",
    "ssl",
    "sslmode",
    "sslrootcert",
];

/// These tune the Java driver's internals and have no counterpart here.
const JDBC_TUNING: &[&str] = &[
    "assumeMinServerVersion",
    "defaultRowFetchSize",
    "prepareThreshold",
    "preparedStatementCacheQueries",
    "reWriteBatchedInserts",
    "tcpKeepAlive",
];

pub(super) fn interpret(parameters: Vec<Parameter>) -> Result<ConnectOptions, ParseError> {
    let mut values = by_name(parameters)?;
    if let Ok(password) = env::var("PGPASSWORD") {
        values.entry("password").or_insert(password);
    }
    // TLS needs a host's name, even where it goes unchecked.
    let address = values.get("hostaddr").cloned();
    let default_host = address.unwrap_or_else(|| "localhost".to_owned());
    values.entry("host").or_insert(default_host);

    let value = |key| values.get(key).map(String::as_str);
    let invalid = |parameter, expected| ParseError::Invalid {
        parameter,
        expected,
    };
    let implied_mode = match value("ssl") {
        Some("true") => Some("verify-full"),
        Some("false") | None => None,
        Some(_) => return Err(invalid("ssl", "true or false")),
    };
    let connect_timeout = match value("connect_timeout").map(str::parse) {
        None | Some(Ok(0)) => DEFAULT_CONNECT_TIMEOUT,
        Some(Ok(seconds)) => Duration::from_secs(seconds),
        Some(Err(_)) => return Err(invalid("connect_timeout", "whole seconds")),
    };

    let mut driver_text = String::new();
    for &(key, expected) in DRIVER {
        if let Some(value) = value(key) {
            let value = value.replace('\\', r"\\").replace('\'', r"\'");
            let pair = format!("{key}='{value}' ");
            pair.parse::<Config>().map_err(|_| invalid(key, expected))?;
            driver_text += &pair;
        }
    }
    Ok(ConnectOptions {
        config: driver_text.parse().map_err(|_| ParseError::Syntax)?,
        tls: Tls::new(value("sslmode").or(implied_mode), value("sslrootcert"))?,
        search_path: value("currentSchema").map(str::to_owned),
        connect_timeout,
    })
}

/// As in libpq, the last value of a parameter wins, and an empty one is as good as none.
fn by_name(parameters: Vec<Parameter>) -> Result<HashMap<&'static str, String>, ParseError> {
    let mut values = HashMap::new();
    for parameter in parameters {
        let key = match parameter.key.as_str() {
            "ApplicationName" => "application_name",
            "connectTimeout" | "loginTimeout" => "connect_timeout",
            "channelBinding" => "channel_binding",
            "keepalives_count" => "keepalives_retries",
            key if JDBC_TUNING.contains(&key) => continue,
            key => key,
        };
        let mut known = DRIVER.iter().map(|(name, _)| name).chain(OURS);
        match known.find(|name| **name == key) {
            // In JDBC, a bare `ssl=` turns TLS on.
            Some(&"ssl") if parameter.value.is_empty() => values.insert("ssl", "true".to_owned()),
            Some(&name) if parameter.value.is_empty() && name != "sslmode" => continue,
            Some(&name) => values.insert(name, parameter.value),
            None if parameter.near_password => return Err(ParseError::UnsupportedNearPassword),
            None => return Err(ParseError::Unsupported(parameter.key)),
        };
    }
    Ok(values)
}
