//! A primary and its standby, and the faults that are injected into them.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use task_postgres::ConnectOptions;
use throwaway_postgres::Server;

use crate::{POLL_INTERVAL, TIMEOUT};

pub struct Servers {
    primary: Server,
    standby: Option<Server>,
}

impl Servers {
    pub async fn start() -> Result<Self> {
        // The WAL writer flushes as seldom as it can, so that a crash loses asynchronous commits.
        let primary = Server::builder()
            .durable(true)
            .setting("wal_writer_delay", "10s")
            .setting("wal_writer_flush_after", "1GB")
            .setting("wal_keep_size", "10GB");
        let primary = primary.start().await?;
        let standby = Some(primary.standby().await?);
        Ok(Self { primary, standby })
    }

    /// Leads to whichever server is the primary.
    pub fn connection_string(&self) -> String {
        let servers = [&self.primary].into_iter().chain(&self.standby);
        let hosts = Vec::from_iter(servers.map(|server| server.directory().to_string_lossy()));
        let hosts = hosts.join(",").replace('\\', r"\\").replace('\'', r"\'");
        format!("host='{hosts}' user=postgres target_session_attrs=read-write")
    }

    pub async fn crash(&self) -> Result<()> {
        Ok(self.primary.crash_and_restart().await?)
    }

    /// From now on, a commit returns before it is on disk.
    pub async fn commit_asynchronously(&self) -> Result<()> {
        set(&self.primary, "synchronous_commit = off").await
    }

    pub async fn commit_synchronously(&self) -> Result<()> {
        set(&self.primary, "synchronous_commit = on").await
    }

    /// Lets the standby catch up, and then cuts it off. It gets nothing that commits from now on.
    pub async fn cut_off_standby(&self) -> Result<()> {
        let standby = self.standby.as_ref().context("there is no standby")?;
        let streaming = "EXISTS (SELECT FROM pg_stat_replication WHERE state = 'streaming')";
        wait_until(&self.primary, streaming).await?;
        set(standby, "primary_conninfo = ''").await?;
        wait_until(&self.primary, &format!("NOT {streaming}")).await
    }

    pub async fn fail_over(&mut self) -> Result<()> {
        let standby = self.standby.take().context("there is no standby")?;
        std::mem::replace(&mut self.primary, standby).stop().await?;
        wait_until(&self.primary, "pg_promote()").await
    }

    pub async fn stop(self) -> Result<()> {
        drop(self.standby);
        Ok(self.primary.stop().await?)
    }
}

async fn set(server: &Server, setting: &str) -> Result<()> {
    let options = ConnectOptions::parse(&server.connection_string())?;
    let client = options.connect().await?;
    let alter = format!("ALTER SYSTEM SET {setting}");
    client.batch_execute(&alter).await?;
    Ok(client.batch_execute("SELECT pg_reload_conf()").await?)
}

async fn wait_until(server: &Server, condition: &str) -> Result<()> {
    let options = ConnectOptions::parse(&server.connection_string())?;
    let (client, began) = (options.connect().await?, Instant::now());
    let sql = format!("SELECT {condition}");
    while !client.query_one(&sql, &[]).await?.get::<_, bool>(0) {
        ensure!(began.elapsed() < TIMEOUT, "never true: {condition}");
        tokio::time::sleep(POLL_INTERVAL).await;
    }
    Ok(())
}
