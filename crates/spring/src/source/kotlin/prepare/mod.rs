//! Rewrites Kotlin text into a form that the grammar reads correctly. Every token stays on its line.
//!
//! | Kotlin | what the grammar does with it | what it is given |
//! | --- | --- | --- |
//! | strings | misreads `\$`, and aborts the process if 512 seem open | a placeholder for each text |
//! | a statement that starts with `(` | joins it to the line above, as a call | a call of `_` |
//! | `a ?: f<A>()` | calls `a ?: f`, or sees two comparisons | `f[_ as T<A>]()` |
//! | `class A { val a = 1 }` | wants a line break before the `}` | a carriage return, which ends no line |
//! | a statement that starts with `get` or `set` | takes it for an accessor | the name in backticks |
//! | `[]` | rejects it | `arrayOf()` |
//! | `context(a: A)` | takes it for a property, with the function's annotations | nothing |

mod strings;

use std::fmt::Write;
use std::ops::Range;

use crate::source::tree::MAX_DEPTH;
use strings::Quote;

/// Starts a placeholder's name, which goes on with a position in [`Prepared::texts`]. No real name
/// has a colon.
pub const TEXT: &str = "`:";
/// Stands for a template, as a function that is called with its parts.
pub const TEMPLATE: &str = "`:template`";
/// Stands before a statement's `(`, as a function that returns its argument. Kotlin reserves the name.
pub const GROUP: &str = "_";
/// Starts an index that holds a call's type arguments.
pub const TYPES: &str = "[_ as T";
/// Stands for code that does not parse.
pub const UNREAD: &str = "`:unread`";

/// The most annotations in a row. At each one the grammar looks past all the rest, in quadratic time.
const MAX_ANNOTATIONS: usize = 200;

#[derive(Default)]
pub struct Prepared {
    pub code: String,
    /// The strings and characters, with their escapes resolved.
    pub texts: Vec<String>,
    /// The code in the declarations: each outermost `{ statements }`, `= value` or `by value`.
    pub bodies: Vec<Range<usize>>,
}

#[derive(Clone, Copy)]
enum Bracket {
    /// A parenthesis or a square bracket.
    Plain,
    /// `context(`.
    Context,
    Members,
    /// An enum's body, up to its `;`.
    Entries,
    Statements,
    /// From a member's `=` or `by` to the next member.
    Initializer,
    /// The `${` in a string.
    Template(Quote),
}

struct Open {
    bracket: Bracket,
    start: usize,
    /// What the lexer's fields of these names were outside it.
    header: Option<Bracket>,
    annotations: usize,
}

#[derive(Default)]
struct Lexer<'a> {
    rest: &'a str,
    out: Prepared,
    open: Vec<Open>,
    open_bodies: usize,
    /// The last token.
    previous: &'a str,
    /// The last token can be the end of a statement.
    after_value: bool,
    on_new_line: bool,
    /// In a type's header, what the next `{` opens.
    header: Option<Bracket>,
    /// How many have been in a row.
    annotations: usize,
}

pub fn prepare(text: &str) -> Prepared {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let mut lexer = Lexer {
        rest: &text,
        ..Lexer::default()
    };
    while let Some(next) = lexer.rest.chars().next() {
        if next.is_whitespace() {
            lexer.on_new_line |= next == '\n';
            lexer.take(next.len_utf8());
            lexer.out.code.push(if next == '\n' { next } else { ' ' });
        } else if lexer.rest.starts_with("//") {
            lexer.take(lexer.rest.find('\n').unwrap_or(lexer.rest.len()));
        } else if lexer.rest.starts_with("/*") {
            lexer.comment();
        } else {
            lexer.token(next);
            lexer.on_new_line = false;
        }
    }
    lexer.close_initializer();
    lexer.out
}

/// The line breaks in `text`, to stand in its place.
pub fn line_breaks(text: &str) -> String {
    text.matches('\n').collect()
}

fn word_length(text: &str) -> usize {
    text.find(|c: char| !c.is_alphanumeric() && c != '_')
        .unwrap_or(text.len())
}

/// The length of the name in backticks that `text` starts with.
fn quoted_name_length(text: &str) -> Option<usize> {
    let name = text.strip_prefix('`')?;
    let end = name.find(['`', '\n'])?;
    name[end..].starts_with('`').then_some(end + 2)
}

/// The length of the type arguments that `text` starts with, if they are those of a call of `name`.
fn call_types_length(name: &str, text: &str) -> Option<usize> {
    // Giving up here keeps a file full of `a<b` from taking quadratic time.
    const MAX_LENGTH: usize = 300;
    let (mut angles, mut parentheses) = (1usize, 0usize);
    for (index, letter) in text.strip_prefix('<')?.char_indices().take(MAX_LENGTH) {
        match letter {
            '<' => angles += 1,
            '>' if text[..=index].ends_with('-') => {}
            '>' => angles -= 1,
            '(' => parentheses += 1,
            ')' => parentheses = parentheses.checked_sub(1)?,
            _ if letter.is_alphanumeric() || "_.,?*- \t\n".contains(letter) => {}
            _ => return None,
        }
        if angles == 0 {
            let rest = text[index + 2..].trim_start_matches(' ');
            // After a type's name, a brace is more often a function's body than a lambda.
            let takes_lambda = rest.starts_with('{') && name.starts_with(char::is_lowercase);
            let is_call = takes_lambda || rest.starts_with('(') || rest.starts_with("::");
            return (is_call && parentheses == 0).then_some(index + 2);
        }
    }
    None
}

impl<'a> Lexer<'a> {
    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        taken
    }

    fn eat(&mut self, token: &str) -> bool {
        let found = self.rest.starts_with(token);
        self.take(if found { token.len() } else { 0 });
        found
    }

    fn innermost(&self) -> Option<Bracket> {
        self.open.last().map(|open| open.bracket)
    }

    /// Comments nest in Kotlin.
    fn comment(&mut self) {
        let mut depth = 0usize;
        while let Some(next) = self.rest.chars().next() {
            if self.eat("/*") {
                depth += 1;
            } else if self.eat("*/") {
                depth -= 1;
                if depth == 0 {
                    return self.out.code.push(' ');
                }
            } else if self.take(next.len_utf8()) == "\n" {
                self.out.code.push('\n');
            }
        }
        self.reject();
    }

    /// Writes a character that the grammar takes for an error wherever it stands.
    fn reject(&mut self) {
        self.out.code.push('\\');
    }

    fn token(&mut self, next: char) {
        let word = &self.rest[..word_length(self.rest)];
        if matches!(next, ';' | '}') || self.starts_member(next, word) {
            self.close_initializer();
        }
        let among_members = matches!(self.innermost(), None | Some(Bracket::Members));
        if among_members && self.header.is_none() && (next == '=' || word == "by") {
            self.enter_body(Bracket::Initializer);
        }
        if self.on_new_line && matches!(self.innermost(), Some(Bracket::Statements)) {
            // A local class with no body ends with its line.
            self.header
                .take_if(|_| self.after_value && !word.is_empty());
            let wants_parenthesis =
                matches!(self.previous, "if" | "for" | "while" | "when" | "catch");
            let after_name = word_length(self.previous) > 0 && !wants_parenthesis;
            if next == '(' && (self.after_value || after_name) && self.header.is_none() {
                self.out.code += GROUP;
            } else if self.after_value && self.rest.starts_with("::") {
                self.out.code.push(';');
            }
        }
        if matches!(next, '$' | '"' | '\'') {
            self.start_string();
        } else if let Some(length) = quoted_name_length(self.rest) {
            let name = self.take(length);
            self.out.code.push_str(&name.replace(['"', ':'], "_"));
            (self.previous, self.after_value) = (name, true);
        } else if next.is_alphanumeric() || next == '_' {
            self.word();
        } else {
            let token = self.take(next.len_utf8());
            self.punctuation(token);
            self.previous = token;
        }
    }

    /// Whether a token cannot be part of the initializer before it.
    fn starts_member(&self, next: char, word: &str) -> bool {
        let is_sure = next == '@' || matches!(word, "fun" | "val" | "var" | "class" | "private");
        let continues = matches!(word, "" | "else" | "catch" | "finally" | "as");
        self.on_new_line && (is_sure || !continues && self.after_value)
    }

    fn word(&mut self) {
        let word = self.take(word_length(self.rest));
        let starts_line = self.on_new_line && !matches!(self.previous, "=" | ".");
        if word == "context"
            && starts_line
            && self.open_bodies == 0
            && self.open.len() < MAX_DEPTH
            && matches!(self.innermost(), None | Some(Bracket::Members))
            && self.eat("(")
        {
            return self.enter(Bracket::Context);
        }
        match word {
            "class" if self.previous == "enum" => self.header = Some(Bracket::Entries),
            "class" | "interface" | "object" if !self.out.code.ends_with("::") => {
                self.header = Some(Bracket::Members);
            }
            "fun" | "val" | "var" | "init" => self.header = None,
            _ => {}
        }
        if !matches!(self.previous, "@" | ".") {
            self.annotations = 0;
        }
        let is_infix = self.after_value && !self.on_new_line;
        let wants_more = matches!(
            word,
            "if" | "else" | "for" | "while" | "do" | "when" | "catch" | "return" | "throw" | "fun"
        );
        self.after_value = !is_infix && !wants_more && self.previous != "@";
        let is_statement = matches!(self.innermost(), Some(Bracket::Statements));
        match word {
            "get" | "set" if is_statement && !self.rest.starts_with([':', '@']) => {
                _ = write!(self.out.code, "`{word}`");
            }
            _ => self.out.code += word,
        }
        let is_declared = self.header.is_some() || self.previous == "@" || word == "fun";
        if let Some(length) = call_types_length(word, self.rest).filter(|_| !is_declared) {
            let types = self.take(length);
            _ = write!(self.out.code, "{TYPES}{types}]");
        }
        self.previous = word;
    }

    fn enter(&mut self, bracket: Bracket) {
        self.open.push(Open {
            bracket,
            start: self.out.code.len(),
            header: self.header.take(),
            annotations: std::mem::take(&mut self.annotations),
        });
    }

    fn enter_body(&mut self, bracket: Bracket) {
        self.open_bodies += 1;
        self.enter(bracket);
    }

    fn leave_body(&mut self, start: usize) {
        self.open_bodies -= 1;
        if self.open_bodies == 0 {
            self.out.bodies.push(start..self.out.code.len());
        }
    }

    fn close_initializer(&mut self) {
        if let Some(open) = (self.open).pop_if(|open| matches!(open.bracket, Bracket::Initializer))
        {
            self.header = None;
            self.leave_body(open.start);
        }
    }

    fn punctuation(&mut self, token: &str) {
        self.after_value = match token {
            ")" | "]" | "}" => true,
            "?" | "!" => self.after_value,
            "+" | "-" => token == self.previous,
            // It closes type arguments, unless it is set apart or ends an arrow.
            ">" => !self.out.code.ends_with([' ', '-']),
            _ => false,
        };
        match token {
            "@" if self.annotations == MAX_ANNOTATIONS => self.reject(),
            "@" => self.annotations += 1,
            "(" | "[" => self.enter(Bracket::Plain),
            "{" => match (self.header.take(), self.innermost()) {
                (Some(bracket), _) => self.enter(bracket),
                (None, Some(Bracket::Entries)) => self.enter(Bracket::Members),
                (None, _) => self.enter_body(Bracket::Statements),
            },
            ";" => match self.open.last_mut() {
                Some(open) if matches!(open.bracket, Bracket::Entries) => {
                    open.bracket = Bracket::Members
                }
                _ => {}
            },
            ")" | "]" => return self.close_parenthesis(token),
            "}" => return self.close_brace(),
            _ => {}
        }
        self.out.code.push_str(token);
    }

    fn close_parenthesis(&mut self, token: &str) {
        use Bracket::{Context, Plain};
        let closed = self
            .open
            .pop_if(|open| matches!(open.bracket, Plain | Context));
        let Some(open) = closed else {
            return self.reject();
        };
        (self.header, self.annotations) = (open.header, open.annotations);
        self.after_value = matches!(open.bracket, Plain);
        let replacement = match open.bracket {
            Context => "",
            _ if self.previous == "[" => " arrayOf()",
            _ => return self.out.code.push_str(token),
        };
        let removed = self.out.code.split_off(open.start);
        self.out.code += &(replacement.to_owned() + &line_breaks(&removed));
        while (self.out.bodies.pop_if(|body| body.start >= open.start)).is_some() {}
    }

    /// Also closes any parentheses that were left open, so that their error stays inside the braces.
    fn close_brace(&mut self) {
        while let Some(open) = self.open.pop() {
            self.header = open.header;
            match open.bracket {
                Bracket::Plain | Bracket::Context => self.reject(),
                Bracket::Members | Bracket::Entries => return self.out.code.push_str("\r}"),
                Bracket::Statements => {
                    self.out.code.push('}');
                    return self.leave_body(open.start);
                }
                // With a parenthesis left open in it, its end is not known.
                Bracket::Initializer => self.open_bodies -= 1,
                Bracket::Template(quote) => {
                    self.out.code.push_str("),");
                    return self.string(quote, true);
                }
            }
        }
        self.reject();
    }
}
