//! Measures a round's rate, and the processor time on both sides of the connection.

use std::time::Instant;

use anyhow::Result;
use cpu_time::ProcessTime;

use super::server::Server;
use crate::timing::median;

#[derive(Clone, Copy)]
pub struct Sample {
    pub speed: Speed,
    /// This process's processor time, over the wall time.
    pub client_cores: f64,
    /// The server's processor time, over the wall time.
    pub server_cores: f64,
    /// The processor time of both, for one operation.
    pub cpu_ns: f64,
}

#[derive(Clone, Copy)]
pub enum Speed {
    PerSecond(f64),
    MedianLatencyNs(f64),
}

impl Speed {
    /// The wall time of one operation.
    pub fn wall_ns(self) -> f64 {
        match self {
            Self::PerSecond(rate) => 1e9 / rate,
            Self::MedianLatencyNs(latency) => latency,
        }
    }
}

impl Sample {
    /// The median of each figure.
    pub fn median(samples: &[Self]) -> Self {
        let of = |figure: fn(&Self) -> f64| median(samples.iter().map(figure).collect());
        let wall_ns = of(|sample| sample.speed.wall_ns());
        Self {
            speed: match samples[0].speed {
                Speed::PerSecond(_) => Speed::PerSecond(1e9 / wall_ns),
                Speed::MedianLatencyNs(_) => Speed::MedianLatencyNs(wall_ns),
            },
            client_cores: of(|sample| sample.client_cores),
            server_cores: of(|sample| sample.server_cores),
            cpu_ns: of(|sample| sample.cpu_ns),
        }
    }
}

/// Times `work`, which returns how many operations it did.
pub async fn timed(work: impl Future<Output = Result<u64>>) -> Result<Sample> {
    let server = Server::get().await?;
    let server_before = server.cpu_time()?;
    let (wall, client) = (Instant::now(), ProcessTime::now());
    let operations = work.await? as f64;
    let (wall, client) = (wall.elapsed(), client.elapsed());
    let server = server.cpu_time()?.saturating_sub(server_before);
    Ok(Sample {
        speed: Speed::PerSecond(operations / wall.as_secs_f64()),
        client_cores: client.div_duration_f64(wall),
        server_cores: server.div_duration_f64(wall),
        cpu_ns: (client + server).as_nanos() as f64 / operations,
    })
}
