//! A TCP proxy on loopback in front of the test server, which can freeze or cut its connections.

use std::future::pending;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use task_postgres::ConnectOptions;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream, UnixStream};
use tokio::task::JoinSet;

use super::fixture::{parse, server};

#[derive(Clone, Copy)]
pub enum Fault {
    /// Nothing more passes, and both sockets stay open.
    Freeze,
    /// The server never sees the request.
    CutBefore,
    /// The server carries the request out, and its answer is lost.
    CutAfter,
}

#[derive(Default)]
struct State {
    fault: Option<(&'static str, Fault)>,
    lost_answer: Option<&'static str>,
    round_trips: usize,
    accepted: usize,
    connections: JoinSet<io::Result<()>>,
}

pub struct TcpProxy {
    port: u16,
    state: Arc<Mutex<State>>,
}

impl TcpProxy {
    pub async fn start() -> Self {
        let socket = server().await.directory().join(".s.PGSQL.5432");
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let proxy = Self {
            port: listener.local_addr().unwrap().port(),
            state: Arc::default(),
        };
        let state = Arc::clone(&proxy.state);
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                let connection = forward(client, socket.clone(), Arc::clone(&state));
                let mut state = state.lock().unwrap();
                state.accepted += 1;
                state.connections.spawn(connection);
            }
        });
        proxy
    }

    pub fn options(&self) -> ConnectOptions {
        parse(format!("postgres://postgres@127.0.0.1:{}", self.port))
    }

    /// `key=value` pairs for the host and port.
    pub fn address(&self) -> String {
        format!("host=127.0.0.1 port={} sslmode=disable", self.port)
    }

    pub fn connections_accepted(&self) -> usize {
        self.state.lock().unwrap().accepted
    }

    /// Injects `fault` into the next request that contains `text`, once.
    pub fn on(&self, text: &'static str, fault: Fault) {
        self.state.lock().unwrap().fault = Some((text, fault));
    }

    /// Cuts the connection in place of the next answer that contains `text`.
    pub fn lose_answer(&self, text: &'static str) {
        self.state.lock().unwrap().lost_answer = Some(text);
    }

    pub fn cut_all(&self) {
        self.state.lock().unwrap().connections.abort_all();
    }

    /// Requests that got an answer, since the last call.
    pub fn take_round_trips(&self) -> usize {
        std::mem::take(&mut self.state.lock().unwrap().round_trips)
    }
}

async fn forward(
    mut client: TcpStream,
    socket: PathBuf,
    state: Arc<Mutex<State>>,
) -> io::Result<()> {
    client.set_nodelay(true)?;
    let mut server = UnixStream::connect(socket).await?;
    let (mut request, mut answer) = (vec![0; 8192], vec![0; 8192]);
    let mut is_asked = false;
    loop {
        tokio::select! {
            length = client.read(&mut request) => {
                let request = &request[..length?];
                let text = String::from_utf8_lossy(request);
                let fault = state.lock().unwrap().fault.take_if(|(trigger, _)| text.contains(*trigger));
                match fault {
                    _ if request.is_empty() => return Ok(()),
                    None => server.write_all(request).await?,
                    Some((_, Fault::Freeze)) => pending().await,
                    Some((_, Fault::CutBefore)) => return Ok(()),
                    Some((_, Fault::CutAfter)) => {
                        server.write_all(request).await?;
                        return server.read_u8().await.map(drop);
                    }
                }
                is_asked = true;
            }
            length = server.read(&mut answer) => {
                let answer = &answer[..length?];
                let text = String::from_utf8_lossy(answer);
                let lost = state.lock().unwrap().lost_answer.take_if(|trigger| text.contains(*trigger));
                if answer.is_empty() || lost.is_some() {
                    return Ok(());
                }
                state.lock().unwrap().round_trips += usize::from(std::mem::take(&mut is_asked));
                client.write_all(answer).await?;
            }
        }
    }
}
