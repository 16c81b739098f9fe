//! Splits a script where the server does.

use std::iter;

use super::tokens::Tokens;

/// The parts of one statement that `Effects` looks at.
#[derive(Default)]
pub(super) struct Statement<'a> {
    /// Its first tokens, padded with empty ones.
    pub head: [&'a [u8]; 4],
    pub last: &'a [u8],
    /// It says `FROM STDIN`, `TO STDOUT` or the like, outside parentheses.
    pub copies_via_client: Option<CopyDirection>,
    pub has_ampersand: bool,
}

/// Whether a `COPY` takes data in from the client, or sends it out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum CopyDirection {
    In,
    Out,
}

/// Leaves out empty statements, for which the server reports nothing either.
pub(super) fn split(mut tokens: Tokens<'_>) -> impl Iterator<Item = Statement<'_>> {
    iter::from_fn(move || {
        let mut statement = Statement::default();
        let (mut length, mut parentheses) = (0, 0_usize);
        // The semicolons and the END of a function's `BEGIN ATOMIC …; END` belong to its statement.
        let mut body_start = None;
        for token in &mut tokens {
            let previous = statement.last;
            match token {
                b";" if length == 0 => continue,
                b";" if parentheses == 0 && body_start.is_none() => break,
                b"(" => parentheses += 1,
                b")" => parentheses = parentheses.saturating_sub(1),
                b"&" => statement.has_ampersand = true,
                _ if parentheses > 0 => {}
                _ if body_start.is_some() => {
                    let starts_statement = previous == b";" || body_start == Some(length);
                    body_start.take_if(|_| starts_statement && is(token, &["end"]));
                }
                _ if is(token, &["atomic"]) && is(previous, &["begin"]) => {
                    body_start = statement.creates_routine().then_some(length + 1);
                }
                _ if is(token, &["stdin", "stdout"]) && is(previous, &["from"]) => {
                    statement.copies_via_client = Some(CopyDirection::In);
                }
                _ if is(token, &["stdin", "stdout"]) && is(previous, &["to"]) => {
                    statement.copies_via_client = Some(CopyDirection::Out);
                }
                _ => {}
            }
            if let Some(slot) = statement.head.get_mut(length) {
                *slot = token;
            }
            statement.last = token;
            length += 1;
        }
        (length > 0).then_some(statement)
    })
}

impl Statement<'_> {
    fn creates_routine(&self) -> bool {
        let [first, second, _, fourth] = self.head;
        let object = if is(second, &["or"]) { fourth } else { second };
        is(first, &["create"]) && is(object, &["function", "procedure"])
    }
}

pub(super) fn is(token: &[u8], words: &[&str]) -> bool {
    let matches = |word: &&str| token.eq_ignore_ascii_case(word.as_bytes());
    words.iter().any(matches)
}
