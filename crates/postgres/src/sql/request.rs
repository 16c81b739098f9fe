//! A caller's SQL with its parameters, and the server's reply.

use std::panic::Location;
use std::time::Duration;

use tokio_postgres::Row;
use tokio_postgres::types::ToSql;

use crate::error::Error;

#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub sql: &'a str,
    pub params: &'a [&'a (dyn ToSql + Sync)],
    pub kind: RequestKind,
    /// Replaces the pool's statement timeout.
    pub timeout: Option<Duration>,
    /// The library's own SQL, whose columns no change to a table can alter.
    pub has_fixed_columns: bool,
    pub caller: &'static Location<'static>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum RequestKind {
    /// One statement. Rows past `keep_rows` are read and dropped, as unread rows block a connection.
    Prepared { keep_rows: usize },
    /// A script of any number of statements, without parameters.
    Batch,
}

impl<'a> Request<'a> {
    #[track_caller]
    pub fn new(sql: &'a str, params: &'a [&'a (dyn ToSql + Sync)], kind: RequestKind) -> Self {
        Self {
            sql,
            params,
            kind,
            timeout: None,
            has_fixed_columns: false,
            caller: Location::caller(),
        }
    }
}

#[derive(Default)]
pub(crate) struct Reply {
    pub rows: Vec<Row>,
    pub returned: u64,
    pub affected: u64,
}

impl Reply {
    pub fn only_row(mut self) -> Result<Option<Row>, Error> {
        match self.returned {
            0 | 1 => Ok(self.rows.pop()),
            count => Err(Error::RowCount(count)),
        }
    }
}
