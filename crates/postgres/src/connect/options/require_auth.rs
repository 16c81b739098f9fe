//! libpq's `require_auth`.
//!
//! The driver answers whatever the server asks for, even a request for the password in clear text.
//! So the server's first message is checked on its way to the driver.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_postgres::tls::{ChannelBinding, TlsStream};

use crate::connect::parse::{Parameters, ParseError};

const METHODS: [&str; 7] = [
    "none",
    "password",
    "md5",
    "gss",
    "sspi",
    "scram-sha-256",
    "oauth",
];

/// A type byte, a length, and the number of the method.
const REQUEST_LENGTH: usize = 9;

/// The login methods that the server may choose.
#[derive(Clone)]
pub(crate) struct AuthMethods(Vec<&'static str>);

#[derive(Debug, thiserror::Error)]
#[error("the server's login method is `{0}`, which require_auth does not allow")]
pub(crate) struct ForbiddenMethod(&'static str);

impl AuthMethods {
    pub fn new(parameters: &Parameters) -> Result<Option<Self>, ParseError> {
        let expected = "a list of none, password, md5, gss, sspi, scram-sha-256 and oauth, with ! \
                        before all of them or none";
        parameters.parse("require_auth", expected, |text| {
            let is_negated = text.starts_with('!');
            let prefix = if is_negated { "!" } else { "" };
            let listed = text.split(',').map(|entry| {
                let method = entry.trim().strip_prefix(prefix)?;
                METHODS.contains(&method).then_some(method)
            });
            let listed: Vec<_> = listed.collect::<Option<_>>()?;
            let allowed = METHODS
                .into_iter()
                .filter(|method| listed.contains(method) != is_negated);
            Some(Self(allowed.collect()))
        })
    }

    fn check(&self, message: &[u8]) -> Result<(), ForbiddenMethod> {
        let method = match message {
            [b'R', .., 0, 0, 0, 0] => "none",
            [b'R', .., 0, 0, 0, 3] => "password",
            [b'R', .., 0, 0, 0, 5] => "md5",
            // The driver knows no other SASL mechanism, and sees this one through to its end.
            [b'R', .., 0, 0, 0, 10] => "scram-sha-256",
            // The driver fails on any other first message, and sends nothing.
            _ => return Ok(()),
        };
        self.0
            .contains(&method)
            .then_some(())
            .ok_or(ForbiddenMethod(method))
    }
}

/// A stream that fails if the server asks for a login method that is not allowed.
pub(crate) struct AuthChecked<S> {
    stream: S,
    /// `None` once there is nothing left to check.
    allowed: Option<AuthMethods>,
    first_bytes: Vec<u8>,
}

impl<S> AuthChecked<S> {
    pub(crate) fn new(stream: S, allowed: Option<AuthMethods>) -> Self {
        Self {
            stream,
            allowed,
            first_bytes: Vec::new(),
        }
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for AuthChecked<S> {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let (this, start) = (self.get_mut(), buffer.filled().len());
        ready!(Pin::new(&mut this.stream).poll_read(cx, buffer))?;
        if let Some(allowed) = &this.allowed {
            this.first_bytes.extend(&buffer.filled()[start..]);
            if let Some(message) = this.first_bytes.get(..REQUEST_LENGTH) {
                if let Err(forbidden) = allowed.check(message) {
                    buffer.set_filled(start);
                    return Poll::Ready(Err(io::Error::other(forbidden)));
                }
                (this.allowed, this.first_bytes) = (None, Vec::new());
            }
        }
        Poll::Ready(Ok(()))
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for AuthChecked<S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}

impl<S: TlsStream + Unpin> TlsStream for AuthChecked<S> {
    fn channel_binding(&self) -> ChannelBinding {
        self.stream.channel_binding()
    }
}
