//! Futures that await I/O many times. A figure is the time for one exchange with an echo server.

use std::pin::Pin;
use std::sync::Arc;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;

use crate::params::Params;
use crate::scenarios::in_tokio_task;
use crate::timing::{Sample, repeat};

const EXCHANGES: u64 = 200;

pub type Conversation = Pin<Box<dyn Future<Output = ()> + Send>>;

fn conversation() -> Conversation {
    let (mut client, mut server) = UnixStream::pair().unwrap();
    tokio::spawn(async move {
        while let Ok(byte) = server.read_u8().await {
            server.write_u8(byte).await.unwrap();
        }
    });
    Box::pin(async move {
        for _ in 0..EXCHANGES {
            client.write_u8(31).await.unwrap();
            client.read_u8().await.unwrap();
        }
    })
}

/// Has `hold` take twice as many conversations as may run at once.
pub fn run<F>(at_once: usize, hold: impl Fn(Conversation) -> F + Clone + Send + 'static) -> Sample
where
    F: Future<Output = ()> + Send + 'static,
{
    repeat(|| {
        let hold = hold.clone();
        in_tokio_task(async move {
            let all = JoinSet::from_iter((0..2 * at_once).map(move |_| hold(conversation())));
            all.join_all().await.len() as u64 * EXCHANGES
        })
    })
}

pub fn spawn_behind_semaphore(params: &Params) -> Sample {
    let permits = Arc::new(Semaphore::new(params.workers));
    run(params.workers, move |conversation| {
        let permits = permits.clone();
        async move {
            let _permit = permits.acquire().await.unwrap();
            tokio::spawn(conversation).await.unwrap();
        }
    })
}
