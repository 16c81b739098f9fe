//! The server, and a database on it for each candidate.

use std::fs;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::{Context, Result};
use procfs::process::Process;
use task_postgres::ConnectOptions;
use task_postgres::tokio_postgres::Client;
use tokio::sync::OnceCell;
use tokio::task::block_in_place;

use crate::scenarios::RUNTIME;

pub struct Server {
    embedded: throwaway_postgres::Server,
    postmaster: Process,
    pub admin: Client,
}

impl Server {
    /// Starts it on first use. It stops when the process ends.
    pub async fn get() -> Result<&'static Self> {
        static SERVER: OnceCell<Server> = OnceCell::const_new();
        SERVER.get_or_try_init(Self::start).await
    }

    async fn start() -> Result<Self> {
        let embedded = throwaway_postgres::Server::builder()
            .durable(true)
            .tcp(true)
            .setting("max_connections", "300")
            // `initdb` scales these down with the embedded server's small WAL segments. A checkpoint
            // would then run at all times, and every megabyte of WAL would create a file, where a
            // server under steady load reuses its old ones.
            .setting("min_wal_size", "1GB")
            .setting("max_wal_size", "1GB")
            .start()
            .await?;
        let pid_file = fs::read_to_string(embedded.directory().join("data/postmaster.pid"))?;
        let pid = pid_file.lines().next().context("an empty postmaster.pid")?;
        Ok(Self {
            postmaster: Process::new(pid.parse()?)?,
            admin: connect(&embedded.connection_string()).await?,
            embedded,
        })
    }

    /// The processor time of all the server's processes so far, also of those that have ended.
    pub fn cpu_time(&self) -> Result<Duration> {
        let children = self.postmaster.task_main_thread()?.children()?;
        let pids = children.into_iter().map(u32::cast_signed);
        // A process that ends before it is read is counted below, in the postmaster's totals.
        let running_ns: u64 = (pids.chain([self.postmaster.pid]))
            .filter_map(|pid| Process::new(pid).ok()?.schedstat().ok())
            .map(|stat| stat.sum_exec_runtime)
            .sum();
        let stat = self.postmaster.stat()?;
        let ended = (stat.cutime + stat.cstime) as f64 / procfs::ticks_per_second() as f64;
        Ok(Duration::from_nanos(running_ns) + Duration::from_secs_f64(ended))
    }
}

pub async fn connect(url: &str) -> Result<Client> {
    Ok(ConnectOptions::parse(url)?.connect().await?)
}

/// A new database. It is dropped with this value, so that no vacuum of it disturbs what follows.
pub struct Scratch {
    server: &'static Server,
    name: String,
    pub url: String,
    /// For set-up and checks.
    pub client: Client,
}

impl Scratch {
    pub async fn create(schema: &str) -> Result<Self> {
        static CREATED: AtomicU32 = AtomicU32::new(0);
        let server = Server::get().await?;
        let name = format!("scratch_{}", CREATED.fetch_add(1, Relaxed));
        let create = format!("CREATE DATABASE {name}");
        server.admin.batch_execute(&create).await?;
        let default_url = server.embedded.connection_string();
        let (address, _) = default_url.rsplit_once('/').context("not a URL")?;
        let url = format!("{address}/{name}");
        let client = connect(&url).await?;
        client.batch_execute(schema).await?;
        Ok(Self {
            server,
            name,
            url,
            client,
        })
    }

    /// Does now what autovacuum would do at some moment in a round.
    pub async fn vacuum(&self) -> Result<()> {
        let sql = "SELECT 'VACUUM ANALYZE ' || string_agg(relid::regclass::text, ', ') \
                   FROM pg_stat_user_tables";
        let vacuum: String = self.client.query_one(sql, &[]).await?.get(0);
        Ok(self.client.batch_execute(&vacuum).await?)
    }

    pub async fn rows(&self, table: &str) -> Result<i64> {
        let sql = format!("SELECT count(*) FROM {table}");
        Ok(self.client.query_one(&sql, &[]).await?.get(0))
    }

    /// The size of all tables, with their indexes.
    pub async fn bytes(&self) -> Result<i64> {
        let sql = "SELECT sum(pg_total_relation_size(relid))::bigint FROM pg_stat_user_tables";
        Ok(self.client.query_one(sql, &[]).await?.get(0))
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let sql = format!("DROP DATABASE {} WITH (FORCE)", self.name);
        let dropped = block_in_place(|| RUNTIME.block_on(self.server.admin.batch_execute(&sql)));
        if let Err(error) = dropped {
            eprintln!(
                "cannot drop {}: {:#}",
                self.name,
                anyhow::Error::from(error)
            );
        }
    }
}
