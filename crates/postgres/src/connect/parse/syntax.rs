//! Splits the three forms of connection string into parameters.
//!
//! The driver's parser cannot do it: it rejects `verify-full`, `sslrootcert` and `jdbc:`, takes the
//! tail of a password with an `@` for the host, and quotes pieces of passwords in its errors.

use percent_encoding::percent_decode_str;

use super::error::ParseError;
use super::names::is_secret;

pub(super) struct Parameter {
    pub key: String,
    pub value: String,
    /// This parameter may really be the tail of a password with an unescaped separator in it, so an
    /// error must not quote it.
    pub near_password: bool,
}

impl Parameter {
    /// Reads `key=value` where the value is the rest of the line, with no quotes or escapes.
    pub fn from_line(line: &str) -> Option<Self> {
        let (key, value) = line.split_once('=')?;
        is_name(key.trim_end()).then(|| Self {
            key: key.trim_end().to_owned(),
            value: value.trim_start().to_owned(),
            near_password: false,
        })
    }
}

/// Returns the parameters in the order written, and whether the text is a JDBC URL.
pub(super) fn split(text: &str) -> Result<(Vec<Parameter>, bool), ParseError> {
    let text = text.trim_start_matches('\u{feff}').trim();
    let after = |prefix: &str| {
        let (head, rest) = text.split_at_checked(prefix.len())?;
        head.eq_ignore_ascii_case(prefix).then_some(rest)
    };
    let mut parameters = Splitter::default();
    if let Some(rest) = after("postgres://").or_else(|| after("postgresql://")) {
        parameters.url(rest, false)?;
    } else if let Some(rest) = after("jdbc:postgresql://") {
        parameters.url(rest, true)?;
    } else if let Some(database) = after("jdbc:postgresql:") {
        parameters.url(&format!("/{}", database.trim_start_matches('/')), true)?;
    } else {
        parameters.pairs(text)?;
    }
    Ok((parameters.list, after("jdbc:").is_some()))
}

#[derive(Default)]
struct Splitter {
    list: Vec<Parameter>,
    near_password: bool,
}

impl Splitter {
    fn push(&mut self, key: &str, value: String) {
        self.list.push(Parameter {
            key: key.to_owned(),
            value,
            near_password: self.near_password,
        });
        self.near_password |= is_secret(key);
    }

    fn pairs(&mut self, mut text: &str) -> Result<(), ParseError> {
        loop {
            let (key, rest) = text.split_once('=').ok_or(ParseError::Syntax)?;
            let key = key.trim();
            if !is_name(key) {
                return Err(ParseError::Syntax);
            }
            let rest = rest.trim_start();
            let quoted = rest.starts_with('\'');
            let mut chars = rest[usize::from(quoted)..].chars();
            let mut value = String::new();
            loop {
                match chars.next() {
                    None if quoted => return Err(ParseError::Syntax),
                    None => break,
                    Some('\\') => value.extend(chars.next()),
                    Some('\'') if quoted => break,
                    Some(c) if c.is_whitespace() && !quoted => break,
                    Some(c) => value.push(c),
                }
            }
            // `user= password=x` and `host=h;password=x` would put the password on display.
            if !is_secret(key) && value.to_ascii_lowercase().contains("password=") {
                return Err(ParseError::Syntax);
            }
            self.push(key, value);
            text = chars.as_str().trim_start();
            if text.is_empty() {
                return Ok(());
            }
        }
    }

    fn url(&mut self, text: &str, jdbc: bool) -> Result<(), ParseError> {
        let (credentials, rest) = split_credentials(text)?;
        let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
        let (location, query) = rest.split_once('?').unwrap_or((rest, ""));
        if location.contains('@') || location.to_ascii_lowercase().contains("password=") {
            return Err(ParseError::Syntax);
        }
        let (authority, database) = location.split_once('/').unwrap_or((location, ""));
        let (hosts, ports): (Vec<_>, Vec<_>) = authority.split(',').map(split_port).unzip();
        self.push("user", decode(user)?);
        self.push("password", decode(password)?);
        self.push("host", decode(&hosts.join(","))?);
        self.push("port", ports.join(","));
        self.push("dbname", decode(database)?);

        self.near_password = query.contains('@');
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let pair = if pair == "ssl" { "ssl=" } else { pair };
            let (key, value) = pair.split_once('=').ok_or(if self.near_password {
                ParseError::UnsupportedNearPassword
            } else {
                ParseError::Syntax
            })?;
            if !is_name(key) || (!is_secret(key) && value.contains("password=")) {
                return Err(ParseError::Syntax);
            }
            // Java decodes a query as a form, where + is a space.
            let value = value.replace('+', if jdbc { " " } else { "+" });
            self.push(key, decode(&value)?);
        }
        Ok(())
    }
}

/// Credentials end at the last `@` before the query, so a password may hold `@`, `/`, `#` or `?`.
fn split_credentials(text: &str) -> Result<(&str, &str), ParseError> {
    let starts_parameter = |rest: &str| {
        let after_name = rest.trim_start_matches(is_name_char);
        after_name.len() < rest.len() && after_name.starts_with('=')
    };
    let query = text
        .match_indices('?')
        .find(|(at, _)| starts_parameter(&text[at + 1..]))
        .map_or(text.len(), |(at, _)| at);
    let Some(at) = text[..query].rfind('@') else {
        return Ok(("", text));
    };
    let credentials = &text[..at];
    if let Some((head, _)) = credentials.split_once('/') {
        let reads_as_host = split_port(head).1.bytes().all(|b| b.is_ascii_digit());
        if reads_as_host || head.contains('@') {
            return Err(ParseError::Ambiguous);
        }
    }
    Ok((credentials, &text[at + 1..]))
}

fn split_port(address: &str) -> (&str, &str) {
    match address.strip_prefix('[').and_then(|v6| v6.split_once(']')) {
        Some((host, port)) => (host, port.strip_prefix(':').unwrap_or(port)),
        None => address.split_once(':').unwrap_or((address, "")),
    }
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(is_name_char)
}

fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn decode(text: &str) -> Result<String, ParseError> {
    let decoded = percent_decode_str(text).decode_utf8();
    decoded.map(Into::into).map_err(|_| ParseError::Invalid {
        parameter: "percent-encoding",
        expected: "UTF-8, with a literal % written as %25",
    })
}
