//! A `COPY` to or from the client, which occupies the connection from its start to its end.

use std::time::Duration;

use tokio_postgres::Client;

use super::Transaction;
use super::scope::Participant;
use super::turns::ExclusiveTurn;
use crate::error::{Doom, Error};
use crate::sql::{CopyDirection, Effects, Request};

/// A `COPY` in progress. Unless it ends with [`RunningCopy::finish`], it dooms its transaction.
pub(crate) struct RunningCopy {
    /// Taken when it ends. It comes before the turn, so that it is dropped first.
    participant: Option<Participant>,
    transaction: Transaction,
    timeout: Option<Duration>,
    _turn: ExclusiveTurn,
}

impl RunningCopy {
    /// Checks the request's SQL, and takes the connection. The caller then sends the SQL.
    pub async fn start(
        transaction: Transaction,
        request: Request<'_>,
        direction: CopyDirection,
    ) -> Result<Self, Error> {
        let standard_strings = transaction.sender().connection.has_standard_strings();
        if Effects::of(request.sql, standard_strings).copies != Some(direction) {
            return Err(Error::Unsupported(match direction {
                CopyDirection::In => "copy_in needs one COPY … FROM STDIN statement",
                CopyDirection::Out => "copy_out needs one COPY … TO STDOUT statement",
            }));
        }
        let if_dropped = Doom::CopyUnfinished(request.caller);
        let (participant, turn) = transaction.enter_alone(if_dropped, request.timeout).await?;
        transaction.with_state(|state| {
            state.is_copying = true;
            // The driver does not report an error that follows the last row of a `COPY TO`.
            state.may_have_ended = true;
        })?;
        transaction.sender().start_copy();
        Ok(Self {
            participant: Some(participant),
            transaction,
            timeout: request.timeout,
            _turn: turn,
        })
    }

    /// The driver's client, to start the `COPY` with.
    pub fn client(&self) -> &Client {
        self.transaction.sender().connection.client()
    }

    /// Waits for one step of the `COPY`, for at most the statement timeout.
    pub async fn wait<T>(
        &self,
        step: impl Future<Output = Result<T, tokio_postgres::Error>>,
    ) -> Result<T, Error> {
        self.transaction.with_state(|_| ())?;
        let connection = &self.transaction.sender().connection;
        let step = connection.request_within(connection.limit(self.timeout), step);
        self.transaction.as_statement(step).await
    }

    /// Ends the `COPY` with the error of one of its steps, and returns the error to report.
    pub fn fail(mut self, error: Error) -> Error {
        let error = self
            .transaction
            .with_state(|state| state.note_failure(error));
        let error = error.unwrap_or_else(|ended| ended);
        if let Some(participant) = self.participant.take() {
            participant.finish(Some(error.to_doom()));
        }
        error
    }

    pub fn finish(mut self) -> Result<(), Error> {
        self.transaction.with_state(|_| ())?;
        self.transaction.sender().finish_copy();
        if let Some(participant) = self.participant.take() {
            participant.finish(None);
        }
        Ok(())
    }
}

impl Drop for RunningCopy {
    fn drop(&mut self) {
        let _ = self
            .transaction
            .with_state(|state| state.is_copying = false);
    }
}
