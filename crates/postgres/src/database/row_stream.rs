//! [`RowStream`], which reads a result in batches.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt, TryStreamExt};
use tokio_postgres::Row;
use tokio_postgres::types::ToSql;

use super::Database;
use crate::error::Error;
use crate::sql::{Request, RequestKind};
use crate::transaction::{self, Cursor};

/// The first batch is small, as the size of the rows is not yet known.
const FIRST_BATCH_ROWS: usize = 16;
const MAX_BATCH_ROWS: usize = 2048;
const BATCH_BYTES: usize = 1 << 20;

/// The rows of a query, from [`Database::query_stream`]. It ends after its first error.
#[must_use = "the query runs only as its rows are read"]
pub struct RowStream(BoxStream<'static, Result<Row, Error>>);

impl Database {
    /// Runs a `SELECT` or `VALUES` in the task's transaction, and reads its rows in batches of
    /// about 1 MiB. With no transaction, it fails with [`Error::NoTransaction`].
    ///
    /// Other statements may run while the stream is open, and it does not see their changes. It may
    /// be dropped at any row. The statement timeout applies to each batch.
    #[track_caller]
    pub fn query_stream<'a>(
        &'a self,
        sql: &'a str,
        params: &'a [&'a (dyn ToSql + Sync)],
    ) -> impl Future<Output = Result<RowStream, Error>> + Send {
        let request = Request::new(sql, params, RequestKind::Prepared { keep_rows: 0 });
        async move {
            let cursor = Cursor::declare(self.current()?, self.with_timeout(request)).await?;
            let reader = Some((self.clone(), cursor, FIRST_BATCH_ROWS));
            let batches = stream::try_unfold(reader, next_batch);
            let rows = batches.map_ok(|rows| stream::iter(rows).map(Ok));
            Ok(RowStream(rows.try_flatten().fuse().boxed()))
        }
    }
}

/// The cursor until it has run out, and how many rows to ask it for.
type Reader = Option<(Database, Cursor, usize)>;

async fn next_batch(reader: Reader) -> Result<Option<(Vec<Row>, Reader)>, Error> {
    let Some((db, cursor, count)) = reader else {
        return Ok(None);
    };
    let rows = cursor.fetch(transaction::current(&db.pool), count).await?;
    let bytes: usize = rows.iter().map(Row::raw_size_bytes).sum();
    let fitting = count * BATCH_BYTES / bytes.max(1);
    let next_count = fitting.clamp(1, MAX_BATCH_ROWS.min(count * 8));
    let reader = (rows.len() == count).then_some((db, cursor, next_count));
    Ok(Some((rows, reader)))
}

impl RowStream {
    /// The next row, or `None` after the last. Dropping this future loses no row.
    pub async fn next_row(&mut self) -> Result<Option<Row>, Error> {
        self.try_next().await
    }
}

impl Stream for RowStream {
    type Item = Result<Row, Error>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.0.poll_next_unpin(cx)
    }
}

impl fmt::Debug for RowStream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RowStream").finish_non_exhaustive()
    }
}
