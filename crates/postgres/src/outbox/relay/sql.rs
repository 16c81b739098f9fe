//! A relay's SQL. `{table}` and `{schema}` stand for the table's full name and its schema, so that
//! a relay never takes another outbox further down its search path for its own.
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

pub(super) const DO_NOT_WAIT_FOR_DISK: &str = "SET synchronous_commit = off";
pub(super) const WAIT_FOR_DISK: &str = "RESET synchronous_commit";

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

/// Claims `{due}` messages for the key $1, until their payloads reach $5 bytes.
pub(super) const CLAIM: &str = "\
    UPDATE {table} SET due_at = NULL, was_due_at = due_at, relay = $1, attempts = attempts + 1,
        is_first = CASE WHEN NOT is_first THEN {schema}.task_outbox_is_first(ordering_key, key_position) ELSE is_first END
    WHERE ctid = ANY (ARRAY(
        SELECT place
        FROM (SELECT place, sum(bytes) OVER (ROWS UNBOUNDED PRECEDING) - bytes AS earlier FROM ({due}) AS due) AS sized
        WHERE earlier < $5))
    RETURNING id, topic, payload, attempts, ordering_key, headers::text, enqueued_in,
        is_first IS NOT false AS is_first, was_due_at";

/// The earliest due time from $2 on, or from $3 seconds ago if that is earlier.
pub(super) const FIRST_PENDING: &str = "\
    SELECT min(due_at) AS due_at FROM {table}
    WHERE due_at >= least($2, now() - make_interval(secs => $3)) AND $1::text[] IS NULL";

/// The same for the topics $1.
pub(super) const FIRST_PENDING_IN_TOPICS: &str = "\
    SELECT min(due_at) AS due_at FROM unnest($1::text[]) AS wanted, LATERAL (
        SELECT due_at FROM {table}
        WHERE topic = ANY (ARRAY[wanted]) AND due_at >= least($2, now() - make_interval(secs => $3))
        ORDER BY topic, due_at LIMIT 1) AS found";

/// From the `{first}` pending message: where the cursor goes, the seconds until that message is
/// due, and the seconds that finding it took.
pub(super) const NEXT_DUE: &str = "\
    WITH first AS MATERIALIZED ({first})
    SELECT least(due_at, now() - make_interval(secs => $3)), date_part('epoch', due_at) - date_part('epoch', now()),
        date_part('epoch', clock_timestamp() - now())
    FROM first";

/// Parks the claimed messages $2, which are not the first of their keys. Each needs a lock on an
/// earlier message, or that one could be deleted by a transaction that does not see this one parked,
/// and nothing would ever make it due again.
pub(super) const PARK: &str = "\
    UPDATE {table} SET relay = NULL, attempts = attempts - 1, due_at = {schema}.task_outbox_parked()
    WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM {table} AS message
        WHERE id = ANY ($2) AND relay = $1 AND NOT is_first AND (
            SELECT id FROM {table} WHERE ordering_key = message.ordering_key AND key_position < message.key_position
            ORDER BY key_position DESC LIMIT 1 FOR KEY SHARE SKIP LOCKED) IS NOT NULL
        FOR UPDATE SKIP LOCKED))";

/// Deletes the messages $2. For one with a key, a trigger then changes the next of that key, and
/// would wait if that row were locked. So this locks it first, and skips the message if it cannot.
///
/// A message with a key stays if its claim ($1) was lost. A crash may have brought its predecessors
/// back, and their repeats must not be the last that the receiver hears.
pub(super) const DELETE: &str = "\
    DELETE FROM {table}
    WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM {table} AS message
        WHERE id = ANY ($2) AND (ordering_key IS NULL OR relay = $1 AND is_first AND (
            SELECT EXISTS (SELECT FROM {table} WHERE ctid = successor.ctid FOR UPDATE SKIP LOCKED)
            FROM {table} AS successor
            WHERE ordering_key = message.ordering_key AND key_position > message.key_position
            ORDER BY key_position LIMIT 1) IS NOT false)
        FOR UPDATE SKIP LOCKED))";

/// Releases claims whose message was not delivered. With an error, the message is due again after
/// its back-off, or becomes a dead letter. With none, the attempt is not counted: the message is due
/// after its delay, or else keeps its place in the order. One that could not be parked, as its
/// predecessor was locked or had just gone, waits a moment that grows with its age.
pub(super) const HAND_BACK: &str = "\
    UPDATE {table} AS claimed SET relay = NULL, last_error = coalesce(error, last_error),
        attempts = attempts - (error IS NULL)::int,
        due_at = CASE
            WHEN NOT is_first THEN now() + least(greatest((now() - enqueued_at) / 4, '5 ms'), '250 ms')
            WHEN error IS NULL THEN coalesce(now() + make_interval(secs => delay), was_due_at, now())
            WHEN NOT is_final AND attempts - interruptions < $7::bigint THEN now() + (1 - random() / 2) * make_interval(
                secs => least($8::float8 * 2 ^ least(attempts - interruptions - 1, 64), $9::float8))
        END
    FROM unnest($2::bigint[], $3::int[], $4::text[], $5::float8[], $6::bool[])
        AS ended (message, attempt, error, delay, is_final),
        LATERAL (SELECT ctid AS place FROM {table}
            WHERE id = message AND attempts = attempt AND relay = $1 FOR UPDATE SKIP LOCKED) AS locked
    WHERE claimed.ctid = place
    RETURNING CASE WHEN error IS NULL THEN {schema}.task_outbox_notify(tableoid, topic) END";

/// The rows among $1 that are still there: their attempt, their claim's key, and whether [`DELETE`]
/// would take them under the key $2.
pub(super) const REMAINING: &str = "\
    SELECT id, attempts, relay, ordering_key IS NULL OR (relay = $2 AND is_first) IS true
    FROM {table} WHERE id = ANY ($1)";

/// Frees the claims of relays that are gone, and returns the table's OID. It reads the keys below
/// and above its own ($1), and so skips the index entries of all that this relay has delivered.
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
            SELECT place
            FROM (VALUES (-9223372036854775808, $1::bigint - 1), ($1 + 1, 9223372036854775807)) AS others (low, high),
            LATERAL (
                SELECT ctid AS place FROM {table}
                WHERE due_at IS NULL AND relay BETWEEN low AND high AND pg_try_advisory_xact_lock_shared(relay)
                FOR UPDATE SKIP LOCKED) AS orphans))
        RETURNING {schema}.task_outbox_notify(tableoid, topic))
    SELECT $2::text::regclass::oid";

/// After a reconnect, finds the rows still claimed under this relay's earlier keys ($2). Those that
/// it holds ($3, $4) move to its new key ($1). The others were claimed in an exchange whose answer
/// was lost, so they are released without counting the attempt.
pub(super) const ADOPT: &str = "\
    UPDATE {table} SET (relay, attempts, due_at) = (
        SELECT CASE WHEN is_held THEN $1::bigint END, attempts - (NOT is_held)::int,
            CASE WHEN NOT is_held THEN coalesce(was_due_at, now()) END
        FROM (SELECT (id, attempts) IN (SELECT * FROM unnest($3::bigint[], $4::int[])) AS is_held) AS claim)
    WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM {table} WHERE due_at IS NULL AND relay = ANY ($2) FOR UPDATE SKIP LOCKED))";
