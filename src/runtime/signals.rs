//! The signals that ask the lab to end early.

use std::future::{Future, poll_fn};
use std::task::Poll;

use tokio::signal::unix::{SignalKind, signal};

/// Resolves on SIGINT, SIGTERM or SIGHUP, with the exit code that a shell would report.
///
/// The handlers are in place when this returns, so a signal before the first poll is not lost.
pub fn interrupted() -> impl Future<Output = u8> {
    let kinds = [
        SignalKind::interrupt(),
        SignalKind::terminate(),
        SignalKind::hangup(),
    ];
    let mut listeners = kinds.map(|kind| {
        let listener = signal(kind).expect("these three signals can be handled");
        (128 + kind.as_raw_value() as u8, listener)
    });
    poll_fn(move |context| {
        listeners
            .iter_mut()
            .find_map(|(code, listener)| listener.poll_recv(context).is_ready().then_some(*code))
            .map_or(Poll::Pending, Poll::Ready)
    })
}
