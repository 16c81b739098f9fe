//! Operators and conversions, as in Java.

use super::Value;
use crate::config::{JavaDuration, Syntax, convert};
use crate::settled::Unknown;
use crate::source::Operator;

/// A longer text is no name or number, and doubling one in a chain of constants must not fill memory.
const MAX_TEXT_BYTES: usize = 4096;

pub fn binary<'a>(operator: Operator, left: Value<'a>, right: Value<'a>) -> Value<'a> {
    use Operator::*;
    let known = match (operator, &left, &right) {
        (Equal | NotEqual, ..) => left
            .equals(&right)
            .map(|same| Value::Bool(same == (operator == Equal))),
        (Add, Value::Text(..), _) | (Add, _, Value::Text(..)) => as_text(&left)
            .zip(as_text(&right))
            .filter(|(a, b)| a.len() + b.len() <= MAX_TEXT_BYTES)
            .map(|(a, b)| Value::Text((a + &b).into(), None)),
        (Less | LessOrEqual | Greater | GreaterOrEqual, ..) => {
            as_float(&left).zip(as_float(&right)).map(|(a, b)| {
                Value::Bool(match operator {
                    Less => a < b,
                    LessOrEqual => a <= b,
                    Greater => a > b,
                    _ => a >= b,
                })
            })
        }
        (_, Value::Int(a, first), Value::Int(b, second)) => integer(operator, *a, *b)
            .map(|result| Value::Int(result, first.clone().or(second.clone()))),
        _ => as_float(&left)
            .zip(as_float(&right))
            .and_then(|(a, b)| float(operator, a, b)),
    };
    known.unwrap_or_else(|| {
        let symbol = match operator {
            Add => "+",
            Subtract => "-",
            Multiply => "*",
            Divide => "/",
            Remainder => "%",
            ShiftLeft => "<<",
            ShiftRight => ">>",
            _ => return unknown_of(left, right, |_, _| None),
        };
        let grouped = |term: String| {
            if term.contains(' ') {
                format!("({term})")
            } else {
                term
            }
        };
        unknown_of(left, right, |a, b| {
            Some(format!("{} {symbol} {}", grouped(a), grouped(b)))
        })
    })
}

/// `None` after an overflow of an `int`, since the facts do not say whether a number is a `long`.
fn integer(operator: Operator, a: i64, b: i64) -> Option<i64> {
    let shift = || u32::try_from(b).ok().filter(|bits| *bits < 32);
    let result = match operator {
        Operator::Add => a.checked_add(b),
        Operator::Subtract => a.checked_sub(b),
        Operator::Multiply => a.checked_mul(b),
        Operator::Divide => a.checked_div(b),
        Operator::Remainder => a.checked_rem(b),
        Operator::ShiftLeft => a.checked_mul(1 << shift()?),
        Operator::ShiftRight => Some(a >> shift()?),
        _ => None,
    };
    result.filter(|result| i32::try_from(*result).is_ok())
}

fn float(operator: Operator, a: f64, b: f64) -> Option<Value<'static>> {
    Some(Value::Float(match operator {
        Operator::Add => a + b,
        Operator::Subtract => a - b,
        Operator::Multiply => a * b,
        Operator::Divide => a / b,
        _ => return None,
    }))
}

/// `max` or `min`, by that name.
pub fn extreme<'a>(name: &str, left: Value<'a>, right: Value<'a>) -> Value<'a> {
    match as_float(&left).zip(as_float(&right)) {
        Some((a, b)) => {
            let is_float = matches!(left, Value::Float(_)) || matches!(right, Value::Float(_));
            let chosen = if (a >= b) == (name == "max") {
                left
            } else {
                right
            };
            if is_float {
                convert("double", chosen)
            } else {
                chosen
            }
        }
        None => unknown_of(left, right, |a, b| Some(format!("{name}({a},{b})"))),
    }
}

/// The result when an operand is not known. It has a formula if only the processors are missing.
fn unknown_of<'a>(
    left: Value<'a>,
    right: Value<'a>,
    formula: impl Fn(String, String) -> Option<String>,
) -> Value<'a> {
    let term = |value: &Value<'_>| match value {
        Value::Unknown(unknown) => unknown
            .formula
            .clone()
            .filter(|formula| formula.len() < 200),
        number => as_float(number).map(|number| number.to_string()),
    };
    let formula = term(&left)
        .zip(term(&right))
        .and_then(|(a, b)| formula(a, b));
    // An operand with no formula is the one that --cpus would not settle.
    let is_cause =
        |value: &Value<'_>| matches!(value, Value::Unknown(unknown) if unknown.formula.is_none());
    let cause = if is_cause(&right) || !matches!(left, Value::Unknown(_)) {
        right
    } else {
        left
    };
    let formula = formula.filter(|_| matches!(cause, Value::Unknown(_)));
    Value::Unknown(Unknown {
        formula,
        ..cause.into_unknown()
    })
}

pub fn as_float(value: &Value<'_>) -> Option<f64> {
    match value {
        Value::Int(number, _) => Some(*number as f64),
        Value::Float(number) => Some(*number),
        _ => None,
    }
}

fn as_text(value: &Value<'_>) -> Option<String> {
    match value {
        Value::Text(text, _) => Some(text.to_string()),
        Value::Int(number, _) => Some(number.to_string()),
        Value::Bool(flag) => Some(flag.to_string()),
        _ => None,
    }
}

/// Gives a value the type of this name, as a cast does, or as Spring does with a property's text.
pub fn convert<'a>(to: &str, value: Value<'a>) -> Value<'a> {
    let is_integer = matches!(to, "int" | "Integer" | "long" | "Long" | "short" | "Short");
    let is_float = matches!(to, "double" | "Double" | "float" | "Float");
    let is_flag = matches!(to, "boolean" | "Boolean");
    let converted = match &value {
        Value::Float(number) if is_integer => Some(Value::int(*number as i64)),
        Value::Int(number, _) if is_float => Some(Value::Float(*number as f64)),
        Value::Text(text, origin) if is_integer => convert::integer(text, Syntax::Text)
            .map(|number| Value::Int(number.into(), origin.clone())),
        Value::Text(text, _) if is_float => text.trim().parse().ok().map(Value::Float),
        Value::Text(text, _) if is_flag => convert::boolean(text).map(Value::Bool),
        // A bare number's unit depends on a `@DurationUnit` that is not read.
        Value::Text(text, _) if to == "Duration" => JavaDuration::parse(text)
            .filter(|duration| duration.has_unit)
            .map(|duration| Value::Duration(duration.nanos)),
        _ => return value,
    };
    converted.unwrap_or_else(|| match &value {
        Value::Text(_, Some(origin)) => Value::unknown(format!("the value at {origin} is no {to}")),
        _ => Value::unknown(format!("its text is no {to}")),
    })
}

/// What a field of this type holds before anything is assigned to it.
pub fn zero(of: &str) -> Value<'static> {
    match of {
        "int" | "long" | "short" => Value::int(0),
        "double" | "float" => Value::Float(0.0),
        "boolean" => Value::Bool(false),
        _ => Value::Null,
    }
}
