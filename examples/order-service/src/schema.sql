CREATE TABLE IF NOT EXISTS users (id bigint PRIMARY KEY, name text NOT NULL);
INSERT INTO users VALUES (1, 'first customer'), (2, 'second customer') ON CONFLICT DO NOTHING;

CREATE TABLE IF NOT EXISTS orders (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    user_id bigint NOT NULL REFERENCES users,
    item text NOT NULL CHECK (length(item) BETWEEN 1 AND 200)
);

-- Stands for a mail server. The key makes a repeated delivery harmless.
CREATE TABLE IF NOT EXISTS confirmations (message_id bigint PRIMARY KEY, order_id bigint NOT NULL UNIQUE);
