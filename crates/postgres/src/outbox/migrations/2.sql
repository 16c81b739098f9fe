-- Every statement here leaves the table usable by producers and relays that know only version 1.

-- Objects that an earlier table left are reused, and that is not worth a notice.
SET LOCAL client_min_messages = warning;
-- The functions below keep this search path, so that a caller's own cannot redirect them.
SELECT set_config('search_path', quote_ident(current_schema()) || ', pg_temp', true);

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

ALTER TABLE task_outbox
    -- An object. A value that is no string is delivered as its JSON text.
    ADD headers jsonb,
    -- The name of the span in which it was enqueued.
    ADD enqueued_in text,
    -- What due_at was before the claim, for a message that goes back unstarted.
    ADD was_due_at timestamptz,
    ADD ordering_key text,
    -- Rises with each message of a key. The id does not: a standby's clock may be behind.
    ADD key_position bigint,
    -- True once it is known that no earlier message of its key is left.
    ADD is_first boolean;

-- Ordering keys.
--
-- A relay delivers only the first message of a key. When it meets a later one it parks it, which
-- means that the message gets a due time that never comes. Deleting a message makes the next one
-- due again. So a parked message costs the relays nothing, and the first of a key is never parked.

CREATE INDEX task_outbox_by_key ON task_outbox (ordering_key, key_position) WHERE ordering_key IS NOT NULL;
CREATE SEQUENCE IF NOT EXISTS task_outbox_positions;

-- Not 'infinity', which PostgreSQL before 17 cannot subtract from.
CREATE OR REPLACE FUNCTION task_outbox_parked() RETURNS timestamptz IMMUTABLE
RETURN timestamptz '9999-01-01 00:00+00';

-- Transactions that enqueue the same key take turns, so that positions follow the order of commits.
-- A row here is the turn: inserting the same key waits for the transaction that inserted it first.
-- Unlike advisory locks, there can be any number of them. Each row is deleted as its transaction
-- commits, so the table always looks empty.
CREATE TABLE IF NOT EXISTS task_outbox_turns (ordering_key text PRIMARY KEY)
WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 10000, vacuum_truncate = off);

-- These functions must see every row, so they run as the owner and refuse row-level security. The
-- table is empty one moment and huge the next, so their plans must not follow its statistics.

CREATE OR REPLACE FUNCTION task_outbox_take_turn() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT SET row_security = off SET enable_seqscan = off AS $$
BEGIN
    INSERT INTO task_outbox_turns VALUES (NEW.ordering_key) ON CONFLICT DO NOTHING;
    -- If this transaction had the turn already, the key's last message is probably its own. That one
    -- cannot be delivered before this one commits, so this one can be parked at once. A serializable
    -- transaction leaves that to the relays, as reading would make it conflict over unrelated keys.
    IF NOT FOUND AND current_setting('transaction_isolation') <> 'serializable' THEN
        IF (SELECT enqueued_at = now() FROM task_outbox
            WHERE ordering_key = NEW.ordering_key ORDER BY key_position DESC LIMIT 1)
        THEN
            NEW.due_at := task_outbox_parked();
        END IF;
    END IF;
    NEW.key_position := nextval('task_outbox_positions');
    NEW.is_first := false;
    RETURN NEW;
END $$;

CREATE OR REPLACE FUNCTION task_outbox_end_turn() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT SET enable_seqscan = off AS $$
BEGIN
    DELETE FROM task_outbox_turns WHERE ctid = NEW.ctid;
    RETURN NULL;
END $$;

-- The messages of a key commit in the order of their positions. So a statement that sees one also
-- sees every earlier one that is left.
CREATE OR REPLACE FUNCTION task_outbox_is_first(key text, place bigint) RETURNS boolean STABLE
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT SET row_security = off SET enable_seqscan = off AS $$
BEGIN
    -- Backwards, because the entries of delivered messages lie at the other end of the index.
    RETURN (SELECT id FROM task_outbox
        WHERE ordering_key = key AND key_position < place ORDER BY key_position DESC LIMIT 1) IS NULL;
END $$;

-- A trigger, so that deleting a dead letter by hand frees its key too.
CREATE OR REPLACE FUNCTION task_outbox_unpark_next() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT SET row_security = off SET enable_seqscan = off AS $$
DECLARE
    gone record;
    successor record;
BEGIN
    FOR gone IN
        SELECT DISTINCT ON (ordering_key) ordering_key, key_position, is_first FROM deleted
        WHERE ordering_key IS NOT NULL AND due_at IS DISTINCT FROM task_outbox_parked()
        ORDER BY ordering_key, key_position
    LOOP
        -- An older snapshot might not show the next message, which would then stay parked for ever.
        IF current_setting('transaction_isolation') IN ('repeatable read', 'serializable') THEN
            RAISE invalid_transaction_state USING MESSAGE =
                'an outbox message with an ordering key can be deleted only at the isolation level read committed';
        END IF;
        SELECT ctid AS place, due_at, topic INTO successor FROM task_outbox
        WHERE ordering_key = gone.ordering_key AND key_position > gone.key_position
        ORDER BY key_position LIMIT 1 FOR UPDATE;
        IF successor.due_at = task_outbox_parked() THEN
            UPDATE task_outbox SET due_at = clock_timestamp(), is_first = gone.is_first WHERE ctid = successor.place;
            PERFORM task_outbox_notify(TG_RELID, successor.topic);
        END IF;
    END LOOP;
    RETURN NULL;
END $$;

REVOKE EXECUTE ON FUNCTION task_outbox_take_turn, task_outbox_end_turn, task_outbox_unpark_next FROM PUBLIC;

-- A row that is restored from a dump keeps its position.
CREATE TRIGGER take_turn BEFORE INSERT ON task_outbox
FOR EACH ROW WHEN (NEW.ordering_key IS NOT NULL AND NEW.key_position IS NULL)
EXECUTE FUNCTION task_outbox_take_turn();

DROP TRIGGER IF EXISTS end_turn ON task_outbox_turns;
CREATE CONSTRAINT TRIGGER end_turn AFTER INSERT ON task_outbox_turns INITIALLY DEFERRED
FOR EACH ROW EXECUTE FUNCTION task_outbox_end_turn();

CREATE TRIGGER unpark_next AFTER DELETE ON task_outbox REFERENCING OLD TABLE AS deleted
FOR EACH STATEMENT EXECUTE FUNCTION task_outbox_unpark_next();

-- Enqueuing from SQL.

-- The payload is the topic in hexadecimal, so that a relay can ignore other topics. An empty one wakes
-- every relay, and stands in for a topic that a plain INSERT has made too long for a notification.
CREATE OR REPLACE FUNCTION task_outbox_notify(outbox oid, topic text) RETURNS void
RETURN pg_notify('task_outbox_' || outbox::text,
    CASE WHEN octet_length(topic) <= 255 THEN encode(convert_to(topic, 'UTF8'), 'hex') END);

CREATE OR REPLACE FUNCTION task_outbox_enqueue(
    topic text, payload bytea, delay interval DEFAULT NULL, ordering_key text DEFAULT NULL,
    headers jsonb DEFAULT NULL, notify boolean DEFAULT true) RETURNS bigint
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    too_large text := CASE
        WHEN octet_length(topic) > 255 THEN 'topic may have 255'
        WHEN octet_length(payload) > 1048576 THEN 'payload may have 1048576'
        WHEN octet_length(ordering_key) > 255 THEN 'ordering key may have 255' END;
    message bigint;
BEGIN
    IF delay IS NOT NULL AND ordering_key IS NOT NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = 'an outbox message cannot have both an ordering key and a delay';
    ELSIF extract(epoch FROM delay) > extract(epoch FROM interval '100 years') THEN
        RAISE invalid_parameter_value USING MESSAGE = 'an outbox message''s delay may be 100 years at most';
    ELSIF jsonb_typeof(headers) <> 'object' THEN
        RAISE invalid_parameter_value USING MESSAGE = 'an outbox message''s headers must be a JSON object';
    ELSIF headers IS NOT NULL THEN
        IF (SELECT sum(octet_length(key) + coalesce(octet_length(value), 0)) FROM jsonb_each_text(headers)) > 8192 THEN
            too_large := 'headers may have 8192';
        END IF;
    END IF;
    IF too_large IS NOT NULL THEN
        RAISE program_limit_exceeded USING MESSAGE = 'an outbox message''s ' || too_large || ' bytes, and this one has more';
    END IF;
    INSERT INTO task_outbox (topic, payload, due_at, ordering_key, headers)
    VALUES (topic, payload, clock_timestamp() + greatest(delay, interval '0'), ordering_key, headers)
    RETURNING id INTO message;
    IF notify IS NOT false THEN
        PERFORM task_outbox_notify('task_outbox'::regclass, topic);
    END IF;
    RETURN message;
END $$;

-- A cast to bytea would read the backslashes in a text as escapes.
CREATE OR REPLACE FUNCTION task_outbox_enqueue(
    topic text, payload text, delay interval DEFAULT NULL, ordering_key text DEFAULT NULL,
    headers jsonb DEFAULT NULL, notify boolean DEFAULT true) RETURNS bigint
RETURN task_outbox_enqueue(topic, convert_to(payload, 'UTF8'), delay, ordering_key, headers, notify);

-- None of these changes the table with more than its caller's rights.
GRANT EXECUTE ON FUNCTION task_outbox_parked, task_outbox_is_first, task_outbox_notify,
    task_outbox_enqueue(text, bytea, interval, text, jsonb, boolean),
    task_outbox_enqueue(text, text, interval, text, jsonb, boolean) TO PUBLIC;
