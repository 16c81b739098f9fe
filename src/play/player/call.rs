//! The step `call`: a method runs to its end, and the result says where, and where its failure went.

use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use bounded_executor::{Executors, Snapshot};

use super::{DEADLINE, Player};
use crate::play::parse::Call;
use crate::play::service::{self, Body, Returned, Seen, Service, ServiceProxy};
use crate::play::step_result::Difference;
use crate::ui::input::quote;

impl<'a> Player<'a> {
    pub(super) fn call(&mut self, name: &'a str, call: Call) -> Result<()> {
        self.add_name(name)?;
        let proxy = ServiceProxy::new(Service, &Executors::new([self.pool.clone()])?)?;
        let (report, reports) = mpsc::channel();
        let body = Body {
            name: name.into(),
            call,
            db: self.caller.db.clone(),
            report,
        };
        let before = self.pool.snapshot();
        let called = async move { service::call(&proxy, body).await };
        let returned = match self.caller.run(called)? {
            Ok(returned) => returned,
            Err(rejection) => return self.rejected(name, rejection),
        };
        let Some(seen) = self.wait_for_method(name, &reports, &before)? else {
            self.result.events.push(format!("{name} discarded"));
            return Ok(());
        };
        let thread = if seen.thread == thread::current().id() {
            "caller"
        } else {
            self.wait_until_completed(&before)?;
            "worker"
        };
        self.result.events.push(format!("{name} ran on {thread}"));
        let exit = self.failure_exit(returned, call)?;
        let fields = &mut self.result.fields;
        fields.extend(call.fails.then(|| ("failure", exit.into())));
        fields.extend(seen.rows.map(|rows| ("sees", rows)));
        if call.fails && call.unread && !call.on_self {
            self.difference = Some(Difference::UnreadFailure);
        }
        Ok(())
    }

    /// `None` if the pool dropped the task without running it.
    fn wait_for_method(
        &self,
        name: &str,
        reports: &Receiver<Result<Seen>>,
        before: &Snapshot,
    ) -> Result<Option<Seen>> {
        self.pool.wait_at_rest(DEADLINE)?;
        // Tasks are queued only while every thread is held, so only a new thread could have this one.
        let now = self.pool.snapshot();
        let is_queued = now.queue_len > 0 && now.threads == before.threads;
        let seen = match reports.try_recv() {
            Ok(seen) => seen,
            Err(TryRecvError::Disconnected) => return Ok(None),
            Err(TryRecvError::Empty) if is_queued => bail!(
                "{} was queued, but a call must end within its step; finish a task first, or use `submit`",
                quote(name)
            ),
            Err(TryRecvError::Empty) => reports
                .recv_timeout(DEADLINE)
                .context("the method did not end")?,
        };
        seen.map(Some)
    }

    /// A method reports just before it returns, and a void one has no handle to wait on.
    fn wait_until_completed(&self, before: &Snapshot) -> Result<()> {
        let began = Instant::now();
        let ended = |counts: &Snapshot| counts.succeeded + counts.failed;
        while ended(&self.pool.snapshot()) == ended(before) {
            ensure!(began.elapsed() < DEADLINE, "the method did not return");
            thread::yield_now();
        }
        Ok(())
    }

    /// Reads or drops the future, and says where a failure has arrived.
    fn failure_exit(&self, returned: Returned, call: Call) -> Result<&'static str> {
        let exit = match returned {
            Returned::Error => Some("caller"),
            Returned::Future(task) if !call.unread => task.join().is_err().then_some("future"),
            Returned::Future(task) => {
                drop(task);
                None
            }
            Returned::Nothing => None,
        };
        self.pool.wait_at_rest(DEADLINE)?;
        let handler = self.handled.try_iter().last().map(|()| "handler");
        Ok(exit.or(handler).unwrap_or("nowhere"))
    }
}
