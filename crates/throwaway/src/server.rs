//! The public API: a server's configuration, its address, and starting and stopping it.

use std::fmt;
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use uuid::Uuid;

use crate::background::{self, Cancel};
use crate::cluster::{Cluster, Origin};
use crate::error::Error;

/// Another process can take a free port before the server binds it.
const PORT_ATTEMPTS: u32 = 5;
/// With TCP off, the port only names the socket file.
const SOCKET_PORT: u16 = 5432;

/// A running PostgreSQL server. Dropping it blocks until it has stopped and its files are gone.
pub struct Server {
    cluster: Arc<Mutex<Cluster>>,
    directory: PathBuf,
    builder: Builder,
    port: u16,
    /// Set if the server listens on TCP.
    password: Option<String>,
}

impl Server {
    /// Starts a server on a private socket, with `fsync` off.
    pub async fn start() -> Result<Self, Error> {
        Self::builder().start().await
    }

    /// Configures a server before starting it.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// How to reach the database `postgres` as the superuser `postgres`.
    ///
    /// With [`Builder::tcp`] this is a URL that holds the password; otherwise `key=value` pairs.
    pub fn connection_string(&self) -> String {
        let port = self.port;
        match &self.password {
            Some(password) => format!("postgres://postgres:{password}@127.0.0.1:{port}/postgres"),
            None => self.socket_address(),
        }
    }

    fn socket_address(&self) -> String {
        let (directory, port) = (self.directory.to_string_lossy(), self.port);
        let host = directory.replace('\\', r"\\").replace('\'', r"\'");
        format!("host='{host}' port={port} user=postgres dbname=postgres")
    }

    /// The port on 127.0.0.1 with [`Builder::tcp`]; in any case, the number in the socket's name.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// Starts a read-only copy that follows this server, with the same settings and password.
    ///
    /// `SELECT pg_promote()` on the copy makes it a primary.
    pub async fn standby(&self) -> Result<Self, Error> {
        let (builder, password) = (self.builder.clone(), self.password.clone());
        let primary = self.socket_address();
        background::run(move |cancel| {
            let cluster = Cluster::create(Origin::StandbyOf(&primary), &[], cancel)?;
            builder.serve(cluster, password, cancel)
        })
        .await
    }

    /// The directory that holds the socket, the file `log` and the directory `data`.
    pub fn directory(&self) -> &Path {
        &self.directory
    }

    /// Stops the server with no checkpoint, and waits until it has recovered at the same address.
    pub async fn crash_and_restart(&self) -> Result<(), Error> {
        let (builder, port) = (self.builder.clone(), self.port);
        self.with_cluster(move |cluster, cancel| {
            cluster.halt();
            cluster.start(&builder.options(cluster, port), cancel)
        })
        .await
    }

    /// Stops the server and removes its files, without blocking the calling thread.
    pub async fn stop(self) -> Result<(), Error> {
        self.with_cluster(|cluster, _| cluster.remove()).await
    }

    async fn with_cluster(
        &self,
        work: impl FnOnce(&mut Cluster, &Cancel) -> Result<(), Error> + Send + 'static,
    ) -> Result<(), Error> {
        let cluster = Arc::clone(&self.cluster);
        background::run(move |cancel| {
            let mut cluster = cluster.lock().unwrap_or_else(PoisonError::into_inner);
            work(&mut cluster, cancel)
        })
        .await
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server")
            .field("directory", &self.directory)
            .finish_non_exhaustive()
    }
}

/// The configuration of a [`Server`].
#[derive(Clone, Default)]
#[must_use]
pub struct Builder {
    durable: bool,
    tcp: bool,
    settings: Vec<String>,
    files: Vec<(String, Vec<u8>)>,
}

impl Builder {
    /// Keeps PostgreSQL's own defaults, `fsync` among them, in place of those that start fastest.
    pub fn durable(mut self, durable: bool) -> Self {
        self.durable = durable;
        self
    }

    /// Also listens on a free port of 127.0.0.1, where a random password is required.
    pub fn tcp(mut self, tcp: bool) -> Self {
        self.tcp = tcp;
        self
    }

    /// Sets a server parameter. The value needs no quoting, and the last one for a name wins.
    pub fn setting(mut self, name: impl AsRef<str>, value: impl AsRef<str>) -> Self {
        let (name, value) = (name.as_ref(), value.as_ref());
        self.settings.push(format!("--{name}={value}"));
        self
    }

    /// Puts a file into the data directory, with mode 0600 and owned by the server's user.
    pub fn file(mut self, name: impl Into<String>, contents: impl AsRef<[u8]>) -> Self {
        self.files.push((name.into(), contents.as_ref().to_vec()));
        self
    }

    /// Starts the server, installing PostgreSQL first if need be.
    ///
    /// Dropping the future blocks until whatever it had started is gone.
    pub async fn start(self) -> Result<Server, Error> {
        let is_path = |name: &str| Path::new(name).file_name() != Some(name.as_ref());
        if let Some((name, _)) = self.files.iter().find(|(name, _)| is_path(name)) {
            return Err(Error::FileName(name.clone()));
        }
        background::run(move |cancel| self.launch(cancel)).await
    }

    fn launch(self, cancel: &Cancel) -> Result<Server, Error> {
        let mut cluster = Cluster::create(Origin::Fresh, &self.files, cancel)?;
        let password = self.tcp.then(|| Uuid::new_v4().simple().to_string());
        if let Some(password) = &password {
            cluster.execute(&format!("ALTER ROLE postgres PASSWORD '{password}'"))?;
        }
        self.serve(cluster, password, cancel)
    }

    fn serve(
        self,
        mut cluster: Cluster,
        password: Option<String>,
        cancel: &Cancel,
    ) -> Result<Server, Error> {
        let mut attempt = 1;
        let port = loop {
            let port = if self.tcp { free_port()? } else { SOCKET_PORT };
            match cluster.start(&self.options(&cluster, port), cancel) {
                Err(Error::Program { log, .. })
                    if attempt < PORT_ATTEMPTS && log.contains("could not bind") =>
                {
                    attempt += 1;
                }
                started => break started.map(|()| port)?,
            }
        };
        Ok(Server {
            directory: cluster.directory().to_owned(),
            cluster: Arc::new(Mutex::new(cluster)),
            builder: self,
            port,
            password,
        })
    }

    fn options(&self, cluster: &Cluster, port: u16) -> Vec<String> {
        let socket = cluster.directory().to_string_lossy().replace('"', "\"\"");
        let address = if self.tcp { "127.0.0.1" } else { "" };
        let mut options = vec![
            format!("--unix_socket_directories=\"{socket}\""),
            format!("--listen_addresses={address}"),
            format!("--port={port}"),
        ];
        if !self.durable {
            options.extend(["--fsync=off", "--shared_buffers=16MB"].map(String::from));
            // PostgreSQL 18 would start I/O workers; earlier versions do not know the setting.
            options.extend((cluster.major() >= Some(18)).then(|| "--io_method=sync".into()));
        }
        options.extend_from_slice(&self.settings);
        options
    }
}

fn free_port() -> Result<u16, Error> {
    TcpListener::bind((Ipv4Addr::LOCALHOST, 0))
        .and_then(|listener| Ok(listener.local_addr()?.port()))
        .map_err(Error::io("find a free port on 127.0.0.1"))
}

impl fmt::Debug for Builder {
    // Settings and files can hold secrets.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("durable", &self.durable)
            .field("tcp", &self.tcp)
            .finish_non_exhaustive()
    }
}
