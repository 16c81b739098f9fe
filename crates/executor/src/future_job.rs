//! A queue entry whose body is a future, which one worker drives to its end.

use std::io;
use std::marker::PhantomData;
use std::sync::Arc;

use tokio::runtime::is_rt_shutdown_err;

use crate::block;
use crate::cells::job::{Job, Runnable};
use crate::failure::BoxError;
use crate::label::Label;
use crate::outlet::Entry;
use crate::panic::Panic;
use crate::pool::Pool;
use crate::run::{self, Packet, Station};
use crate::runtime_watch::RuntimeWatch;
use crate::task_error::Dismissal;
use crate::trace::Trace;
use crate::work::AsyncBody;

pub(crate) fn job<L, B, X, T, E>(
    entry: impl Entry<Packet<L, B, X>, T, E>,
    runtime: Option<Arc<RuntimeWatch>>,
) -> Job
where
    L: Label,
    B: AsyncBody<T, E>,
    X: Trace,
    T: 'static,
    E: Into<BoxError> + 'static,
{
    Job::new(FutureJob {
        entry,
        runtime,
        types: PhantomData,
    })
}

struct FutureJob<N, Types> {
    entry: N,
    /// The runtime that submitted it, if one did.
    runtime: Option<Arc<RuntimeWatch>>,
    types: PhantomData<fn() -> Types>,
}

impl<N, L, B, X, T, E> Runnable for FutureJob<N, (L, B, X, T, E)>
where
    N: Entry<Packet<L, B, X>, T, E>,
    L: Label,
    B: AsyncBody<T, E>,
    X: Trace,
    T: 'static,
    E: Into<BoxError> + 'static,
{
    fn run(self, station: &mut Station<'_>) {
        let runtime = self.runtime.as_deref();
        let runtime_is_dropped = || runtime.is_some_and(RuntimeWatch::runtime_is_dropped);
        if runtime_is_dropped() {
            run::dismiss(self.entry, station.pool, Dismissal::Abandoned);
            return station.free();
        }
        let Some((mut packet, outlet)) = run::begin(self.entry, station) else {
            return;
        };
        let drive = || match runtime {
            Some(runtime) => runtime.block_on(packet.body),
            None => Some(block::to_end(packet.body)),
        };
        let result = run::step(
            station.pool,
            &packet.label,
            &mut packet.trace,
            &outlet,
            drive,
        )
        .transpose()
        // A poll that was under way when the runtime went may have met a dead timer.
        .filter(|result| !(result.as_ref().is_err_and(is_tokio_shutdown) && runtime_is_dropped()));
        match result {
            Some(result) => run::conclude(result, packet.label, packet.trace, outlet, station),
            None => run::cut_short(
                &packet.label,
                packet.trace,
                outlet,
                station,
                Dismissal::Abandoned,
            ),
        }
    }

    fn dismiss(self, pool: &Pool, why: Dismissal) {
        run::dismiss(self.entry, pool, why);
    }
}

/// tokio's timers panic with the text that its sockets return as an error.
fn is_tokio_shutdown(panic: &Panic) -> bool {
    panic
        .message()
        .is_some_and(|message| is_rt_shutdown_err(&io::Error::other(message)))
}
