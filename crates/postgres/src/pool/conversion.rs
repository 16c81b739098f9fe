//! Finds the values that a cached statement could store wrongly.
//!
//! A cached statement keeps its parameter types when another process changes a column, and the
//! server converts from the old type to the new. Usually a Rust value suits only one of the two,
//! or the conversion loses nothing. The exceptions are listed here.

use bytes::BytesMut;
use tokio_postgres::types::{ToSql, Type};

/// Whether `value`, sent as `kind`, could be stored differently than if it were sent as the type
/// that its column has changed to.
pub(super) fn may_change(value: &dyn ToSql, kind: &Type, is_utc: impl Fn() -> bool) -> bool {
    let encode = |kind| {
        let mut bytes = BytesMut::new();
        value.to_sql_checked(kind, &mut bytes).map(|_| bytes)
    };
    // `SystemTime` suits both kinds of timestamp, and the conversion shifts it by the time zone.
    let shifts = |other| !is_utc() && encode(other).is_ok();
    match *kind {
        Type::TIMESTAMP => shifts(&Type::TIMESTAMPTZ),
        Type::TIMESTAMPTZ => shifts(&Type::TIMESTAMP),
        Type::TIMESTAMP_ARRAY => shifts(&Type::TIMESTAMPTZ_ARRAY),
        Type::TIMESTAMPTZ_ARRAY => shifts(&Type::TIMESTAMP_ARRAY),
        // The conversion from `char(n)` to any other string drops trailing spaces.
        Type::BPCHAR => encode(kind).is_ok_and(|bytes| bytes.ends_with(b" ")),
        Type::BPCHAR_ARRAY => encode(kind).is_ok_and(|bytes| bytes.contains(&b' ')),
        _ => false,
    }
}
