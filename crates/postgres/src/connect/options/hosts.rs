//! The hosts of a connection string, and their addresses.

use std::net::{IpAddr, SocketAddr};
use std::{fmt, io};

use tokio::net::lookup_host;

use crate::connect::parse::{Parameters, ParseError};

const DEFAULT_PORT: u16 = 5432;

#[derive(Clone)]
pub(crate) struct Hosts {
    list: Vec<Host>,
    is_shuffled: bool,
}

#[derive(Clone)]
pub(crate) struct Host {
    /// A name, an IP address or a socket's directory.
    pub name: String,
    /// `hostaddr`, which takes the place of a lookup.
    ip: Option<IpAddr>,
    pub port: u16,
}

#[derive(Clone)]
pub(crate) enum Address {
    Tcp(SocketAddr),
    /// The socket file's path.
    Unix(String),
}

impl Hosts {
    pub fn new(parameters: &Parameters) -> Result<Self, ParseError> {
        let ips = parameters.parse("hostaddr", "IP addresses", list)?;
        let ports = parameters.parse(
            "port",
            "a number up to 65535 (in a URL, percent-encode the password and follow it with @host)",
            list,
        )?;
        let names = parameters.get("host").and_then(list::<String>);
        let names = names.unwrap_or_else(|| vec![None; ips.as_ref().map_or(1, Vec::len)]);
        let ips: Vec<Option<IpAddr>> = ips.unwrap_or_else(|| vec![None; names.len()]);
        let ports = ports.unwrap_or_else(|| vec![None]);
        if ips.len() != names.len() {
            return Err(parameters.invalid("hostaddr", "one for each host"));
        }
        if ports.len() != 1 && ports.len() != names.len() {
            return Err(parameters.invalid("port", "one for each host, or one for all"));
        }
        let entries = names.into_iter().zip(ips).zip(ports.into_iter().cycle());
        let hosts = entries.map(|((name, ip), port)| Host {
            name: (name.or(ip.map(|ip| ip.to_string()))).unwrap_or_else(|| "localhost".to_owned()),
            ip,
            port: port.unwrap_or(DEFAULT_PORT),
        });
        let orders = [("disable", false), ("random", true)];
        let is_shuffled = parameters.choice("load_balance_hosts", "disable or random", &orders)?;
        Ok(Self {
            list: hosts.collect(),
            is_shuffled: is_shuffled.unwrap_or(false),
        })
    }

    pub fn has_socket(&self) -> bool {
        self.list.iter().any(Host::is_socket)
    }

    /// The hosts, in the order in which to try them this time.
    pub fn in_order(&self) -> Vec<&Host> {
        self.ordered(self.list.iter().collect())
    }

    /// The addresses of `host`, in the order in which to try them this time.
    pub async fn resolve(&self, host: &Host) -> io::Result<Vec<Address>> {
        let (name, port) = (host.name.as_str(), host.port);
        Ok(match host.ip {
            Some(ip) => vec![Address::Tcp((ip, port).into())],
            None if host.is_socket() => vec![Address::Unix(format!("{name}/.s.PGSQL.{port}"))],
            None => self.ordered(lookup_host((name, port)).await?.map(Address::Tcp).collect()),
        })
    }

    fn ordered<T>(&self, mut items: Vec<T>) -> Vec<T> {
        if self.is_shuffled {
            fastrand::shuffle(&mut items);
        }
        items
    }
}

impl Host {
    pub fn is_socket(&self) -> bool {
        cfg!(unix) && self.ip.is_none() && self.name.starts_with('/')
    }
}

/// Reads a list with commas, in which an empty entry stands for the default.
fn list<T: std::str::FromStr>(text: &str) -> Option<Vec<Option<T>>> {
    let entry = |entry: &str| match entry.trim() {
        "" => Some(None),
        entry => entry.parse().ok().map(Some),
    };
    text.split(',').map(entry).collect()
}

impl fmt::Display for Hosts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hosts: Vec<_> = self.list.iter().map(Host::to_string).collect();
        f.write_str(&hosts.join(","))
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, port, .. } = self;
        if name.contains(':') && !self.is_socket() {
            write!(f, "[{name}]:{port}")
        } else {
            write!(f, "{name}:{port}")
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tcp(address) => address.fmt(f),
            Self::Unix(path) => path.fmt(f),
        }
    }
}
