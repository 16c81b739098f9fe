//! Splits a Groovy or Kotlin script into statements, which is all the syntax that we need.

use anyhow::{Result, bail, ensure};

use crate::modules::MAX_NESTING;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'a> {
    /// A name or a number, with its dots: `libs.spring.boot`, `1.8`.
    Word(&'a str),
    /// What stands between a string's quotes.
    Text(&'a str),
    Sign(char),
}

/// A statement, or the heading of a block.
pub struct Statement<'a> {
    /// Without parentheses, which Groovy lets one leave out.
    pub tokens: Vec<Token<'a>>,
    /// The index of the heading of the block that it is in.
    pub block: Option<usize>,
    /// The line on which it ends.
    pub line: usize,
    pub is_heading: bool,
    /// The heading of the block that was closed last before it, which an `else` continues.
    pub previous: Option<usize>,
}

impl<'a> Statement<'a> {
    /// Its first word.
    pub fn name(&self) -> &'a str {
        match self.tokens.first() {
            Some(Token::Word(name) | Token::Text(name)) => name,
            _ => "",
        }
    }
}

/// The headings of the blocks around `statement`, innermost first.
pub fn blocks<'s, 'a>(
    script: &'s [Statement<'a>],
    statement: &Statement,
) -> impl Iterator<Item = &'s Statement<'a>> {
    let heading = |block: Option<usize>| block.map(|at| &script[at]);
    std::iter::successors(heading(statement.block), move |inner| heading(inner.block))
}

pub fn parse(mut rest: &str) -> Result<Vec<Statement<'_>>> {
    let (mut statements, mut tokens) = (Vec::new(), Vec::new());
    // For each open block, its heading and the number of brackets that were open around it.
    let mut open: Vec<(usize, usize)> = Vec::new();
    let mut brackets = 0_usize;
    let (mut previous, mut line) = (None, 1);
    loop {
        let next = rest.chars().next();
        let sign = next.unwrap_or(';');
        let mut length = next.map_or(0, char::len_utf8);
        let continues = brackets > 0 || matches!(tokens.last(), Some(Token::Sign(',' | '=' | '+')));
        match sign {
            '/' if rest.starts_with("//") => length = rest.find('\n').unwrap_or(rest.len()),
            '/' if rest.starts_with("/*") => {
                length = rest[2..].find("*/").map_or(rest.len(), |end| end + 4)
            }
            '"' | '\'' | '`' => {
                let text;
                (text, length) = string(rest);
                tokens.push(Token::Text(text));
            }
            // The closure in `configure(subprojects.findAll { … })` is part of the heading.
            '{' | '}' if brackets > 0 && tokens.first() == Some(&Token::Word("configure")) => {
                tokens.push(Token::Sign(sign))
            }
            '{' | '}' | ';' | '\n' if sign != '\n' || !continues => {
                let is_heading = sign == '{';
                if is_heading || !tokens.is_empty() {
                    let block = open.last().map(|&(heading, _)| heading);
                    statements.push(Statement {
                        tokens: std::mem::take(&mut tokens),
                        block,
                        line,
                        is_heading,
                        previous,
                    });
                }
                if is_heading {
                    open.push((statements.len() - 1, std::mem::take(&mut brackets)));
                    ensure!(
                        open.len() <= MAX_NESTING,
                        "its blocks are nested more than {MAX_NESTING} deep"
                    );
                } else if sign == '}' {
                    (previous, brackets) = open
                        .pop()
                        .map_or((None, 0), |(at, outer)| (Some(at), outer));
                }
            }
            '(' => brackets += 1,
            ')' => brackets = brackets.saturating_sub(1),
            '[' | ']' => {
                brackets = if sign == '[' {
                    brackets + 1
                } else {
                    brackets.saturating_sub(1)
                };
                tokens.push(Token::Sign(sign));
            }
            _ if is_word(sign) => {
                length = rest.find(|c| !is_word(c)).unwrap_or(rest.len());
                tokens.push(Token::Word(&rest[..length]));
            }
            _ if sign.is_whitespace() => {}
            _ => tokens.push(Token::Sign(sign)),
        }
        line += rest[..length].matches('\n').count();
        match next {
            Some(_) => rest = &rest[length..],
            None if open.is_empty() => return Ok(statements),
            None => bail!("a block is never closed"),
        }
    }
}

pub fn is_word(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '.')
}

/// The content and the whole length of the string at the start of `text`.
fn string(text: &str) -> (&str, usize) {
    let is_triple = text.starts_with("\"\"\"") || text.starts_with("'''");
    let (quote, body) = text.split_at(if is_triple { 3 } else { 1 });
    let bytes = body.as_bytes();
    // Inside `${…}`, a quote belongs to the expression.
    let (mut at, mut braces) = (0, 0);
    while at < bytes.len() {
        match bytes[at] {
            // A stray quote, as in a Groovy regular expression, spoils only its own line.
            b'\n' if !is_triple => break,
            b'\\' if !is_triple => at += 1,
            b'{' if braces > 0 || (quote == "\"" && bytes[..at].ends_with(b"$")) => braces += 1,
            b'}' if braces > 0 => braces -= 1,
            _ if braces == 0 && bytes[at..].starts_with(quote.as_bytes()) => {
                return (&body[..at], at + 2 * quote.len());
            }
            _ => {}
        }
        at += 1;
    }
    ("", quote.len() + at.min(bytes.len()))
}
