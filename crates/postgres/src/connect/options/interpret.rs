//! Gives the parameters of a connection string their meaning.

use std::time::Duration;

use tokio_postgres::Config;
use tokio_postgres::config::ChannelBinding;

use super::ConnectOptions;
use super::hosts::Hosts;
use super::password::PasswordSource;
use super::require_auth::AuthMethods;
use super::server_kind::WantedServer;
use crate::connect::parse::{Parameters, ParseError};
use crate::connect::tls::Tls;

const DEFAULT_CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) fn interpret(parameters: &Parameters) -> Result<ConnectOptions, ParseError> {
    let hosts = Hosts::new(parameters)?;
    refuse_unsupported_requirements(parameters, &hosts)?;

    let timeouts = [
        parameters.number("connect_timeout", "whole seconds")?,
        parameters.number("loginTimeout", "whole seconds")?,
    ];
    let given = || timeouts.into_iter().flatten();
    let limit = given().filter(|&seconds| seconds > 0).min();
    let is_read_only = parameters.flag("readOnly")? == Some(true)
        && parameters.get("readOnlyMode") != Some("ignore");
    Ok(ConnectOptions {
        hosts,
        config: driver_config(parameters, is_read_only)?,
        wanted: WantedServer::new(parameters, is_read_only)?,
        tls: Tls::new(parameters)?,
        password: PasswordSource::new(parameters),
        auth_methods: AuthMethods::new(parameters)?,
        search_path: parameters.get("currentSchema").map(str::to_owned),
        connect_timeout: limit.map_or(DEFAULT_CONNECT_TIMEOUT, seconds),
        connects_without_limit: limit.is_none() && given().next().is_some(),
    })
}

/// Refuses parameters that require something that this library cannot do. Ignoring one would give
/// the user a weaker connection than they asked for.
fn refuse_unsupported_requirements(
    parameters: &Parameters,
    hosts: &Hosts,
) -> Result<(), ParseError> {
    let only = |name, expected, words: &[&str]| {
        let is_allowed = |text: &str| words.iter().any(|word| word.eq_ignore_ascii_case(text));
        parameters.parse(name, expected, |text| is_allowed(text).then_some(()))
    };
    only(
        "gssencmode",
        "disable or prefer, as GSSAPI encryption is not supported",
        &["disable", "allow", "prefer"],
    )?;
    only(
        "min_protocol_version",
        "3.0, the only one supported",
        &["3.0"],
    )?;
    only(
        "replication",
        "false, as replication connections are not supported",
        &["0", "false", "off", "no"],
    )?;
    only(
        "autosave",
        "never or conservative, as a failed statement fails its transaction",
        &["never", "conservative"],
    )?;
    // libpq too checks the peer only on a Unix socket.
    if hosts.has_socket() {
        parameters.refuse("requirepeer")?;
    }
    Ok(())
}

/// The driver's settings that are the same for every host.
fn driver_config(parameters: &Parameters, is_read_only: bool) -> Result<Config, ParseError> {
    let mut config = Config::new();
    if let Some(user) = parameters.get("user") {
        config.user(user);
    }
    if let Some(database) = parameters.get("dbname") {
        config.dbname(database);
    }
    let fallback_name = parameters.get("fallback_application_name");
    if let Some(name) = parameters.get("application_name").or(fallback_name) {
        config.application_name(name);
    }
    if let Some(options) = parameters.get("options") {
        config.options(options);
    }
    if is_read_only {
        add_setting(&mut config, "default_transaction_read_only", "on");
    }
    let bindings = [
        ("disable", ChannelBinding::Disable),
        ("prefer", ChannelBinding::Prefer),
        ("require", ChannelBinding::Require),
    ];
    let binding = parameters.choice("channel_binding", "disable, prefer or require", &bindings)?;
    config.channel_binding(binding.unwrap_or(ChannelBinding::Prefer));

    config.keepalives(parameters.number("keepalives", "0 or 1")? != Some(0));
    if let Some(idle @ 1..) = parameters.number("keepalives_idle", "seconds")? {
        config.keepalives_idle(seconds(idle));
    }
    if let Some(interval @ 1..) = parameters.number("keepalives_interval", "seconds")? {
        config.keepalives_interval(seconds(interval));
    }
    if let Some(count @ 1..) = parameters.number("keepalives_count", "a count")? {
        config.keepalives_retries(count);
    }
    if let Some(limit @ 1..) = parameters.number("tcp_user_timeout", "milliseconds")? {
        config.tcp_user_timeout(Duration::from_millis(limit.into()));
    }
    Ok(config)
}

/// Has the server set `name` as the session starts.
pub(crate) fn add_setting(config: &mut Config, name: &str, value: &str) {
    let mut options = format!("{} -c {name}=", config.get_options().unwrap_or(""));
    for c in value.chars() {
        // The server splits options at unescaped white space.
        if c == '\\' || (c.is_ascii() && c.is_whitespace()) {
            options.push('\\');
        }
        options.push(c);
    }
    config.options(options);
}

fn seconds(count: u32) -> Duration {
    Duration::from_secs(count.into())
}
