//! An order service: a proxied pool behind HTTP, an outbox with two relays, metrics and a graceful end.

mod orders;
mod routes;

use std::io::IsTerminal;
use std::net::SocketAddr;
use std::pin::pin;

use std::time::Duration;

use anyhow::{Context, Result};
use bounded_executor::context::CurrentSpan;
use bounded_executor::{Executor, Executors, Metrics};
use clap::Parser;
use task_postgres::{ConnectOptions, Database, Outbox, Relay};
use throwaway_postgres::Server;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::oneshot;
use tokio::time::timeout;

use crate::orders::{EXPIRY, MAIL, Orders, OrdersProxy};

/// For each step of the shutdown.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(10);
/// For each of the two relays.
const RELAY_THREADS: usize = 2;

#[derive(Parser)]
#[command(after_help = "Example:\n  order-service --listen 127.0.0.1:8080 --threads 4")]
struct Options {
    /// The address to serve on
    #[arg(long, default_value = "127.0.0.1:3131")]
    listen: SocketAddr,
    /// A connection string [default: a throwaway server]
    #[arg(long, env = "ORDER_SERVICE_DATABASE", hide_env_values = true)]
    database: Option<String>,
    /// Threads of the `io` pool
    #[arg(long, default_value_t = 8, value_parser = clap::value_parser!(u16).range(1..))]
    threads: u16,
    /// Its queue
    #[arg(long, default_value_t = 100)]
    queue: usize,
    /// An order that is not paid within this time expires
    #[arg(long, default_value_t = 900, value_name = "SECONDS")]
    expire_after: u32,
}

#[tokio::main]
async fn main() -> Result<()> {
    let options = Options::parse();
    tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        .with_ansi(std::io::stderr().is_terminal())
        .log_internal_errors(false)
        .init();
    if let Some(url) = &options.database {
        return serve(url, &options).await;
    }
    let server = Server::start().await?;
    serve(&server.connection_string(), &options).await?;
    Ok(server.stop().await?)
}

async fn serve(url: &str, options: &Options) -> Result<()> {
    let metrics = Metrics::new();
    // A connection for every thread, so that no task waits for one.
    let threads = usize::from(options.threads);
    let db = Database::builder(ConnectOptions::parse(url)?)
        .max_connections(threads + 2 * RELAY_THREADS)
        .metrics(&metrics, "orders")
        .build()?;
    db.batch_execute(include_str!("schema.sql")).await?;
    let outbox = Outbox::open(&db).await?;

    let pool = |name| {
        Executor::builder(name)
            .decorator(CurrentSpan)
            .metrics(&metrics)
    };
    let io = pool("io").threads(threads).queue(options.queue).build()?;
    let mail = pool("mail").threads(RELAY_THREADS).queue(16).build()?;
    let expiry = pool("expiry").threads(RELAY_THREADS).queue(16).build()?;
    let orders = Orders {
        db: db.clone(),
        outbox: outbox.clone(),
        expire_after: Duration::from_secs(options.expire_after.into()),
    };

    // Each topic has its own executor, so a slow mail server delays no expiry.
    let (mailer, expirer) = (orders.clone(), orders.clone());
    let send = async move |message| mailer.send_mail(message).await;
    let expire = async move |message| expirer.expire(message).await;
    let relays = [
        outbox.relay(&mail).topics([MAIL]).start(send).await?,
        outbox.relay(&expiry).topics([EXPIRY]).start(expire).await?,
    ];

    let executors = Executors::new([io, mail, expiry])?;
    let orders = OrdersProxy::new(orders, &executors)?;
    let router = routes::router(orders, metrics, relays.each_ref().map(Relay::probe));
    let served = serve_http(options.listen, router).await;

    // In the order of dependence: requests, the relays, the pools, the connections.
    let mut delivered = 0;
    for relay in relays {
        delivered += relay.stop(SHUTDOWN_TIMEOUT).await?.delivered;
    }
    executors.iter().for_each(Executor::shutdown);
    for executor in executors.iter() {
        executor.terminated(SHUTDOWN_TIMEOUT).await?;
    }
    db.close();
    served?;
    println!("drained: {delivered} messages delivered");
    Ok(())
}

/// Serves until a signal, and then until the requests under way have been answered.
async fn serve_http(address: SocketAddr, router: axum::Router) -> Result<()> {
    let (mut terminate, mut interrupt) = (
        signal(SignalKind::terminate())?,
        signal(SignalKind::interrupt())?,
    );
    let listener = TcpListener::bind(address)
        .await
        .with_context(|| format!("cannot listen on {address}"))?;
    println!("listening on http://{}", listener.local_addr()?);
    let (drain, draining) = oneshot::channel::<()>();
    let mut server = pin!(
        axum::serve(listener, router)
            .with_graceful_shutdown(async { _ = draining.await })
            .into_future()
    );
    tokio::select! {
        ended = &mut server => return Ok(ended?),
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    drop(drain);
    println!("draining");
    Ok(timeout(SHUTDOWN_TIMEOUT, server)
        .await
        .context("some requests were not answered in time")??)
}
