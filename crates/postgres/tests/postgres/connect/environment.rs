//! The `PG*` variables and the files in the home directory. Only a child process can be given them.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use task_postgres::ConnectOptions;
use throwaway_postgres::Server;

use crate::support::certificates::{authority, saved, self_signed};
use crate::support::fixture::TEST_TIMEOUT;

const TEXT: &str = "TASK_POSTGRES_TEST_STRING";

/// Connects in a child process, and describes the session or the error.
fn connect_with(home: &Path, variables: &[(&str, &str)], text: &str) -> String {
    let child = Command::new(env::current_exe().unwrap())
        .args([
            "--exact",
            "connect::environment::variables_fill_in_what_the_string_leaves_out",
        ])
        .arg("--nocapture")
        .env_clear()
        .env("HOME", home)
        .env(TEXT, text)
        .envs(variables.iter().copied())
        .output();
    String::from_utf8(child.unwrap().stderr).unwrap()
}

async fn describe_session(text: &str) -> anyhow::Result<String> {
    let options = ConnectOptions::parse(text)?.connect_timeout(TEST_TIMEOUT);
    let sql = "select format('ssl=%s %s@%s app=%s work_mem=%s', ssl, user, current_database(), \
               current_setting('application_name'), current_setting('work_mem')) \
               from pg_stat_ssl where pid = pg_backend_pid()";
    Ok(options.connect().await?.query_one(sql, &[]).await?.get(0))
}

fn password_of(server: &Server) -> String {
    let url = server.connection_string();
    url.split([':', '@']).nth(2).unwrap().to_owned()
}

#[tokio::test]
async fn variables_fill_in_what_the_string_leaves_out() -> anyhow::Result<()> {
    if let Ok(text) = env::var(TEXT) {
        eprint!(
            "{:?}",
            describe_session(&text)
                .await
                .map_err(|error| error.to_string())
        );
        return Ok(());
    }
    let (server, home) = (self_signed().start().await?, tempfile::tempdir()?);
    let (url, password, port) = (
        server.connection_string(),
        password_of(&server),
        server.port(),
    );
    let plain = format!("{url}?sslmode=disable");
    let no_password = url.replace(&password, "");
    let no_user = format!("host=127.0.0.1 port={port} password={password}");
    let no_host = format!("port={port} user=postgres");
    let socket = server.directory().to_str().unwrap();
    let files = [authority("ca.test").pem(), format!("*:*:*:*:{password}")].map(saved);
    let [root, passfile] = files.each_ref().map(|file| file.path().to_str().unwrap());
    let elsewhere = [
        ("PGHOST", "/nowhere"),
        ("PGHOSTADDR", "not an address"),
        ("PGPORT", "not a port"),
        ("PGUSER", "nobody"),
        ("PGDATABASE", "nothing"),
        ("PGPASSWORD", "wrong"),
        ("PGOPTIONS", "-c work_mem=nonsense"),
        ("PGTARGETSESSIONATTRS", "standby"),
    ];
    let cases: &[(&[_], &str, &str)] = &[
        (&[("PGSSLMODE", "verify-full")], &url, "no root certificate"),
        (&[("PGSSLMODE", "verify-full")], &plain, "ssl=f"),
        (&[("PGSSLMODE", "disable")], &url, "ssl=f"),
        (
            &[("PGSSLMODE", "disable")],
            &format!("{url}?ssl=true"),
            "no root certificate",
        ),
        (&[("PGSSLMODE", "verify")], &url, "invalid PGSSLMODE"),
        (&[("PGSSLMODE", "")], &url, "ssl=t"),
        (
            &[("PGREQUIRESSL", "1"), ("PGSSLROOTCERT", root)],
            &url,
            "UnknownIssuer",
        ),
        (
            &[("PGSSLROOTCERT", "system"), ("PGSSLNEGOTIATION", "direct")],
            &plain,
            "ssl=f",
        ),
        (
            &[("PGSSLMODE", "prefer"), ("PGSSLNEGOTIATION", "direct")],
            &url,
            "invalid PGSSLMODE",
        ),
        (
            &[("PGCHANNELBINDING", "require")],
            &plain,
            "channel binding",
        ),
        (&[("PGREQUIREAUTH", "md5")], &url, "require_auth"),
        (
            &[("PGREQUIREAUTH", "md5")],
            &format!("{url}?require_auth="),
            "ssl=t",
        ),
        (&[("PGGSSENCMODE", "require")], &url, "PGGSSENCMODE"),
        (
            &[("PGGSSENCMODE", "require")],
            &format!("{url}?use_environment=false"),
            "ssl=t",
        ),
        (&[], &no_password, "none was given"),
        (&[("PGPASSWORD", &password)], &no_password, "ssl=t"),
        (&[("PGPASSFILE", passfile)], &no_password, "ssl=t"),
        (
            &[("PGUSER", "postgres"), ("PGDATABASE", "template1")],
            &no_user,
            "postgres@template1",
        ),
        (&[("PGAPPNAME", "shop")], &url, "app=shop"),
        (&[("PGHOST", socket)], &no_host, "ssl=f"),
        (&elsewhere, &url, "ssl=t postgres@postgres"),
    ];
    for (variables, text, expected) in cases {
        let seen = connect_with(home.path(), variables, text);
        assert!(seen.contains(expected), "{variables:?}: {seen}");
    }
    Ok(())
}

#[tokio::test]
async fn the_home_directory_supplies_passwords_and_services() -> anyhow::Result<()> {
    let (server, home) = (self_signed().start().await?, tempfile::tempdir()?);
    let (home, port) = (home.path(), server.port());
    let passwords = saved(format!(
        "127.0.0.1:{port}:postgres:postgres:{}",
        password_of(&server)
    ));
    fs::copy(passwords, home.join(".pgpass"))?;
    let services = format!(
        "# servers\r\n[strict]\r\nsslmode=verify-full\r\noptions=nonsense\r\n\r\n\
         [shop]\r\nuser=postgres\r\nsslmode=disable\r\noptions=-c work_mem=31MB\r\n\
         host=127.0.0.1\r\nport={port}\r\n[broken]\r\npassword hunter2\r\n"
    );
    fs::write(home.join(".pg_service.conf"), services)?;
    // Every string has the port, so that no fault can lead to another server.
    let address = format!("host=127.0.0.1 port={port} user=postgres");
    let cases: &[(&[_], String, &str)] = &[
        (&[], address.clone(), "ssl=t"),
        (
            &[("PGSSLMODE", "require")],
            format!("port={port} service=shop"),
            "ssl=f",
        ),
        (
            &[],
            format!("port={port} service=shop sslmode=require"),
            "ssl=t",
        ),
        (
            &[("PGSERVICE", "shop")],
            format!("port={port}"),
            "work_mem=31MB",
        ),
        (
            &[("PGSERVICE", "strict")],
            address.clone(),
            "no root certificate",
        ),
        (
            &[("PGSERVICE", "strict")],
            format!("{address} sslmode=require"),
            "ssl=t",
        ),
        (
            &[("PGSERVICE", "strict")],
            format!("{address} service=''"),
            "ssl=t",
        ),
        (&[], format!("{address} service=broken"), "line 13"),
        (&[], format!("{address} service=hunter2"), "no service file"),
    ];
    for (variables, text, expected) in cases {
        let seen = connect_with(home, variables, text);
        assert!(
            seen.contains(expected) && !seen.contains("hunter2"),
            "{text}: {seen}"
        );
    }
    Ok(())
}
