//! A relay's access to the outbox table. A [`Store`] lasts until one of its two connections fails.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures_util::FutureExt;
use futures_util::future::try_join5;
use tokio_postgres::Statement;
use tokio_postgres::types::ToSql;

use super::batch::ClaimLimit;
use super::claim_lock::ClaimLock;
use super::connection::{REQUEST_TIMEOUT, RelayConnection, require_own_sessions, with_timeout};
use super::deliveries::{Claim, Finished, Outcome};
use super::settings::Settings;
use super::sql;
use crate::error::{Error, RelayError};
use crate::outbox::message::Message;

const MAX_ERROR_CHARACTERS: usize = 2000;

/// A place in the index of pending messages.
type Cursor = (SystemTime, i64);
const START: Cursor = (SystemTime::UNIX_EPOCH, 0);

pub(super) struct Store {
    settings: Arc<Settings>,
    connection: RelayConnection,
    pub(super) lock: ClaimLock,
    table_oid: u32,
    stores_unicode: bool,
    /// Where the next claim starts. Claimed rows stay in the index until a vacuum, so starting from
    /// the beginning each time would make draining a backlog quadratic.
    cursor: Cursor,
    claim: Statement,
    delete: Statement,
    hand_back: Statement,
    sweep: Statement,
    next_due: Statement,
}

/// The answer to [`Store::record_and_claim`].
pub(super) struct Exchange {
    pub(super) claimed: Vec<Message>,
    /// False if the row of some finished delivery was not changed, because it is locked or gone.
    pub(super) recorded_all: bool,
}

impl Store {
    pub(super) async fn open(settings: &Arc<Settings>) -> Result<Self, Error> {
        let open = || RelayConnection::open(&settings.options);
        let (connection, for_lock) = tokio::try_join!(open(), open())?;
        require_own_sessions(&connection, &for_lock).await?;

        let (client, table) = (&connection.client, &settings.table);
        let described = with_timeout(REQUEST_TIMEOUT, async {
            client.batch_execute(sql::SETTINGS).await?;
            client.query_one(sql::DESCRIBE_TABLE, &[table]).await
        });
        let described = described.await?;
        if let Some(right) = described.get(1) {
            let table = table.clone();
            return Err(RelayError::MissingRight { right, table }.into());
        }
        if described.get(2) {
            return Err(RelayError::RowsHidden(table.clone()).into());
        }
        let table_oid = described.get(0);

        let (due, next_due) = match settings.topics {
            Some(_) => (sql::DUE_IN_TOPICS, sql::NEXT_DUE_IN_TOPICS),
            None => (sql::DUE, sql::NEXT_DUE),
        };
        let claim = sql::CLAIM.replace("{due}", due);
        let texts = [&claim, sql::DELETE, sql::HAND_BACK, sql::SWEEP, next_due];
        let texts = texts.map(|text| text.replace("{table}", table));
        let (claim, delete, hand_back, sweep, next_due) = with_timeout(REQUEST_TIMEOUT, async {
            let listen = format!("LISTEN task_outbox_{table_oid}");
            client.batch_execute(&listen).await?;
            let [a, b, c, d, e] = texts.each_ref().map(|text| client.prepare(text));
            let statements = try_join5(a, b, c, d, e).await?;
            // Run two statements that change nothing, so that a read-only server, or a topic that
            // its encoding cannot hold, fails the start.
            client.execute(&statements.1, &[&Vec::<i64>::new()]).await?;
            client.execute(&statements.4, &[&settings.topics]).await?;
            Ok(statements)
        })
        .await?;
        Ok(Self {
            lock: ClaimLock::take(for_lock, &connection, settings.takeover_timeout).await?,
            settings: Arc::clone(settings),
            connection,
            table_oid,
            stores_unicode: described.get(3),
            cursor: START,
            claim,
            delete,
            hand_back,
            sweep,
            next_due,
        })
    }

    /// Takes over the claims that this relay made under `earlier_keys` and still holds.
    pub(super) async fn adopt(&self, earlier_keys: &[i64], held: &[Claim]) -> Result<(), Error> {
        let adopt = sql::ADOPT.replace("{table}", &self.settings.table);
        let client = &self.connection.client;
        let adopted = async {
            let key = self.lock.key;
            let (ids, attempts): (Vec<_>, Vec<_>) =
                held.iter().map(|claim| (claim.id, claim.attempt)).unzip();
            client
                .execute(&adopt, &[&key, &earlier_keys, &ids, &attempts])
                .await
        };
        with_timeout(REQUEST_TIMEOUT, adopted).await.map(drop)
    }

    /// Frees the claims of relays that are gone. True if there were any.
    pub(super) async fn sweep(&mut self) -> Result<bool, Error> {
        // A long transaction may have committed messages behind the cursor.
        self.cursor = START;
        let (client, table) = (&self.connection.client, &self.settings.table);
        let sweep = async {
            client
                .query_one(&self.sweep, &[&self.lock.key, table])
                .await
        };
        let swept = with_timeout(REQUEST_TIMEOUT, sweep).await?;
        if swept.get::<_, u32>(1) != self.table_oid {
            // The new table notifies on another channel, and may grant other rights.
            return Err(RelayError::TableReplaced(table.clone()).into());
        }
        Ok(swept.get::<_, i64>(0) > 0)
    }

    /// Deletes the delivered messages, hands back the failed and unstarted ones, and claims up to
    /// `limit`, in one transaction and one round trip. Repeating it after a lost answer does no
    /// harm.
    pub(super) async fn record_and_claim(
        &mut self,
        finished: &[Finished],
        limit: ClaimLimit,
        timeout: Duration,
    ) -> Result<Exchange, Error> {
        // This claim will find the messages of every notification so far, so discard them.
        while !limit.is_empty() && self.notified().now_or_never().transpose()?.is_some() {}
        let (mut delivered, mut ids, mut attempts, mut errors) = (vec![], vec![], vec![], vec![]);
        for Finished { claim, outcome, .. } in finished {
            errors.push(match outcome {
                Outcome::Delivered => {
                    delivered.push(claim.id);
                    continue;
                }
                Outcome::Failed(error) => Some(self.storable(error)),
                Outcome::NotStarted => None,
            });
            ids.push(claim.id);
            attempts.push(claim.attempt);
        }
        let (client, key, settings) = (&self.connection.client, self.lock.key, &*self.settings);
        let delete = async { client.execute(&self.delete, &[&delivered]).await };
        let hand_back = async {
            let max_attempts = i64::from(settings.max_attempts);
            let [first, longest] =
                [settings.first_delay, settings.max_delay].map(|delay| delay.as_secs_f64());
            let values: [&(dyn ToSql + Sync); _] = [
                &key,
                &ids,
                &attempts,
                &errors,
                &max_attempts,
                &first,
                &longest,
            ];
            client.execute(&self.hand_back, &values).await
        };
        let claim = async {
            let (due_at, id) = self.cursor;
            let (messages, bytes) = (limit.messages as i64, limit.bytes as i64);
            let values: [&(dyn ToSql + Sync); _] =
                [&key, &due_at, &id, &messages, &bytes, &settings.topics];
            client.query(&self.claim, &values).await
        };
        // Each request is sent on its first poll, so they go out in this order. If BEGIN fails,
        // each statement commits by itself, which is still correct.
        let (begin, commit) = (
            client.batch_execute("BEGIN"),
            client.batch_execute("COMMIT"),
        );
        let exchange = with_timeout(timeout, try_join5(begin, delete, hand_back, claim, commit));
        let ((), deleted, handed_back, rows, ()) = tokio::select! {
            biased;
            answers = exchange => answers?,
            error = self.lock.lost() => return Err(error),
        };

        let claimed = Vec::from_iter(rows.iter().map(Message::from_row));
        // A message that went back unstarted, with no error, keeps its old place behind the cursor.
        if errors.contains(&None) || !limit.is_filled_by(&claimed) {
            self.cursor = START;
        } else if let Some(row) = rows.first() {
            // A time that Rust cannot hold, such as `-infinity`, only sends the cursor to the start.
            self.cursor = (row.try_get(4).unwrap_or(START.0), row.get(5));
        }
        Ok(Exchange {
            claimed,
            recorded_all: deleted + handed_back == finished.len() as u64,
        })
    }

    /// Removes and returns the deliveries whose rows were skipped because they were locked. Those
    /// whose rows are gone, or belong to another relay now, need no recording and stay.
    pub(super) async fn extract_unrecorded(
        &self,
        finished: &mut Vec<Finished>,
    ) -> Result<Vec<Finished>, Error> {
        let ids = Vec::from_iter(finished.iter().map(|finished| finished.claim.id));
        let remaining = sql::REMAINING.replace("{table}", &self.settings.table);
        let rows = async { self.connection.client.query(&remaining, &[&ids]).await };
        let rows = with_timeout(REQUEST_TIMEOUT, rows).await?;
        let remaining: HashMap<i64, (i32, Option<i64>)> = rows
            .iter()
            .map(|row| (row.get(0), (row.get(1), row.get(2))))
            .collect();
        let is_unrecorded =
            |Finished { claim, outcome, .. }: &mut Finished| match remaining.get(&claim.id) {
                None => false,
                Some(_) if matches!(outcome, Outcome::Delivered) => true,
                Some(row) => *row == (claim.attempt, Some(self.lock.key)),
            };
        Ok(finished.extract_if(.., is_unrecorded).collect())
    }

    /// Shortens an error text, and replaces the characters that the database cannot store. A text
    /// that the server refused would fail the whole exchange, again and again.
    fn storable(&self, error: &str) -> String {
        let is_storable = |c: char| c != '\0' && (self.stores_unicode || c.is_ascii());
        error
            .chars()
            .take(MAX_ERROR_CHARACTERS)
            .map(|c| if is_storable(c) { c } else { '?' })
            .collect()
    }

    pub(super) async fn time_until_due(&self) -> Result<Option<Duration>, Error> {
        let (client, topics) = (&self.connection.client, &self.settings.topics);
        let next_due = async { client.query_one(&self.next_due, &[topics]).await };
        let seconds: Option<f64> = with_timeout(REQUEST_TIMEOUT, next_due).await?.get(0);
        Ok(seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds.max(0.0)).ok()))
    }

    /// Fails once either connection has ended.
    pub(super) async fn notified(&mut self) -> Result<(), Error> {
        tokio::select! {
            biased;
            error = self.lock.lost() => Err(error),
            notified = self.connection.notified() => notified,
        }
    }

    /// Closes the connection that claims are made on.
    pub(super) fn into_lock(self) -> ClaimLock {
        self.lock
    }
}
