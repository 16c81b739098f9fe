//! Text from configuration: `${…}` placeholders, and the arithmetic part of Spring's `#{…}` expressions.

use super::arithmetic::binary;
use super::{Evaluator, Value};
use crate::settled::Unknown;
use crate::source::Operator;

/// Real expressions are far shorter. This also bounds the parser's recursion.
const MAX_EXPRESSION_BYTES: usize = 400;

impl<'a> Evaluator<'a, '_> {
    /// The value of a `@Value` or of an XML attribute.
    pub fn template(&mut self, written: &str) -> Value<'a> {
        let environment = self.around.environment;
        if let Some(unread) = self.unread().filter(|_| written.contains("${")) {
            return unread;
        }
        let resolved = match environment.resolve_text(written) {
            Ok(resolved) => resolved,
            Err(unresolved) => return Value::unknown(unresolved.to_string()),
        };
        let origin = resolved.origin;
        if !resolved.text.contains("#{") {
            return Value::Text(resolved.text.into(), origin);
        }
        let expression = resolved
            .text
            .trim()
            .strip_prefix("#{")
            .and_then(|rest| rest.strip_suffix('}'));
        let value = expression
            .filter(|text| text.len() <= MAX_EXPRESSION_BYTES)
            .and_then(|mut rest| {
                self.operation(&mut rest, 0)
                    .filter(|_| rest.trim().is_empty())
            });
        match value {
            Some(Value::Int(number, _)) => Value::Int(number, origin),
            Some(value) => value,
            None => Value::unknown("it comes from a #{…} expression that is not followed"),
        }
    }

    /// The value of a key, if it has one.
    pub(super) fn configured(&mut self, key: &str) -> Option<Value<'a>> {
        self.unread().or_else(|| {
            self.around.environment.get(key)?;
            Some(self.template(&format!("${{{key}}}")))
        })
    }

    /// Any key can be set where we cannot read, so no configured value is known then.
    pub(super) fn unread(&self) -> Option<Value<'a>> {
        self.around.environment.why_unsettled().map(Value::Unknown)
    }

    pub(super) fn processors(&self) -> Value<'a> {
        let unknown = || Unknown {
            reason: "it depends on the number of processors, which --cpus gives".into(),
            formula: Some("cpus".into()),
        };
        self.around
            .cpus
            .map_or_else(|| Value::Unknown(unknown()), Value::int)
    }

    /// Reads operands joined by the operators of this level of precedence, or of a higher one.
    fn operation(&mut self, rest: &mut &str, level: usize) -> Option<Value<'a>> {
        const LEVELS: [&[(char, Operator)]; 2] = [
            &[('+', Operator::Add), ('-', Operator::Subtract)],
            &[
                ('*', Operator::Multiply),
                ('/', Operator::Divide),
                ('%', Operator::Remainder),
            ],
        ];
        let Some(operators) = LEVELS.get(level) else {
            return self.operand(rest);
        };
        let mut value = self.operation(rest, level + 1)?;
        while let Some((after, operator)) = operators.iter().find_map(|(symbol, operator)| {
            Some((rest.trim_start().strip_prefix(*symbol)?, *operator))
        }) {
            *rest = after;
            value = binary(operator, value, self.operation(rest, level + 1)?);
        }
        Some(value)
    }

    fn operand(&mut self, rest: &mut &str) -> Option<Value<'a>> {
        let text = rest.trim_start();
        if let Some(inside) = text.strip_prefix('(') {
            *rest = inside;
            let value = self.operation(rest, 0)?;
            *rest = rest.trim_start().strip_prefix(')')?;
            return Some(value);
        }
        let member = text
            .strip_prefix("T(")
            .map(|ty| ty.trim_start_matches("java.lang."));
        let (value, after) = if let Some(after) = member
            .and_then(|member| member.strip_prefix("Runtime).getRuntime().availableProcessors()"))
        {
            (self.processors(), after)
        } else if let Some(after) =
            member.and_then(|member| member.strip_prefix("Integer).MAX_VALUE"))
        {
            (Value::int(i32::MAX), after)
        } else if let Some(after) = text.strip_prefix("null") {
            (Value::Null, after)
        } else if let Some(quoted) = text.strip_prefix('\'') {
            let (content, after) = quoted.split_once('\'')?;
            (Value::Text(content.into(), None), after)
        } else {
            let (digits, after) = text.split_at(
                text.find(|c: char| !c.is_ascii_digit() && c != '.')
                    .unwrap_or(text.len()),
            );
            let number = digits
                .parse::<i64>()
                .map(Value::int)
                .or_else(|_| digits.parse().map(Value::Float));
            (number.ok()?, after)
        };
        *rest = after;
        Some(value)
    }
}
