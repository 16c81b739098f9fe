//! A relay's connection, and all of its SQL.
//!
//! A claim marks rows with the session's key, and the session holds an advisory lock on that key.
//! So a claim lasts exactly as long as its relay is connected, with no lease to renew and no
//! transaction left open, and anybody who can take the lock knows that the claim is orphaned.

use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, SystemTime};

use futures_util::FutureExt;
use futures_util::future::{try_join4, try_join5};
use tokio_postgres::{Client, Statement};

use super::Message;
use super::delivery::{Claim, Fate};
use super::relay::Retries;
use crate::{ConnectOptions, Error, NotificationError, Notifications};

/// A relay speaks at least this often. The server ends a session that is silent for three times as
/// long, which frees the claims of a frozen or cut-off relay.
pub(super) const HEARTBEAT: Duration = Duration::from_secs(10);
const ANSWER_DEADLINE: Duration = Duration::from_secs(20);
const MOST_ERROR_CHARACTERS: usize = 2000;

/// The table is empty one moment and huge the next, so plans must not follow its statistics.
const SETTINGS: &str = "\
    SET idle_session_timeout = '30s'; SET idle_in_transaction_session_timeout = '30s';
    SET tcp_user_timeout = '30s'; SET statement_timeout = '20s';
    SET default_transaction_isolation = 'read committed';
    SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_sort = off; SET jit = off;
    SET plan_cache_mode = force_generic_plan";

const CLAIM: &str = "\
    WITH due AS MATERIALIZED (
        SELECT ctid, due_at FROM task_outbox WHERE (due_at, id) > ($2, $3) AND due_at <= now()
        ORDER BY due_at, id LIMIT $4 FOR UPDATE SKIP LOCKED)
    UPDATE task_outbox SET due_at = NULL, relay = $1, attempts = attempts + 1
    WHERE ctid = ANY (ARRAY(SELECT ctid FROM due))
    RETURNING id, topic, payload, attempts, old.due_at";

const DELETE: &str = "DELETE FROM task_outbox WHERE id = ANY ($1)";

/// With no error the attempt never started, and is taken back.
const HAND_BACK: &str = "\
    UPDATE task_outbox SET relay = NULL, last_error = coalesce(error, last_error),
        attempts = attempts - (error IS NULL)::int,
        due_at = CASE
            WHEN error IS NULL THEN now()
            WHEN attempts - interruptions < $5::bigint THEN now() + (1 - random() / 2) * make_interval(
                secs => least($6::float8 * 2 ^ least(attempts - interruptions - 1, 64), $7::float8))
        END
    FROM unnest($2::bigint[], $3::int[], $4::text[]) AS ended (message, attempt, error)
    WHERE id = ANY ($2) AND id = message AND attempts = attempt AND relay = $1
    RETURNING CASE WHEN error IS NULL THEN pg_notify('task_outbox_' || tableoid, '') END";

/// A message that kills its process takes the rest of its batch with it. After the first time each
/// waits a random while, which parts them, so only the culprit is interrupted ten times and dies.
const SWEEP: &str = "\
    UPDATE task_outbox SET relay = NULL, interruptions = interruptions + 1,
        last_error = 'its relay vanished during the delivery',
        due_at = CASE WHEN interruptions < 9 THEN now() + random() * (2 ^ interruptions - 1) * interval '1 s' END
    WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM task_outbox
        WHERE due_at IS NULL AND relay IS NOT NULL AND relay <> $1 AND pg_try_advisory_xact_lock_shared(relay)
        FOR UPDATE SKIP LOCKED))";

const NEXT_DUE: &str = "SELECT extract(epoch FROM min(due_at) - now())::float8 FROM task_outbox";

/// Takes over this relay's claims from its earlier sessions, unless they have been swept since.
const ADOPT: &str = "\
    UPDATE task_outbox SET relay = $1 FROM unnest($2::bigint[], $3::int[]) AS held (message, attempt)
    WHERE id = ANY ($2) AND id = message AND attempts = attempt AND relay = ANY ($4)";

/// A place in the index of pending messages.
type Cursor = (SystemTime, i64);
const START: Cursor = (SystemTime::UNIX_EPOCH, 0);

pub(super) struct Session {
    client: Client,
    notifications: Notifications,
    key: i64,
    retries: Retries,
    stores_unicode: bool,
    /// Claimed rows stay in the index until a vacuum. Starting past them keeps a long drain linear.
    cursor: Cursor,
    claim: Statement,
    delete: Statement,
    hand_back: Statement,
    sweep: Statement,
    next_due: Statement,
}

async fn answer<T>(
    request: impl Future<Output = Result<T, tokio_postgres::Error>>,
) -> Result<T, Error> {
    Ok(tokio::time::timeout(ANSWER_DEADLINE, request)
        .await
        .map_err(|_| Error::TimedOut(ANSWER_DEADLINE))??)
}

impl Session {
    /// `keys` are those that the held claims may be under, and it keeps them up to date.
    pub(super) async fn open(
        options: &ConnectOptions,
        retries: Retries,
        held: &[Claim],
        keys: &mut Vec<i64>,
    ) -> Result<Self, Error> {
        let (client, notifications) = options.connect_with_notifications().await?;
        let notifications = notifications.closing_on_drop();
        let key = RandomState::new()
            .hash_one(std::process::id())
            .cast_signed();
        answer(async move {
            client.batch_execute(SETTINGS).await?;
            let facts = "SELECT 'task_outbox'::regclass::oid, getdatabaseencoding() = 'UTF8', pg_advisory_lock($1)";
            let facts = client.query_one(facts, &[&key]).await?;
            client.batch_execute(&format!("LISTEN task_outbox_{}", facts.get::<_, u32>(0))).await?;
            let (ids, attempts): (Vec<_>, Vec<_>) = held.iter().copied().unzip();
            keys.push(key);
            client.execute(ADOPT, &[&key, &ids, &attempts, keys]).await?;
            *keys = vec![key];
            let [claim, delete, hand_back, sweep, next_due] = [CLAIM, DELETE, HAND_BACK, SWEEP, NEXT_DUE].map(|sql| client.prepare(sql));
            let (claim, delete, hand_back, sweep, next_due) = try_join5(claim, delete, hand_back, sweep, next_due).await?;
            let (stores_unicode, cursor) = (facts.get(1), START);
            Ok(Self { client, notifications, key, retries, stores_unicode, cursor, claim, delete, hand_back, sweep, next_due })
        })
        .await
    }

    /// Frees the claims of relays that are gone. True if there were any.
    pub(super) async fn sweep(&mut self) -> Result<bool, Error> {
        // A long transaction may have committed messages behind the cursor.
        self.cursor = START;
        Ok(answer(self.client.execute(&self.sweep, &[&self.key])).await? > 0)
    }

    /// One transaction, and one round trip. Repeating it after a lost answer does no harm.
    pub(super) async fn settle_and_claim(
        &mut self,
        ended: &[(Claim, Fate)],
        room: usize,
    ) -> Result<Vec<Message>, Error> {
        // This look covers every notification so far.
        while room > 0 && self.notified().now_or_never().transpose()?.is_some() {}
        let (client, (due_at, id), limit) = (&self.client, self.cursor, room as i64);
        let claim = async {
            client
                .query(&self.claim, &[&self.key, &due_at, &id, &limit])
                .await
        };
        // Should BEGIN fail, each statement commits by itself, which is just as right.
        let (_, (), rows, _) = answer(try_join4(
            client.batch_execute("BEGIN"),
            self.settle(ended),
            claim,
            client.batch_execute("COMMIT"),
        ))
        .await?;
        if rows.len() < room {
            self.cursor = START;
        } else if let Some(last) = rows
            .iter()
            .map(|row| (row.try_get(4).unwrap_or(START.0), row.get(0)))
            .max()
        {
            self.cursor = last;
        }
        Ok(rows.iter().map(Message::from_row).collect())
    }

    /// Sends both statements on its first poll, so that they precede the caller's COMMIT.
    async fn settle(&self, ended: &[(Claim, Fate)]) -> Result<(), tokio_postgres::Error> {
        let (mut delivered, mut ids, mut attempts, mut errors) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for ((id, attempt), fate) in ended {
            errors.push(match fate {
                Fate::Delivered => {
                    delivered.push(id);
                    continue;
                }
                Fate::Failed(error) => Some(self.storable(error)),
                Fate::Unstarted => None,
            });
            ids.push(id);
            attempts.push(attempt);
        }
        let Retries {
            max_attempts,
            first_delay,
            longest_delay,
        } = self.retries;
        let (most, first, longest) = (
            i64::from(max_attempts),
            first_delay.as_secs_f64(),
            longest_delay.as_secs_f64(),
        );
        tokio::try_join!(
            biased;
            async { self.client.execute(&self.delete, &[&delivered]).await },
            async { self.client.execute(&self.hand_back, &[&self.key, &ids, &attempts, &errors, &most, &first, &longest]).await },
        )
        .map(drop)
    }

    /// An error text that the server refused would block every other message of its batch.
    fn storable(&self, error: &str) -> String {
        let is_storable = |c: char| c != '\0' && (self.stores_unicode || c.is_ascii());
        error
            .chars()
            .take(MOST_ERROR_CHARACTERS)
            .map(|c| if is_storable(c) { c } else { '?' })
            .collect()
    }

    pub(super) async fn time_until_due(&self) -> Result<Option<Duration>, Error> {
        let seconds: Option<f64> = answer(self.client.query_one(&self.next_due, &[]))
            .await?
            .get(0);
        Ok(seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds.max(0.0)).ok()))
    }

    pub(super) async fn notified(&mut self) -> Result<(), Error> {
        match self.notifications.recv().await {
            Ok(_) | Err(NotificationError::Missed(_)) => Ok(()),
            Err(closed @ NotificationError::Closed) => {
                Err(Error::ConnectionLost(closed.to_string()))
            }
        }
    }
}
