//! Strings and characters, which become placeholders.

use std::fmt::Write;

use super::{Bracket, Lexer, TEMPLATE, TEXT, line_breaks, quoted_name_length, word_length};

#[derive(Clone, Copy)]
pub struct Quote {
    closer: &'static str,
    /// How many dollars start an expression.
    dollars: usize,
}

impl Lexer<'_> {
    /// Reads from a quote, or from the dollars before one.
    pub(super) fn start_string(&mut self) {
        let dollars = self.dollars().max(1);
        match ["\"\"\"", "\"", "'"].into_iter().find(|q| self.eat(q)) {
            Some(closer) => self.string(Quote { closer, dollars }, false),
            // A name may have a dollar in it, but not in the grammar.
            None => self.out.code.push('_'),
        }
    }

    fn dollars(&mut self) -> usize {
        let count = self.rest.len() - self.rest.trim_start_matches('$').len();
        self.take(count).len()
    }

    /// Reads a string from its start or from a `}`, up to its end or the next `${`.
    pub(super) fn string(&mut self, quote: Quote, mut is_template: bool) {
        let is_raw = quote.closer.len() == 3;
        let mut text = String::new();
        loop {
            let next = self.rest.chars().next();
            let Some(next) = next.filter(|&next| is_raw || next != '\n') else {
                return self.reject();
            };
            // A raw string may end with quotes of its own.
            if !(is_raw && self.rest.starts_with("\"\"\"\"")) && self.eat(quote.closer) {
                break;
            } else if !is_raw && self.eat("\\") {
                text.extend(self.escape());
            } else if next == '$' && quote.closer != "'" {
                let dollars = self.dollars();
                let name = match quoted_name_length(self.rest) {
                    _ if dollars < quote.dollars || self.rest.starts_with(char::is_numeric) => 0,
                    Some(length) => length,
                    None => word_length(self.rest),
                };
                let opens = dollars >= quote.dollars && self.eat("{");
                if !opens && name == 0 {
                    text += &"$".repeat(dollars);
                    continue;
                }
                text += &"$".repeat(dollars - quote.dollars);
                if !std::mem::replace(&mut is_template, true) {
                    _ = write!(self.out.code, "{TEMPLATE}(");
                }
                self.part(std::mem::take(&mut text), is_raw);
                if opens {
                    self.out.code.push('(');
                    (self.previous, self.after_value) = ("{", false);
                    return self.enter(Bracket::Template(quote));
                }
                let name = self.take(name).replace(['"', ':'], "_");
                _ = write!(self.out.code, "{name},");
            } else {
                text += self.take(next.len_utf8());
            }
        }
        // Only inside parentheses can a line break not end the statement.
        if !is_template && is_raw && text.contains('\n') {
            is_template = true;
            _ = write!(self.out.code, "{TEMPLATE}(");
        }
        if is_template {
            self.part(text, is_raw);
            self.out.code.push(')');
        } else {
            self.placeholder(text);
        }
        (self.previous, self.after_value) = (quote.closer, true);
    }

    fn placeholder(&mut self, text: String) {
        _ = write!(self.out.code, "{TEXT}{}`", self.out.texts.len());
        self.out.texts.push(text);
    }

    fn part(&mut self, text: String, is_raw: bool) {
        let breaks = line_breaks(if is_raw { &text } else { "" });
        self.placeholder(text);
        _ = write!(self.out.code, ",{breaks}");
    }

    /// What follows a backslash.
    fn escape(&mut self) -> Option<char> {
        let letter = self.rest.chars().next().filter(|&next| next != '\n')?;
        self.take(letter.len_utf8());
        Some(match letter {
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            'b' => '\u{8}',
            'u' => {
                let code = u32::from_str_radix(self.rest.get(..4)?, 16).ok()?;
                self.take(4);
                char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER)
            }
            other => other,
        })
    }
}
