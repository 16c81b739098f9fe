//! Connects the driver's TLS hooks to rustls.

use std::convert::Infallible;
use std::io;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use tokio_postgres::Socket;
use tokio_postgres::tls::{MakeTlsConnect, TlsConnect};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::connect::options::{AuthChecked, AuthMethods};
use crate::connect::tls::Tls;

pub(super) type EncryptedStream =
    AuthChecked<<MakeRustlsConnect as MakeTlsConnect<Socket>>::Stream>;

/// Does the TLS handshake for the driver. It reads no file until a server has agreed to TLS.
#[derive(Clone)]
pub(super) struct Connector {
    tls: Arc<Tls>,
    auth_methods: Option<AuthMethods>,
    name: String,
}

impl Connector {
    pub fn new(tls: &Tls, auth_methods: Option<AuthMethods>) -> Self {
        Self {
            tls: Arc::new(tls.clone()),
            auth_methods,
            name: String::new(),
        }
    }
}

impl MakeTlsConnect<Socket> for Connector {
    type Stream = EncryptedStream;
    type TlsConnect = Self;
    type Error = Infallible;

    fn make_tls_connect(&mut self, name: &str) -> Result<Self, Infallible> {
        Ok(Self {
            name: name.to_owned(),
            ..self.clone()
        })
    }
}

impl TlsConnect<Socket> for Connector {
    type Stream = EncryptedStream;
    type Error = io::Error;
    type Future = BoxFuture<'static, io::Result<EncryptedStream>>;

    fn connect(self, socket: Socket) -> Self::Future {
        Box::pin(async move {
            let mut rustls =
                MakeRustlsConnect::new(self.tls.client_config().map_err(io::Error::other)?);
            let Ok(handshake) = MakeTlsConnect::<Socket>::make_tls_connect(&mut rustls, &self.name);
            Ok(AuthChecked::new(
                handshake.connect(socket).await?,
                self.auth_methods,
            ))
        })
    }
}
