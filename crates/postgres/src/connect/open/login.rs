//! Opens one connection to one address, with or without TLS.

use std::io;

use futures_util::future::Either;
use rustls::pki_types::ServerName;
use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_postgres::config::{SslMode, SslNegotiation};
use tokio_postgres::tls::NoTlsStream;
use tokio_postgres::{CancelToken, Client, Config, Connection, NoTls, Socket};

use super::attempt_error::AttemptError;
use super::connector::{Connector, EncryptedStream};
use crate::connect::options::{Address, AuthChecked, ConnectOptions, Host};
use crate::connect::tls::Mode;

/// The half of a connection that does its I/O, and so must be polled.
///
/// `require_auth` has to inspect the bytes from the server, and the driver lets us wrap its socket
/// only for TLS. So a plain-text connection with `require_auth` runs on a socket that we open
/// ourselves, which gives it a second type: `Right`.
pub(crate) type IoFuture = Either<
    Connection<Socket, EncryptedStream>,
    Connection<AuthChecked<Box<dyn RawSocket>>, NoTlsStream>,
>;

pub(crate) type Connected = (Client, IoFuture, CancelSender);

pub(crate) trait RawSocket: AsyncRead + AsyncWrite + Unpin + Send {}
impl<S: AsyncRead + AsyncWrite + Unpin + Send> RawSocket for S {}

/// Sends requests to cancel a statement, by the route that the connection took.
#[derive(Clone)]
pub(crate) struct CancelSender(Either<Connector, Address>);

impl CancelSender {
    pub async fn cancel(&self, token: &CancelToken) -> io::Result<()> {
        let sent = match &self.0 {
            Either::Left(connector) => token.cancel_query(connector.clone()).await,
            Either::Right(address) => {
                let socket = open_socket(address, &Config::new()).await?;
                token.cancel_query_raw(socket, NoTls).await
            }
        };
        sent.map_err(io::Error::other)
    }
}

impl ConnectOptions {
    /// Logs in at one address, with TLS or without, as `sslmode` says. `config` has the password,
    /// and no host yet.
    pub(super) async fn log_in(
        &self,
        mut config: Config,
        host: &Host,
        address: &Address,
        must_encrypt: bool,
    ) -> Result<Connected, AttemptError> {
        let mode = self.tls.mode;
        config.port(host.port);
        let Address::Tcp(tcp) = address else {
            // The server offers no TLS on a Unix socket, and libpq ignores `sslmode` there.
            config.host(&host.name);
            return self.attempt(&mut config, address, SslMode::Disable).await;
        };
        // TLS needs a well-formed name, even where it goes unchecked.
        if ServerName::try_from(&*host.name).is_ok() || mode == Mode::VerifyFull {
            config.host(&host.name);
        } else {
            config.host(tcp.ip().to_string());
        }
        config.hostaddr(tcp.ip());
        if self.tls.is_direct {
            config.ssl_negotiation(SslNegotiation::Direct);
        }

        let may_be_plain = mode < Mode::Require && !must_encrypt;
        let ssl_mode = match mode {
            Mode::Disable => return self.attempt(&mut config, address, SslMode::Disable).await,
            // With `Prefer`, the driver could go plain where `require_auth` cannot check it.
            _ if may_be_plain && self.auth_methods.is_none() => SslMode::Prefer,
            _ => SslMode::Require,
        };
        let first = match self.attempt(&mut config, address, ssl_mode).await {
            Err(failure) if may_be_plain => failure,
            outcome => return outcome,
        };
        match first {
            AttemptError::NoTls => {}
            // `pg_hba.conf` may have a `hostnossl` line for us.
            _ if first.is_from_hba() => {}
            AttemptError::Tls(_) if mode == Mode::Allow => {}
            // libpq would go on in plain text. But OpenSSL accepts more than rustls does, so libpq
            // may well have encrypted where this handshake failed.
            AttemptError::Tls(_) => {
                return Err(first.with_remark("sslmode=disable connects without encryption"));
            }
            _ => return Err(first),
        }
        match self.attempt(&mut config, address, SslMode::Disable).await {
            Err(second) if second.is_from_hba() && !matches!(first, AttemptError::NoTls) => {
                Err(first)
            }
            outcome => outcome,
        }
    }

    async fn attempt(
        &self,
        config: &mut Config,
        address: &Address,
        ssl_mode: SslMode,
    ) -> Result<Connected, AttemptError> {
        config.ssl_mode(ssl_mode);
        let auth_methods = self.auth_methods.clone();
        if ssl_mode == SslMode::Disable && auth_methods.is_some() {
            let socket = AuthChecked::new(open_socket(address, config).await?, auth_methods);
            let (client, io) = config.connect_raw(socket, NoTls).await?;
            let cancel_sender = CancelSender(Either::Right(address.clone()));
            return Ok((client, Either::Right(io), cancel_sender));
        }
        let connector = Connector::new(&self.tls, auth_methods);
        let (client, io) = config.connect(connector.clone()).await?;
        Ok((
            client,
            Either::Left(io),
            CancelSender(Either::Left(connector)),
        ))
    }
}

/// Opens a socket as the driver would.
async fn open_socket(address: &Address, config: &Config) -> io::Result<Box<dyn RawSocket>> {
    let stream = match address {
        Address::Tcp(address) => TcpStream::connect(address).await?,
        #[cfg(unix)]
        Address::Unix(path) => return Ok(Box::new(tokio::net::UnixStream::connect(path).await?)),
        #[cfg(not(unix))]
        Address::Unix(_) => return Err(io::ErrorKind::Unsupported.into()),
    };
    stream.set_nodelay(true)?;
    let socket = SockRef::from(&stream);
    #[cfg(target_os = "linux")]
    socket.set_tcp_user_timeout(config.get_tcp_user_timeout().copied())?;
    if config.get_keepalives() {
        let mut keepalive = TcpKeepalive::new().with_time(config.get_keepalives_idle());
        if let Some(interval) = config.get_keepalives_interval() {
            keepalive = keepalive.with_interval(interval);
        }
        if let Some(count) = config.get_keepalives_retries() {
            keepalive = keepalive.with_retries(count);
        }
        socket.set_tcp_keepalive(&keepalive)?;
    }
    Ok(Box::new(stream))
}
