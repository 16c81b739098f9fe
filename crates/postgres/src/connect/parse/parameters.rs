//! Gathers parameters from the connection string, then its service, then the environment.

use std::collections::HashMap;
use std::env::{self, VarError};

use super::error::ParseError;
use super::names::{self, Scope};
use super::service;
use super::syntax::{self, Parameter};

struct Value {
    text: String,
    /// The parameter or variable that the user wrote, for an error to name.
    origin: &'static str,
}

/// Values by libpq's name for them.
#[derive(Default)]
pub(crate) struct Parameters(HashMap<&'static str, Value>);

impl Parameters {
    pub fn gather(text: &str) -> Result<Self, ParseError> {
        let (list, is_jdbc) = syntax::split(text)?;
        let mut all = Self::from_list(list)?;
        let names_host = is_jdbc || all.get("host").or(all.get("hostaddr")).is_some();
        let applies = |scope| match scope {
            Scope::Always => true,
            Scope::Address => !is_jdbc,
            Scope::DefaultServer => !names_host,
        };
        if let Some(name) = all.get("service") {
            all.fill_from(Self::from_list(service::read(name)?)?);
        }
        if all.flag("use_environment")? == Some(false) {
            return Ok(all);
        }
        let mut environment = Self::from_environment()?;
        if let Some(name) = environment.get("service")
            && !all.0.contains_key("service")
        {
            let mut service = Self::from_list(service::read(name)?)?;
            service.fill_from(environment);
            environment = service;
        }
        for &(name, _, scope) in names::VARIABLES {
            if !applies(scope) {
                environment.0.remove(name);
            }
        }
        all.fill_from(environment);
        Ok(all)
    }

    /// As in libpq, the last value of a parameter wins.
    fn from_list(list: Vec<Parameter>) -> Result<Self, ParseError> {
        let mut values = HashMap::new();
        for Parameter {
            key,
            value: text,
            near_password,
        } in list
        {
            let with_variable = names::VARIABLES.iter().map(|(name, ..)| name);
            let mut known = (with_variable.chain(names::WITHOUT_VARIABLE))
                .map(|&name| (name, name))
                .chain(names::ALIASES.iter().copied());
            match known.find(|(spelling, _)| *spelling == key) {
                // An empty value is as good as none, except where it has a meaning or is an error.
                Some((_, name)) if text.is_empty() && !KEEP_EMPTY.contains(&name) => {}
                Some((origin, name)) => drop(values.insert(name, Value { text, origin })),
                None if names::IGNORED.contains(&&*key) => {}
                None if near_password && !names::REFUSED.contains(&&*key) => {
                    return Err(ParseError::UnsupportedNearPassword);
                }
                None => return Err(ParseError::Unsupported(key)),
            }
        }
        Self(values).with_implied_values()
    }

    fn from_environment() -> Result<Self, ParseError> {
        let mut values = HashMap::new();
        for &(name, origin, _) in names::VARIABLES {
            match env::var(origin) {
                Ok(text) if !text.is_empty() => drop(values.insert(name, Value { text, origin })),
                Err(VarError::NotUnicode(_)) => {
                    return Err(ParseError::Invalid {
                        parameter: origin,
                        expected: "UTF-8",
                    });
                }
                _ => {}
            }
        }
        Self(values).with_implied_values()
    }

    /// Expands shorthands, such as `ssl=true` to `sslmode=verify-full`. This happens for each
    /// source before they are merged, so that a shorthand in the string overrides `PGSSLMODE`.
    fn with_implied_values(mut self) -> Result<Self, ParseError> {
        let factory = self
            .get("sslfactory")
            .unwrap_or("org.postgresql.ssl.LibPQFactory");
        let mode_of_ssl = match factory.strip_prefix("org.postgresql.ssl.") {
            Some("LibPQFactory") => "verify-full",
            Some("NonValidatingFactory") => "require",
            Some("DefaultJavaSSLFactory") => {
                self.imply("sslfactory", "sslrootcert", "system");
                "verify-full"
            }
            _ => return Err(self.invalid("sslfactory", "one of pgjdbc's own, or none")),
        };
        // In JDBC, a bare `ssl` turns TLS on.
        if self.get("ssl") == Some("") || self.flag("ssl")? == Some(true) {
            self.imply("ssl", "sslmode", mode_of_ssl);
        }
        if self.flag("requiressl")? == Some(true) {
            self.imply("requiressl", "sslmode", "require");
        }
        if self.flag("loadBalanceHosts")? == Some(true) {
            self.imply("loadBalanceHosts", "load_balance_hosts", "random");
        }
        Ok(self)
    }

    /// Sets `name`, unless it was given. An error about it will name `cause`, which the user wrote.
    fn imply(&mut self, cause: &'static str, name: &'static str, text: &str) {
        let (origin, text) = (self.origin(cause), text.to_owned());
        self.0.entry(name).or_insert(Value { text, origin });
    }

    /// Adds the values of a source of lower priority, for the names that have none yet.
    fn fill_from(&mut self, mut later: Self) {
        // These two demand TLS, and may not overrule a source that has turned it off.
        if self.get("sslmode") == Some("disable") {
            later.0.remove("sslrootcert");
            later.0.remove("sslnegotiation");
        }
        later.0.extend(self.0.drain());
        *self = later;
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        let text = self.0.get(name)?.text.as_str();
        let is_cleared = text.is_empty() && matches!(name, "require_auth" | "service");
        (!is_cleared).then_some(text)
    }

    /// What `name`'s value means, going by `choices`. Case does not matter, as in pgjdbc.
    pub fn choice<T: Copy>(
        &self,
        name: &'static str,
        expected: &'static str,
        choices: &[(&str, T)],
    ) -> Result<Option<T>, ParseError> {
        self.parse(name, expected, |text| {
            let found = choices
                .iter()
                .find(|(word, _)| word.eq_ignore_ascii_case(text));
            found.map(|&(_, meaning)| meaning)
        })
    }

    pub fn flag(&self, name: &'static str) -> Result<Option<bool>, ParseError> {
        self.parse(name, "true or false", |text| {
            match &*text.to_ascii_lowercase() {
                "1" | "true" | "on" | "yes" => Some(true),
                "0" | "false" | "off" | "no" => Some(false),
                _ => None,
            }
        })
    }

    /// A negative number is read as 0, which means no limit or the system's default.
    pub fn number(
        &self,
        name: &'static str,
        expected: &'static str,
    ) -> Result<Option<u32>, ParseError> {
        self.parse(name, expected, |text| {
            let number: i32 = text.trim().parse().ok()?;
            Some(number.try_into().unwrap_or(0))
        })
    }

    pub fn parse<'a, T>(
        &'a self,
        name: &'static str,
        expected: &'static str,
        parse: impl FnOnce(&'a str) -> Option<T>,
    ) -> Result<Option<T>, ParseError> {
        let parsed = self.get(name).map(parse);
        parsed
            .map(|value| value.ok_or(self.invalid(name, expected)))
            .transpose()
    }

    /// Fails if `name` was given.
    pub fn refuse(&self, name: &'static str) -> Result<(), ParseError> {
        match self.get(name) {
            Some(_) => Err(ParseError::Unsupported(self.origin(name).to_owned())),
            None => Ok(()),
        }
    }

    pub fn invalid(&self, name: &'static str, expected: &'static str) -> ParseError {
        let parameter = self.origin(name);
        ParseError::Invalid {
            parameter,
            expected,
        }
    }

    fn origin(&self, name: &'static str) -> &'static str {
        self.0.get(name).map_or(name, |value| value.origin)
    }
}

/// Parameters for which an empty value is not the same as none.
const KEEP_EMPTY: &[&str] = &["require_auth", "service", "ssl", "sslmode"];
