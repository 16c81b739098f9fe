//! What a request does on its caller's thread: it submits one task, as a controller would.

use std::sync::Arc;
use std::time::Instant;

use bounded_executor::{Executor, Reason, TaskError, stop_signal};

use super::Traffic;
use super::connections::Connections;
use super::meter::{Arrival, Meter, Spent};
use super::pool_watcher::PoolWatcher;
use super::task::task;

/// What the requests and tasks of one run share.
pub struct Application {
    pub traffic: Traffic,
    pub pool: Executor,
    pub waits_for_room: bool,
    pub watcher: Arc<PoolWatcher>,
    pub meter: Arc<Meter>,
    pub connections: Option<Connections>,
}

impl Application {
    pub fn connections(&self) -> &Connections {
        self.connections
            .as_ref()
            .expect("a run that needs a database opens it first")
    }
}

/// A request that has a thread of its own.
pub async fn request(application: Arc<Application>, arrival: Arrival) {
    let (began, mut spent) = (Instant::now(), Spent::default());
    let mut arrival = Some(arrival.reach_caller());
    let mut submit_it = async || {
        if let Some(arrival) = arrival.take() {
            submit(&application, arrival).await;
        }
        Ok(())
    };
    let ended = match application.traffic.caller_in_transaction {
        true => {
            application
                .connections()
                .transaction(&mut spent, submit_it())
                .await
        }
        false => submit_it().await,
    };
    // Once its task is submitted, a request's outcome is that of the task.
    let unsubmitted = ended.err().zip(arrival);
    application
        .meter
        .end_request(began.elapsed(), spent, unsubmitted);
}

/// Under caller-runs, this may do the work before it returns.
pub async fn submit(application: &Arc<Application>, arrival: Arrival) {
    let (pool, work) = (&application.pool, task(Arc::clone(application), arrival));
    let submitted = match application.waits_for_room {
        true => pool
            .room()
            .await
            .map(|room| room.submit_async(work))
            .map_err(|rejection| rejection.reason()),
        false => pool
            .submit_async(work)
            .await
            .map_err(|rejection| rejection.reason()),
    };
    match submitted {
        Ok(handle) if application.traffic.caller_waits => {
            // Our handle says that its task was discarded. Spring's future never completes.
            if let Err(TaskError::Discarded) = handle.await {
                application.meter.strand_caller();
                stop_signal().await;
            }
        }
        Ok(_) | Err(Reason::ShutDown) => {}
        Err(Reason::NoThread(_)) => application.watcher.lacks_thread(),
        Err(_) => application.meter.reject(),
    }
}
