CREATE TABLE IF NOT EXISTS users (id bigint PRIMARY KEY, name text NOT NULL);
INSERT INTO users VALUES (1, 'first customer'), (2, 'second customer') ON CONFLICT DO NOTHING;

CREATE TABLE IF NOT EXISTS orders (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    user_id bigint NOT NULL REFERENCES users,
    item text NOT NULL CHECK (length(item) BETWEEN 1 AND 200),
    -- 1 for a user's first order, 2 for the second, and so on.
    number bigint NOT NULL,
    coupon text UNIQUE CHECK (coupon IN ('WELCOME', 'SPRING')),
    status text NOT NULL DEFAULT 'placed'
);
CREATE INDEX IF NOT EXISTS orders_by_user ON orders (user_id, number);

-- Stands for a mail server. The key makes a repeated delivery harmless.
CREATE TABLE IF NOT EXISTS mails (
    message_id bigint PRIMARY KEY,
    order_id bigint NOT NULL,
    status text NOT NULL,
    position bigint GENERATED ALWAYS AS IDENTITY
);
CREATE INDEX IF NOT EXISTS mails_by_order ON mails (order_id);
