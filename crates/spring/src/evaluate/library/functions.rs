//! The JDK's and Kotlin's functions on numbers, texts and durations.

use crate::evaluate::arithmetic::{as_float, binary, convert, extreme};
use crate::evaluate::calls::Invocation;
use crate::evaluate::{Evaluator, Value};
use crate::source::Operator;

const MILLISECOND: i128 = 1_000_000;

pub fn constant(owner: &str, name: &str) -> Option<Value<'static>> {
    match (owner, name) {
        ("Integer" | "Int", "MAX_VALUE") => Some(Value::int(i32::MAX)),
        ("Ordered", "HIGHEST_PRECEDENCE") => Some(Value::int(i32::MIN)),
        ("Ordered", "LOWEST_PRECEDENCE") => Some(Value::int(i32::MAX)),
        ("Short", "MAX_VALUE") => Some(Value::int(i16::MAX)),
        ("Boolean", "TRUE" | "FALSE") => Some(Value::Bool(name == "TRUE")),
        ("TimeUnit", _) => unit(name).map(Value::Duration),
        (_, "UNBOUNDED_CONCURRENCY") => Some(Value::int(-1)),
        _ => None,
    }
}

fn unit(name: &str) -> Option<i128> {
    Some(match name.to_uppercase().as_str() {
        "MILLIS" | "MILLISECONDS" => MILLISECOND,
        "SECONDS" => 1_000 * MILLISECOND,
        "MINUTES" => 60_000 * MILLISECOND,
        "HOURS" => 3_600_000 * MILLISECOND,
        _ => return None,
    })
}

impl<'a> Evaluator<'a, '_> {
    pub(in crate::evaluate) fn call_static(
        &mut self,
        owner: &str,
        call: &Invocation<'a, '_>,
    ) -> Option<Value<'a>> {
        let (first, second) = (call.argument(0), call.argument(1));
        let rounded =
            |round: fn(f64) -> f64| as_float(&first).map(|number| Value::Float(round(number)));
        match (owner, call.name, call.arguments.len()) {
            ("Math" | "Integer", "max" | "maxOf" | "min" | "minOf", 2) => {
                Some(extreme(&call.name[..3], first, second))
            }
            ("Math", "ceil", 1) => rounded(f64::ceil),
            ("Math", "floor", 1) => rounded(f64::floor),
            ("Math", "round", 1) => {
                rounded(|number| (number + 0.5).floor()).map(|number| convert("int", number))
            }
            ("Math", "toIntExact", 1) | ("Objects", "requireNonNull", _) => Some(first),
            ("Objects", "isNull", 1) => Some(binary(Operator::Equal, first, Value::Null)),
            ("Objects", "nonNull", 1) => Some(binary(Operator::NotEqual, first, Value::Null)),
            ("Integer" | "Long" | "Boolean" | "Double", name, 1)
                if name == "valueOf" || name.starts_with("parse") =>
            {
                Some(convert(owner, first))
            }
            ("Duration", name, 1) => match first {
                Value::Int(count, _) => Some(Value::Duration(
                    unit(name.strip_prefix("of")?)? * i128::from(count),
                )),
                _ => None,
            },
            ("Runtime", "getRuntime", 0) => Some(self.new_library_object("Runtime")),
            _ => self.call_executor_factory(owner, call),
        }
    }
}

pub fn call_on_value<'a>(target: &Value<'a>, call: &Invocation<'a, '_>) -> Option<Value<'a>> {
    let (target, argument) = (target.clone(), call.argument(0));
    Some(match (call.name, &target, &argument) {
        ("intValue" | "longValue" | "toInt" | "toLong", ..) => convert("int", target),
        ("doubleValue" | "toDouble", ..) => convert("double", target),
        ("coerceAtLeast", ..) => extreme("max", target, argument),
        ("coerceAtMost", ..) => extreme("min", target, argument),
        ("equals", ..) => binary(Operator::Equal, target, argument),
        ("equalsIgnoreCase", Value::Text(a, _), Value::Text(b, _)) => {
            Value::Bool(a.eq_ignore_ascii_case(b))
        }
        ("toSeconds" | "getSeconds", Value::Duration(nanos), Value::Null) => {
            Value::int((nanos / MILLISECOND / 1_000) as i64)
        }
        ("toMillis", Value::Duration(nanos), Value::Null) => {
            Value::int((nanos / MILLISECOND) as i64)
        }
        _ => return None,
    })
}
