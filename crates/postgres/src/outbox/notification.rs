//! The notifications that wake relays. `task_outbox_notify`, in the migrations, sends the same ones.

/// Each table has a channel of its own, so that outboxes in different schemas do not wake each
/// other's relays.
pub(super) fn channel(table_oid: u32) -> String {
    format!("task_outbox_{table_oid}")
}

/// A topic as a notification names it: in hexadecimal, which needs no quoting. An empty payload
/// stands for any topic.
pub(super) fn payload(topic: &str) -> String {
    let digits = topic.bytes().flat_map(|byte| [byte >> 4, byte & 15]);
    digits
        .filter_map(|digit| char::from_digit(digit.into(), 16))
        .collect()
}

pub(super) fn statement(table_oid: u32, topic: &str) -> String {
    format!("NOTIFY {}, '{}'", channel(table_oid), payload(topic))
}
