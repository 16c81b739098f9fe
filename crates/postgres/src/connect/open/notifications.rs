//! A connection that receives `NOTIFY` messages.

use std::future::poll_fn;
use std::task::Context;

use futures_util::future::Either;
use tokio::sync::broadcast;
use tokio::sync::broadcast::error::RecvError;
use tokio::task::AbortHandle;
use tokio_postgres::{AsyncMessage, Client, Notification};

use super::error::ConnectError;
use crate::connect::options::ConnectOptions;

const BACKLOG: usize = 1024;

/// What arrives on a connection that has run `LISTEN`. It keeps the latest 1,024 unread.
#[derive(Debug)]
pub struct Notifications {
    received: broadcast::Receiver<Notification>,
    io_task: AbortHandle,
    closes_on_drop: bool,
}

/// Why [`Notifications::recv`] has no notification.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum NotificationError {
    /// The reader fell behind by this many. The next call goes on with the oldest one kept.
    #[error("{0} notifications were dropped unread")]
    Missed(u64),
    /// The connection has ended, and everything that it received has been read.
    #[error("the listening connection is closed")]
    Closed,
}

impl Drop for Notifications {
    fn drop(&mut self) {
        if self.closes_on_drop {
            self.io_task.abort();
        }
    }
}

impl Notifications {
    /// Closes the socket when this is dropped. Dropping the client alone does not, while one of its
    /// requests is unanswered.
    pub(crate) fn closing_on_drop(mut self) -> Self {
        self.closes_on_drop = true;
        self
    }

    /// Waits for the next notification. Dropping the future loses none.
    pub async fn recv(&mut self) -> Result<Notification, NotificationError> {
        self.received.recv().await.map_err(|error| match error {
            RecvError::Lagged(count) => NotificationError::Missed(count),
            RecvError::Closed => NotificationError::Closed,
        })
    }
}

impl ConnectOptions {
    /// Opens a connection for `LISTEN`, outside any pool. It closes when the client is dropped.
    pub async fn connect_with_notifications(
        &self,
    ) -> Result<(Client, Notifications), ConnectError> {
        let (client, mut io, _) = self.handshake().await?;
        let (sender, receiver) = broadcast::channel(BACKLOG);
        let io_task = tokio::spawn(async move {
            let mut poll = |cx: &mut Context<'_>| match &mut io {
                Either::Left(io) => io.poll_message(cx),
                Either::Right(io) => io.poll_message(cx),
            };
            while let Some(Ok(message)) = poll_fn(&mut poll).await {
                if let AsyncMessage::Notification(notification) = message {
                    // The client stays usable without a reader.
                    let _ = sender.send(notification);
                }
            }
        });
        Ok((
            client,
            Notifications {
                received: receiver,
                io_task: io_task.abort_handle(),
                closes_on_drop: false,
            },
        ))
    }
}
