//! Does a task's work. Every step gives up soon after its pool is stopped.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use bounded_executor::stop_requested;
use nix::time::ClockId;

use super::connections::until_stopped;
use super::meter::{Arrival, Spent, WorkError};
use super::request::Application;
use super::work::Kind;

/// How often a sleeping task checks whether it should stop.
const STOP_POLL_INTERVAL: Duration = Duration::from_millis(100);

pub async fn task(application: Arc<Application>, arrival: Arrival) {
    let mut random = fastrand::Rng::with_seed(arrival.seed);
    let (running, mut spent) = (arrival.start(), Spent::default());
    let mut result = Ok(());
    for step in &application.traffic.work.0 {
        let length = step.length.sample(&mut random);
        result = match step.kind {
            Kind::Cpu => use_cpu(length, &mut spent),
            // tokio's timer rounds up to a millisecond, so only a virtual thread uses it.
            Kind::Sleep if tokio::task::try_id().is_none() => sleep(length),
            // These are boxed, so that a task that is still queued stays small.
            Kind::Sleep => Box::pin(sleep_virtually(length)).await,
            Kind::Db => Box::pin(query(&application, length, &mut spent)).await,
        };
        if result.is_err() {
            break;
        }
    }
    running.end(result, spent);
}

fn sleep(length: Duration) -> Result<(), WorkError> {
    let began = Instant::now();
    spend(
        length,
        || began.elapsed(),
        |left| thread::sleep(left.min(STOP_POLL_INTERVAL)),
    )
}

async fn sleep_virtually(length: Duration) -> Result<(), WorkError> {
    until_stopped(async {
        tokio::time::sleep(length).await;
        Ok(())
    })
    .await
}

/// Spins until the thread has used this much CPU time. Time spent preempted does not count.
fn use_cpu(length: Duration, spent: &mut Spent) -> Result<(), WorkError> {
    if length.is_zero() {
        return Ok(());
    }
    let clock = || {
        let used = ClockId::CLOCK_THREAD_CPUTIME_ID.now();
        Duration::from(used.expect("a thread can read its own clock"))
    };
    let (began, used_before) = (Instant::now(), clock());
    let result = spend(length, || clock() - used_before, |_| std::hint::spin_loop());
    let used = clock() - used_before;
    spent.cpu_used += used;
    spent.cpu_wait += began.elapsed().saturating_sub(used);
    result
}

/// Repeats `step` until `spent` reaches `length` or the pool is stopped.
fn spend(
    length: Duration,
    spent: impl Fn() -> Duration,
    step: impl Fn(Duration),
) -> Result<(), WorkError> {
    loop {
        match length.saturating_sub(spent()) {
            Duration::ZERO => return Ok(()),
            _ if stop_requested() => return Err(WorkError::Stopped),
            left => step(left),
        }
    }
}

async fn query(
    application: &Application,
    length: Duration,
    spent: &mut Spent,
) -> Result<(), WorkError> {
    let connections = application.connections();
    let body = async {
        connections
            .db
            .execute("select pg_sleep($1)", &[&length.as_secs_f64()])
            .await?;
        Ok(())
    };
    connections.transaction(spent, body).await
}
