-- A message is pending (due_at is set), claimed (relay is set) or dead (neither is).
-- A delivered one is deleted.
CREATE TABLE task_outbox (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    topic text NOT NULL,
    payload bytea NOT NULL,
    enqueued_at timestamptz NOT NULL DEFAULT now(),
    due_at timestamptz DEFAULT now(),
    -- The key of an advisory lock that the claiming relay holds for as long as it is connected.
    relay bigint,
    attempts integer NOT NULL DEFAULT 0,
    -- The attempts whose relay vanished before it reported.
    interruptions integer NOT NULL DEFAULT 0,
    last_error text
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 10000);

CREATE INDEX task_outbox_pending ON task_outbox (due_at, id) WHERE due_at IS NOT NULL;
CREATE INDEX task_outbox_set_aside ON task_outbox (relay, id) WHERE due_at IS NULL;

CREATE TABLE task_outbox_version (version integer PRIMARY KEY);
