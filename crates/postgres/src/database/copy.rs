//! `COPY` from the client and to it, in the task's transaction.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::Bytes;
use futures_util::stream::{self, BoxStream};
use futures_util::{SinkExt, Stream, StreamExt, TryStreamExt};
use tokio_postgres::binary_copy::BinaryCopyInWriter;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{CopyInSink, CopyOutStream};

use super::Database;
use crate::error::Error;
use crate::sql::{CopyDirection, Request, RequestKind};
use crate::transaction::RunningCopy;

/// Larger data is sent in pieces, so that the timeout applies to each and little is copied at once.
const PIECE_BYTES: usize = 64 << 10;

/// A `COPY … FROM STDIN` that takes bytes, from [`Database::copy_in`].
#[must_use = "a COPY that is not finished dooms its transaction"]
pub struct CopyIn(Open<CopyInSink<Bytes>>);

/// A `COPY … FROM STDIN (FORMAT binary)` that takes values, from [`Database::copy_in_rows`].
#[must_use = "a COPY that is not finished dooms its transaction"]
pub struct CopyInRows {
    open: Open<BinaryCopyInWriter>,
    columns: usize,
}

/// The data of a `COPY … TO STDOUT`, a row at a time, from [`Database::copy_out`].
#[must_use = "a COPY that is not read to its end dooms its transaction"]
pub struct CopyOut(BoxStream<'static, Result<Bytes, Error>>);

/// The driver's end of a `COPY`. Each step takes it out, and puts it back only on success. So after
/// a step that failed or was dropped half-way, the `COPY` cannot be finished.
struct Open<T>(Option<(Pin<Box<T>>, RunningCopy)>);

impl Database {
    /// Starts a `COPY … FROM STDIN` in the task's transaction. With none, it fails with
    /// [`Error::NoTransaction`].
    ///
    /// Until [`CopyIn::finish`], other statements fail with [`Error::CopyInProgress`]. A `COPY` that
    /// fails or is not finished dooms the transaction. The statement timeout applies to each wait.
    #[track_caller]
    pub fn copy_in(&self, sql: &str) -> impl Future<Output = Result<CopyIn, Error>> + Send {
        let request = Request::new(sql, &[], RequestKind::Batch);
        async move { Ok(CopyIn(self.open_copy_in(request, |sink| sink).await?)) }
    }

    /// Like [`copy_in`](Self::copy_in), for `COPY … FROM STDIN (FORMAT binary)` with rows of values.
    ///
    /// `types` must be those of the columns: the binary format gives the server no way to check.
    #[track_caller]
    pub fn copy_in_rows(
        &self,
        sql: &str,
        types: &[Type],
    ) -> impl Future<Output = Result<CopyInRows, Error>> + Send {
        let request = Request::new(sql, &[], RequestKind::Batch);
        async move {
            let writer = |sink| BinaryCopyInWriter::new(sink, types);
            let open = self.open_copy_in(request, writer).await?;
            let columns = types.len();
            Ok(CopyInRows { open, columns })
        }
    }

    /// Starts a `COPY … TO STDOUT` in the task's transaction. With none, it fails with
    /// [`Error::NoTransaction`].
    ///
    /// Until its end has been read, other statements fail with [`Error::CopyInProgress`]. Dropped
    /// before that, it dooms the transaction. The statement timeout applies to each wait.
    #[track_caller]
    pub fn copy_out(&self, sql: &str) -> impl Future<Output = Result<CopyOut, Error>> + Send {
        let request = Request::new(sql, &[], RequestKind::Batch);
        async move {
            let request = self.with_timeout(request);
            let copy = RunningCopy::start(self.current()?, request, CopyDirection::Out).await?;
            let data = match copy.wait(copy.client().copy_out(sql)).await {
                Ok(data) => Box::pin(data),
                Err(error) => return Err(copy.fail(error)),
            };
            let rows = stream::try_unfold((data, copy), next_data);
            Ok(CopyOut(rows.fuse().boxed()))
        }
    }

    async fn open_copy_in<T>(
        &self,
        request: Request<'_>,
        wrap: impl FnOnce(CopyInSink<Bytes>) -> T,
    ) -> Result<Open<T>, Error> {
        let request = self.with_timeout(request);
        let copy = RunningCopy::start(self.current()?, request, CopyDirection::In).await?;
        match copy.wait(copy.client().copy_in(request.sql)).await {
            Ok(sink) => Ok(Open(Some((Box::pin(wrap(sink)), copy)))),
            Err(error) => Err(copy.fail(error)),
        }
    }
}

type Reader = (Pin<Box<CopyOutStream>>, RunningCopy);

async fn next_data((mut data, copy): Reader) -> Result<Option<(Bytes, Reader)>, Error> {
    match copy.wait(data.try_next()).await {
        Ok(Some(bytes)) => Ok(Some((bytes, (data, copy)))),
        Ok(None) => copy.finish().map(|()| None),
        Err(error) => Err(copy.fail(error)),
    }
}

impl<T> Open<T> {
    fn take(&mut self) -> Result<(Pin<Box<T>>, RunningCopy), Error> {
        let reason = "this COPY has already failed, or one of its writes was dropped";
        self.0.take().ok_or(Error::Unsupported(reason))
    }

    /// Ends a step that is not the last.
    fn put_back(
        &mut self,
        (sink, copy): (Pin<Box<T>>, RunningCopy),
        outcome: Result<(), Error>,
    ) -> Result<(), Error> {
        match outcome {
            Ok(()) => self.0 = Some((sink, copy)),
            Err(error) => return Err(copy.fail(error)),
        }
        Ok(())
    }
}

fn end(copy: RunningCopy, outcome: Result<u64, Error>) -> Result<u64, Error> {
    match outcome {
        Ok(rows) => copy.finish().map(|()| rows),
        Err(error) => Err(copy.fail(error)),
    }
}

impl CopyIn {
    /// Sends data, which need not end with a row. Bad data is reported by [`finish`](Self::finish).
    pub async fn write(&mut self, data: impl AsRef<[u8]>) -> Result<(), Error> {
        for piece in data.as_ref().chunks(PIECE_BYTES) {
            let (mut sink, copy) = self.0.take()?;
            let outcome = copy.wait(sink.feed(Bytes::copy_from_slice(piece))).await;
            self.0.put_back((sink, copy), outcome)?;
        }
        Ok(())
    }

    /// Ends the `COPY`, and returns the number of rows.
    pub async fn finish(mut self) -> Result<u64, Error> {
        let (mut sink, copy) = self.0.take()?;
        let outcome = copy.wait(sink.as_mut().finish()).await;
        end(copy, outcome)
    }
}

impl CopyInRows {
    /// Sends one row.
    pub async fn write(&mut self, values: &[&(dyn ToSql + Sync)]) -> Result<(), Error> {
        let (mut writer, copy) = self.open.take()?;
        let (columns, found) = (self.columns, values.len());
        let outcome = if found == columns {
            copy.wait(writer.as_mut().write(values)).await
        } else {
            Err(Error::ValueCount { columns, found })
        };
        self.open.put_back((writer, copy), outcome)
    }

    /// Ends the `COPY`, and returns the number of rows.
    pub async fn finish(mut self) -> Result<u64, Error> {
        let (mut writer, copy) = self.open.take()?;
        let outcome = copy.wait(writer.as_mut().finish()).await;
        end(copy, outcome)
    }
}

impl CopyOut {
    /// The next row's bytes, or `None` after the last. Dropping this future loses no data.
    pub async fn next_chunk(&mut self) -> Result<Option<Bytes>, Error> {
        self.try_next().await
    }
}

impl Stream for CopyOut {
    type Item = Result<Bytes, Error>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.0.poll_next_unpin(cx)
    }
}

impl fmt::Debug for CopyIn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CopyIn").finish_non_exhaustive()
    }
}

impl fmt::Debug for CopyInRows {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CopyInRows").finish_non_exhaustive()
    }
}

impl fmt::Debug for CopyOut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CopyOut").finish_non_exhaustive()
    }
}
