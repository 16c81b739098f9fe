-- Every statement here leaves the table usable by producers and relays that know only version 1.

-- An id must never be given out twice, because receivers use it to ignore repeats. An ordinary
-- sequence does repeat: it goes back when a standby takes over, when a crash loses asynchronous
-- commits, and when a backup is restored. So ids follow the clock, in microseconds since 1970,
-- which also keeps them below 2^53, where JSON readers start to round.
--
-- The sequence counts up from the time of its last jump, and jumps to the present once it is ten
-- seconds behind. It is unlogged, so a crash or a promotion resets it to 1 and it jumps at once.
ALTER TABLE task_outbox ALTER id DROP IDENTITY;
-- The sequence and its functions outlive a dropped table, and then serve the next one.
CREATE UNLOGGED SEQUENCE IF NOT EXISTS task_outbox_ids;

CREATE OR REPLACE FUNCTION task_outbox_stale_id() RETURNS bigint STABLE
RETURN (date_part('epoch', statement_timestamp()) * 1e6)::bigint - 10000000;

CREATE OR REPLACE FUNCTION task_outbox_jump(ids regclass, stale bigint) RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    -- Two callers that jumped at once could move the sequence backwards.
    PERFORM pg_advisory_xact_lock(x'6f757461'::int, ids::oid::int);
    IF nextval(ids) <= stale THEN
        PERFORM setval(ids, (date_part('epoch', clock_timestamp()) * 1e6)::bigint);
    END IF;
    -- Leaving the block by an error frees the lock before the caller commits. The jump stays.
    RAISE SQLSTATE 'OB000';
EXCEPTION WHEN SQLSTATE 'OB000' THEN
    RETURN nextval(ids);
END $$;

-- It runs as the table's owner, so that a producer needs no right to set the sequence.
CREATE OR REPLACE FUNCTION task_outbox_id_after_jump() RETURNS bigint SECURITY DEFINER
RETURN task_outbox_jump('task_outbox_ids', task_outbox_stale_id());

ALTER TABLE task_outbox ALTER id SET DEFAULT coalesce(
    nullif(greatest(nextval('task_outbox_ids'), task_outbox_stale_id()), task_outbox_stale_id()),
    task_outbox_id_after_jump());

-- The right to insert into the table is all that a producer needs.
GRANT USAGE ON SEQUENCE task_outbox_ids TO PUBLIC;
GRANT EXECUTE ON FUNCTION task_outbox_stale_id, task_outbox_id_after_jump TO PUBLIC;

-- A relay with a topic filter never reads the other topics' backlog.
CREATE INDEX task_outbox_pending_by_topic ON task_outbox (topic, due_at, id) WHERE due_at IS NOT NULL;
