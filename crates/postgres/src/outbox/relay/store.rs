//! A relay's access to the outbox table. A [`Store`] lasts until one of its two connections fails.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{try_join, try_join3};
use tokio_postgres::Statement;
use tokio_postgres::types::ToSql;

use super::batch::ClaimLimit;
use super::claim_lock::ClaimLock;
use super::connection::{REQUEST_TIMEOUT, RelayConnection, require_own_sessions, with_timeout};
use super::cursor::{Cursor, LAG, START, Scan};
use super::outcome::{Claim, Finished, Outcome};
use super::recorder::{Recorder, extract_unrecorded};
use super::settings::Settings;
use super::sql;
use crate::error::{Error, RelayError};
use crate::outbox::message::Message;
use crate::outbox::notification;

/// The shortest wait after a claim that was not full. Without it, a due message that another
/// session has locked would be asked for in a tight loop.
const MIN_CLAIM_INTERVAL: Duration = Duration::from_millis(10);

pub(super) struct Store {
    settings: Arc<Settings>,
    connection: RelayConnection,
    pub(super) lock: ClaimLock,
    table_oid: u32,
    /// The payloads of the notifications for the relay's topics. `None` if it takes every topic.
    wanted_notifications: Option<Vec<String>>,
    cursor: Cursor,
    recorder: Recorder,
    claim: Statement,
    sweep: Statement,
    next_due: Statement,
}

pub(super) struct Claimed {
    pub(super) message: Message,
    /// False if an earlier message of its key is still there.
    pub(super) is_first: bool,
}

/// The answer to [`Store::exchange`].
pub(super) struct Exchange {
    /// How many messages it claimed, and their bytes.
    pub(super) claimed: ClaimLimit,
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
            client.batch_execute(sql::DO_NOT_WAIT_FOR_DISK).await?;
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
            Some(_) => (sql::DUE_IN_TOPICS, sql::FIRST_PENDING_IN_TOPICS),
            None => (sql::DUE, sql::FIRST_PENDING),
        };
        let claim = sql::CLAIM.replace("{due}", due);
        let next_due = sql::NEXT_DUE.replace("{first}", next_due);
        let texts = [&claim, sql::SWEEP, &next_due].map(|text| settings.sql(text));
        let prepared = with_timeout(REQUEST_TIMEOUT, async {
            let listen = format!("LISTEN {}", notification::channel(table_oid));
            client.batch_execute(&listen).await?;
            let [a, b, c] = texts.each_ref().map(|text| client.prepare(text));
            let recorder = Recorder::prepare(client, settings, described.get(3));
            try_join(try_join3(a, b, c), recorder).await
        });
        let ((claim, sweep, next_due), recorder) = prepared.await?;
        let payloads =
            |topics: &Vec<String>| Vec::from_iter(topics.iter().map(|t| notification::payload(t)));
        let mut store = Self {
            lock: ClaimLock::take(for_lock, &connection, settings.takeover_timeout).await?,
            settings: Arc::clone(settings),
            connection,
            table_oid,
            wanted_notifications: settings.topics.as_ref().map(payloads),
            cursor: Cursor::new(),
            recorder,
            claim,
            sweep,
            next_due,
        };
        // This fails the start if the server's encoding cannot hold a topic.
        store.time_until_claim().await?;
        Ok(store)
    }

    /// Takes over the claims that this relay made under `earlier_keys` and still holds.
    pub(super) async fn adopt(
        &mut self,
        earlier_keys: &[i64],
        held: &[Claim],
    ) -> Result<(), Error> {
        // The claims that it releases keep their old places.
        self.cursor.position = START;
        let (client, adopt) = (&self.connection.client, self.settings.sql(sql::ADOPT));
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

    /// Frees the claims of relays that are gone.
    pub(super) async fn sweep(&self) -> Result<(), Error> {
        let (client, table) = (&self.connection.client, &self.settings.table);
        let sweep = async {
            client
                .query_one(&self.sweep, &[&self.lock.key, table])
                .await
        };
        let swept = with_timeout(REQUEST_TIMEOUT, sweep).await?;
        if swept.get::<_, u32>(0) != self.table_oid {
            // The new table notifies on another channel, and may grant other rights.
            return Err(RelayError::TableReplaced(table.clone()).into());
        }
        Ok(())
    }

    /// Claims up to `limit` and records what has `finished`, in one round trip. The claimed messages
    /// go to `start` as soon as they arrive, so that handlers run while the server is recording.
    pub(super) async fn exchange(
        &mut self,
        finished: &[Finished],
        limit: ClaimLimit,
        timeout: Duration,
        mut start: impl FnMut(Claimed),
    ) -> Result<Exchange, Error> {
        // This claim will find the messages of every notification so far, so discard them.
        while !limit.is_empty() && self.notified().now_or_never().transpose()?.is_some() {}
        let (client, key, settings) = (&self.connection.client, self.lock.key, &*self.settings);
        let claim = async {
            let mut claimed = ClaimLimit::NONE;
            if limit.is_empty() {
                return Ok(claimed);
            }
            let (due_at, id) = self.cursor.position;
            let (messages, bytes) = (limit.messages as i64, limit.bytes as i64);
            let values: [&(dyn ToSql + Sync); _] =
                [&key, &due_at, &id, &messages, &bytes, &settings.topics];
            let rows = client.query(&self.claim, &values).await?;
            let mut last = None;
            for row in &rows {
                let (message, is_first) = (Message::from_row(row), row.try_get("is_first")?);
                last = last.max(Some((row.try_get("was_due_at")?, message.id)));
                claimed.messages += 1;
                claimed.bytes += message.payload.len();
                start(Claimed { message, is_first });
            }
            if let Some(last) = last.filter(|_| limit.is_filled_by(claimed)) {
                self.cursor.position = last;
            }
            Ok(claimed)
        };
        // Each request is sent on its first poll, so they go out in this order.
        let record = self.recorder.record(client, settings, key, finished);
        let (claimed, recorded_all) = tokio::select! {
            biased;
            answers = with_timeout(timeout, try_join(claim, record)) => answers?,
            error = self.lock.lost() => return Err(error),
        };
        // A message that went back unstarted keeps its old place, behind the cursor.
        if finished
            .iter()
            .any(|finished| matches!(finished.outcome, Outcome::NotStarted))
        {
            self.cursor.position = START;
        }
        Ok(Exchange {
            claimed,
            recorded_all,
        })
    }

    /// Removes and returns the deliveries whose rows were locked.
    pub(super) async fn extract_unrecorded(
        &self,
        finished: &mut Vec<Finished>,
    ) -> Result<Vec<Finished>, Error> {
        let (client, key) = (&self.connection.client, self.lock.key);
        let extract = extract_unrecorded(client, &self.settings, key, finished);
        with_timeout(REQUEST_TIMEOUT, extract).await
    }

    /// Moves the cursor to the next pending message, and says how long to wait before claiming.
    pub(super) async fn time_until_claim(&mut self) -> Result<Duration, Error> {
        let (start, lag) = (self.cursor.scan_start(), LAG.as_secs_f64());
        let values: [&(dyn ToSql + Sync); _] = [&self.settings.topics, &start, &lag];
        let next_due = self.connection.client.query_one(&self.next_due, &values);
        let row = with_timeout(REQUEST_TIMEOUT, next_due).await?;
        let duration = |seconds: f64| Duration::try_from_secs_f64(seconds.max(0.0)).ok();
        let scan = Scan {
            resume_at: row.try_get(0)?,
            until_due: row.try_get::<_, Option<f64>>(1)?.and_then(duration),
            took: duration(row.try_get(2)?).unwrap_or_default(),
        };
        // The last claim cannot have seen a message behind the cursor, so that one is not locked.
        let was_missed =
            scan.until_due == Some(Duration::ZERO) && scan.resume_at < self.cursor.position.0;
        let wait = self.cursor.note_scan(start, &scan).unwrap_or(Duration::MAX);
        Ok(if was_missed {
            Duration::ZERO
        } else {
            wait.max(MIN_CLAIM_INTERVAL)
                .min(self.settings.poll_interval)
        })
    }

    /// Waits for a notification that concerns this relay. Fails once either connection has ended.
    pub(super) async fn notified(&mut self) -> Result<(), Error> {
        loop {
            let payload = tokio::select! {
                biased;
                error = self.lock.lost() => return Err(error),
                payload = self.connection.notified() => payload?,
            };
            let wanted = self.wanted_notifications.as_ref();
            if payload.is_empty() || wanted.is_none_or(|wanted| wanted.contains(&payload)) {
                return Ok(());
            }
        }
    }

    /// Closes the connection that claims are made on.
    pub(super) fn into_lock(self) -> ClaimLock {
        self.lock
    }
}
