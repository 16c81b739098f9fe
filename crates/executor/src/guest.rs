//! Tasks that run on a thread that is not ours: the caller's, or one of tokio's.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::task::Poll;

use scopeguard::{ScopeGuard, guard};
use tokio::runtime::Handle;

use crate::cells::job::Job;
use crate::failure::BoxError;
use crate::label::Label;
use crate::outlet::Entry;
use crate::panic::{catch, contain};
use crate::pool::Pool;
use crate::run::{self, Packet, Place, Station};
use crate::stop;
use crate::sync::{Mutex, lock};
use crate::task_error::Dismissal;
use crate::trace::Trace;
use crate::work::AsyncBody;

/// Keeps the executor from counting as terminated until the task's handle has resolved.
pub(crate) struct Guest {
    pool: Arc<Pool>,
    place: Place,
}

impl Guest {
    pub(crate) fn enter(pool: &Arc<Pool>, place: Place) -> Self {
        pool.counters.guests.fetch_add(1, SeqCst);
        Self {
            pool: Arc::clone(pool),
            place,
        }
    }

    fn at_station<R>(&mut self, act: impl FnOnce(&mut Station<'_>) -> R) -> R {
        let mut station = Station {
            pool: &self.pool,
            tally: &self.pool.counters.guest_tally,
            place: self.place,
        };
        let result = act(&mut station);
        self.place = station.place;
        result
    }

    pub(crate) fn run(mut self, job: Job) {
        self.at_station(|station| stop::in_pool(station.pool, || job.run(station)));
    }

    /// Hands a job to tokio's blocking threads. It is abandoned if the runtime shuts down first,
    /// or has no such thread and can start none.
    pub(crate) fn run_on(self, runtime: &Handle, job: Job) {
        let unstarted = guard((self, job), |(guest, job)| {
            job.dismiss(&guest.pool, Dismissal::Abandoned)
        });
        let parcel = Arc::new(Mutex::new(Some(unstarted)));
        let sent = Arc::clone(&parcel);
        let run = move || {
            let unstarted = lock(&sent).take();
            if let Some((guest, job)) = unstarted.map(ScopeGuard::into_inner) {
                guest.run(job);
            }
        };
        // Short of a thread, tokio panics and keeps the closure queued.
        if catch(|| runtime.spawn_blocking(run)).is_err() {
            let unstarted = lock(&parcel).take();
            drop(unstarted);
        }
    }

    /// Runs a future wherever the result is polled. Dropping the result ends the task too.
    pub(crate) fn drive<L, B, X, T, E>(
        self,
        entry: impl Entry<Packet<L, B, X>, T, E>,
        if_dropped: Dismissal,
    ) -> impl Future<Output = ()> + Send + 'static
    where
        L: Label,
        B: AsyncBody<T, E>,
        X: Trace,
        T: Send + 'static,
        E: Into<BoxError> + Send + 'static,
    {
        let unstarted = guard((self, entry), move |(guest, entry)| {
            run::dismiss(entry, &guest.pool, if_dropped)
        });
        async move {
            let (mut guest, entry) = ScopeGuard::into_inner(unstarted);
            let Some((Packet { label, body, trace }, outlet)) =
                guest.at_station(|station| run::begin(entry, station))
            else {
                return;
            };
            let mut running = guard(
                (guest, label, trace, outlet),
                move |(mut guest, label, trace, outlet)| {
                    guest.at_station(|station| {
                        run::cut_short(&label, trace, outlet, station, if_dropped)
                    });
                },
            );
            let mut body = pin!(Some(body));
            let result = poll_fn(|context| {
                let (guest, label, trace, outlet) = &mut *running;
                let poll = || {
                    body.as_mut()
                        .as_pin_mut()
                        .map_or(Poll::Pending, |body| body.poll(context))
                };
                match stop::in_pool(&guest.pool, || {
                    run::step(&guest.pool, label, trace, outlet, poll)
                }) {
                    Ok(poll) => poll.map(Ok),
                    Err(panic) => Poll::Ready(Err(panic)),
                }
            })
            .await;
            contain(|| body.set(None));
            let (mut guest, label, trace, outlet) = ScopeGuard::into_inner(running);
            guest.at_station(|station| run::conclude(result, label, trace, outlet, station));
        }
    }
}

impl Drop for Guest {
    fn drop(&mut self) {
        self.at_station(|station| station.free());
        self.pool.counters.guests.fetch_sub(1, SeqCst);
        self.pool.tell_rest_watchers();
        if self.pool.is_shut_down() {
            self.pool.progress.wake_all();
        }
    }
}
