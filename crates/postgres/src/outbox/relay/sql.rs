//! All of a relay's SQL. `{table}` stands for the table's name with its schema, so that a relay
//! never takes another outbox further down its search path for its own.
//!
//! No statement waits for a row. One that another session has locked is skipped, because waiting
//! for it would hold up every other message.

/// The table is empty one moment and huge the next, so plans must not follow its statistics. The
/// relay keeps its own deadline for statements, which follows the speed of the link.
pub(super) const SETTINGS: &str = "\
    SET idle_session_timeout = 0; SET idle_in_transaction_session_timeout = '30s';
    SET tcp_user_timeout = '30s'; SET statement_timeout = 0; SET lock_timeout = '15s';
    SET default_transaction_isolation = 'read committed';
    SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_sort = off; SET jit = off;
    SET plan_cache_mode = force_generic_plan";

/// Marks the session on which a relay claims, with an advisory lock on "outb" and its process id.
pub(super) const MARK_SESSION: &str =
    "SELECT pg_backend_pid(), pg_advisory_lock(x'6f757462'::int, pg_backend_pid())";

/// Run on the lock connection. It locks the claims' key $1, and "outc" with the marked session's
/// process id $2. That second lock shows that the marked session's relay is alive.
pub(super) const LOCK: &str = "SELECT pg_advisory_lock($1), pg_advisory_lock(x'6f757463'::int, $2)";

pub(super) const IS_LOCKED: &str = "SELECT NOT pg_try_advisory_xact_lock_shared($1)";

/// Ends each marked session whose relay has lost its "outc" lock, and that is blocked writing to
/// that relay. Such a session may hold the row locks of an unfinished claim, and it keeps the
/// server from discarding old notifications.
pub(super) const END_FROZEN_SESSIONS: &str = "\
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE CASE WHEN wait_event = 'ClientWrite' AND datname = current_database() THEN
        NOT pg_try_advisory_xact_lock_shared(x'6f757462'::int, pid)
        AND pg_try_advisory_xact_lock_shared(x'6f757463'::int, pid) END";

/// The table's OID, the first right that the role lacks, whether row security hides every row, and
/// whether the database is in UTF-8.
pub(super) const DESCRIBE_TABLE: &str = "\
    SELECT oid,
        (SELECT needed FROM unnest(ARRAY['SELECT', 'UPDATE', 'DELETE']) AS needed
         WHERE NOT CASE needed WHEN 'DELETE' THEN has_table_privilege(oid, needed)
                               ELSE has_any_column_privilege(oid, needed) END LIMIT 1),
        row_security_active(oid) AND NOT EXISTS (SELECT FROM pg_policy WHERE polrelid = pg_class.oid),
        getdatabaseencoding() = 'UTF8'
    FROM pg_class WHERE oid = $1::text::regclass";

/// The oldest due messages after the cursor ($2, $3), at most $4 of them.
pub(super) const DUE: &str = "\
    SELECT ctid AS place, due_at, id, octet_length(payload) AS bytes FROM {table}
    WHERE (due_at, id) > ($2, $3) AND due_at <= now() AND $6::text[] IS NULL
    ORDER BY due_at, id LIMIT $4 FOR UPDATE SKIP LOCKED";

/// The same for the topics $6. With a plain `topic = wanted`, the planner could also take the
/// index of all topics, and would then read the others' backlog.
pub(super) const DUE_IN_TOPICS: &str = "\
    SELECT found.* FROM unnest($6::text[]) AS wanted, LATERAL (
        SELECT ctid AS place, due_at, id, octet_length(payload) AS bytes FROM {table}
        WHERE topic = ANY (ARRAY[wanted]) AND (due_at, id) > ($2, $3) AND due_at <= now()
        ORDER BY topic, due_at, id LIMIT $4 FOR UPDATE SKIP LOCKED) AS found
    ORDER BY due_at, id LIMIT $4";

/// Claims `{due}` messages for the key $1, until their payloads reach $5 bytes. Each row ends with
/// the next cursor.
pub(super) const CLAIM: &str = "\
    WITH due AS MATERIALIZED ({due}),
    batch AS MATERIALIZED (
        SELECT place, due_at, id
        FROM (SELECT *, sum(bytes) OVER (ROWS UNBOUNDED PRECEDING) - bytes AS earlier FROM due) AS sized
        WHERE earlier < $5),
    last AS MATERIALIZED (SELECT due_at, id FROM batch ORDER BY due_at DESC, id DESC LIMIT 1)
    UPDATE {table} SET due_at = NULL, relay = $1, attempts = attempts + 1
    WHERE ctid = ANY (ARRAY(SELECT place FROM batch))
    RETURNING id, topic, payload, attempts, (SELECT due_at FROM last), (SELECT id FROM last)";

pub(super) const NEXT_DUE: &str = "\
    SELECT extract(epoch FROM min(due_at) - now())::float8 FROM {table} WHERE $1::text[] IS NULL";

pub(super) const NEXT_DUE_IN_TOPICS: &str = "\
    SELECT extract(epoch FROM min(due_at) - now())::float8 FROM unnest($1::text[]) AS wanted, LATERAL (
        SELECT due_at FROM {table} WHERE topic = ANY (ARRAY[wanted]) AND due_at IS NOT NULL
        ORDER BY topic, due_at LIMIT 1) AS found";

pub(super) const DELETE: &str = "\
    DELETE FROM {table}
    WHERE ctid = ANY (ARRAY(SELECT ctid FROM {table} WHERE id = ANY ($1) FOR UPDATE SKIP LOCKED))";

/// Releases claims whose delivery did not succeed. A failed message is due again after its
/// back-off, or becomes a dead letter. With no error, the handler never started: the attempt is not
/// counted, and the message keeps its place in the order.
pub(super) const HAND_BACK: &str = "\
    UPDATE {table} SET relay = NULL, last_error = coalesce(error, last_error),
        attempts = attempts - (error IS NULL)::int,
        due_at = CASE
            WHEN error IS NULL THEN least(enqueued_at, now())
            WHEN attempts - interruptions < $5::bigint THEN now() + (1 - random() / 2) * make_interval(
                secs => least($6::float8 * 2 ^ least(attempts - interruptions - 1, 64), $7::float8))
        END
    FROM unnest($2::bigint[], $3::int[], $4::text[]) AS ended (message, attempt, error)
    WHERE id = ANY (ARRAY(SELECT id FROM {table} WHERE id = ANY ($2) FOR UPDATE SKIP LOCKED))
        AND id = message AND attempts = attempt AND relay = $1
    RETURNING CASE WHEN error IS NULL THEN pg_notify('task_outbox_' || tableoid, '') END";

/// The rows among $1 that are still there, and the key and attempt of their claim.
pub(super) const REMAINING: &str = "SELECT id, attempts, relay FROM {table} WHERE id = ANY ($1)";

/// Frees the claims of relays that are gone, and returns their number and the table's OID.
///
/// A message that crashes its process interrupts every message claimed with it. From the second
/// interruption on, each waits a random time, so that they are no longer claimed together. Only the
/// one that causes the crash reaches ten interruptions and becomes a dead letter.
pub(super) const SWEEP: &str = "\
    WITH freed AS (
        UPDATE {table} SET relay = NULL, interruptions = interruptions + 1,
            last_error = 'its relay vanished during the delivery',
            due_at = CASE WHEN interruptions < 9 THEN now() + random() * (2 ^ interruptions - 1) * interval '1 s' END
        WHERE ctid = ANY (ARRAY(
            SELECT ctid FROM {table}
            WHERE due_at IS NULL AND relay IS NOT NULL AND relay <> $1 AND pg_try_advisory_xact_lock_shared(relay)
            FOR UPDATE SKIP LOCKED))
        RETURNING pg_notify('task_outbox_' || tableoid, ''))
    SELECT count(*), $2::text::regclass::oid FROM freed";

/// After a reconnect, finds the rows still claimed under this relay's earlier keys ($2). Those that
/// it holds ($3, $4) move to its new key ($1). The others were claimed in an exchange whose answer
/// was lost, so they are released without counting the attempt.
pub(super) const ADOPT: &str = "\
    UPDATE {table} SET (relay, attempts, due_at) = (
        SELECT CASE WHEN is_held THEN $1::bigint END, attempts - (NOT is_held)::int,
            CASE WHEN NOT is_held THEN least(enqueued_at, now()) END
        FROM (SELECT (id, attempts) IN (SELECT * FROM unnest($3::bigint[], $4::int[])) AS is_held) AS claim)
    WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM {table} WHERE due_at IS NULL AND relay = ANY ($2) FOR UPDATE SKIP LOCKED))";
