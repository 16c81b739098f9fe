//! Where a password comes from: the program, the connection string, or libpq's password file.

use std::panic::AssertUnwindSafe;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs, io};

use futures_util::future::BoxFuture;

use super::hosts::Host;
use crate::connect::parse::Parameters;

/// libpq's default socket directory is one of these, depending on its build. In the password file,
/// `localhost` matches that directory.
const DEFAULT_SOCKET_DIRECTORIES: [&str; 3] = ["/var/run/postgresql", "/run/postgresql", "/tmp"];

type Provider = dyn Fn() -> BoxFuture<'static, Result<String, String>> + Send + Sync;

#[derive(Clone)]
pub(crate) enum PasswordSource {
    Fixed(String),
    /// `passfile`, or else `~/.pgpass`.
    File(Option<PathBuf>),
    Provider(Arc<AssertUnwindSafe<Box<Provider>>>),
}

/// The password for one host.
#[derive(Default)]
pub(crate) struct Password {
    pub bytes: Option<Vec<u8>>,
    /// What to add to the error if the login fails.
    pub remark: Option<String>,
}

impl PasswordSource {
    pub fn new(parameters: &Parameters) -> Self {
        match parameters.get("password") {
            Some(password) => Self::Fixed(password.to_owned()),
            None => Self::File(parameters.get("passfile").map(PathBuf::from)),
        }
    }

    pub async fn get(&self, host: &Host, database: &str, user: &str) -> Result<Password, String> {
        let text = match self {
            Self::Fixed(text) => text.clone(),
            Self::Provider(provider) => (provider.0)().await?,
            Self::File(file) => {
                let file = file
                    .clone()
                    .or_else(|| Some(env::home_dir()?.join(".pgpass")));
                let found = file.map(|file| from_file(&file, host, database, user));
                return Ok(found.unwrap_or_default());
            }
        };
        Ok(Password {
            bytes: Some(text.into_bytes()),
            remark: None,
        })
    }
}

/// Looks the password up in `file`. An unusable file is no error, because the server may not ask
/// for a password. The remark explains it if the login does fail.
fn from_file(file: &Path, host: &Host, database: &str, user: &str) -> Password {
    let name = file.display();
    let (bytes, remark) = match read_private(file) {
        Ok(contents) => match find(&contents, host, database, user) {
            Some(password) if password.ends_with(b" ") => {
                let remark =
                    format!("the password is from {name}, with the space that ends its line");
                (Some(password), remark)
            }
            Some(password) => (Some(password), format!("the password is from {name}")),
            None => (
                None,
                format!("no line of {name} has a password for this login"),
            ),
        },
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            (None, format!("there is no {name}"))
        }
        Err(error) => (None, format!("{name} was not read: {error}")),
    };
    Password {
        bytes,
        remark: Some(remark),
    }
}

fn read_private(file: &Path) -> io::Result<Vec<u8>> {
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a plain file"));
    }
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(&metadata) & 0o077 != 0 {
        return Err(io::Error::other("others have access to it; chmod 600 it"));
    }
    fs::read(file)
}

/// The password on the first `host:port:database:user:password` line that matches.
fn find(contents: &[u8], host: &Host, database: &str, user: &str) -> Option<Vec<u8>> {
    let is_local = host.is_socket() && DEFAULT_SOCKET_DIRECTORIES.contains(&host.name.as_str());
    let port = host.port.to_string();
    let hosts = [
        host.name.as_str(),
        if is_local { "localhost" } else { &host.name },
    ];
    let wanted: [&[&str]; 4] = [&hosts, &[&port], &[database], &[user]];

    let contents = contents
        .strip_prefix("\u{feff}".as_bytes())
        .unwrap_or(contents);
    let lines = contents.split(|byte| matches!(byte, b'\n' | b'\r'));
    let password = lines
        .filter(|line| !line.starts_with(b"#"))
        .find_map(|mut line| {
            for names in wanted {
                let (field, rest) = split_field(line);
                if !line.starts_with(b"*:") && !names.iter().any(|name| name.as_bytes() == field) {
                    return None;
                }
                line = rest?;
            }
            Some(split_field(line).0)
        });
    password.filter(|password| !password.is_empty())
}

/// The first field without its escapes, and what follows its colon.
fn split_field(line: &[u8]) -> (Vec<u8>, Option<&[u8]>) {
    let (mut field, mut bytes) = (Vec::new(), line.iter());
    while let Some(byte) = bytes.next() {
        match byte {
            b':' => return (field, Some(bytes.as_slice())),
            b'\\' => field.push(*bytes.next().unwrap_or(byte)),
            _ => field.push(*byte),
        }
    }
    (field, None)
}

#[cfg(test)]
mod tests {
    use super::find;
    use crate::connect::ConnectOptions;

    /// No test may connect to the default socket, where somebody's own server may be.
    #[test]
    fn localhost_also_names_the_default_socket() {
        for (host, matches) in [("/var/run/postgresql", true), ("/srv/pg", false)] {
            let options = ConnectOptions::parse(&format!("host={host}")).unwrap();
            let found = find(
                b"localhost:*:*:*:pw",
                options.hosts.in_order()[0],
                "shop",
                "ann",
            );
            assert_eq!(found.is_some(), matches, "{host}");
        }
    }
}
