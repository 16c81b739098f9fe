//! Finds the SQL that begins or ends a transaction, or that invalidates prepared statements.

use super::statements::{CopyDirection, Statement, is, split};
use super::tokens::Tokens;

/// What SQL does to its transaction and session. It is read from the text before sending, because a
/// `COMMIT` cannot be taken back.
#[derive(Debug, Default)]
pub(crate) struct Effects {
    /// It begins or ends a transaction. Savepoints do neither.
    pub controls_transaction: bool,
    /// Why it cannot be sent.
    pub unsupported: Option<&'static str>,
    /// It is a single `COPY` from or to the client.
    pub copies: Option<CopyDirection>,
    /// It can change the parameter types of statements that are already prepared.
    pub changes_schema: bool,
    /// It removes prepared statements.
    pub deallocates: bool,
    /// Wrapping it in `BEGIN` and `COMMIT` would not change what it does. False for `VACUUM`, say.
    pub fits_transaction: bool,
    /// Its savepoint commands, each with the number of statements before it.
    pub savepoints: Vec<(usize, SavepointCommand)>,
    /// What its last statement is.
    pub class: StatementClass,
}

/// How a statement relates to the statement cache and to the transaction's snapshot.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub(crate) enum StatementClass {
    /// It may look names up, and it takes a snapshot.
    Query,
    /// It is not worth caching, as `DECLARE` is, or its text does not fix its columns: it runs a
    /// cursor, a procedure or a prepared statement.
    Indirect,
    /// A command such as `SET`, `LOCK` or `SAVEPOINT`, which takes no snapshot and no parameters.
    #[default]
    NoSnapshot,
}

/// A savepoint command, and the name as the server stores it.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum SavepointCommand {
    Create(String),
    Release(String),
    RollBack(String),
}

const DATA_WORDS: &[&str] = &[
    "select", "insert", "update", "delete", "merge", "with", "values", "table", "(",
];

const NO_SNAPSHOT_WORDS: &[&str] = &[
    "set",
    "reset",
    "show",
    "lock",
    "savepoint",
    "release",
    "rollback",
    "listen",
    "unlisten",
    "notify",
    "checkpoint",
];

/// The server cuts names to this many bytes.
const MAX_NAME: usize = 63;

impl Effects {
    /// `standard_strings` is the session's `standard_conforming_strings`.
    pub fn of(sql: &str, standard_strings: bool) -> Self {
        let tokens = Tokens {
            rest: sql.as_bytes(),
            standard_strings,
        };
        let mut effects = Self::default();
        for (index, statement) in split(tokens).enumerate() {
            effects.add(index, &statement);
            // The server runs a script of several statements as one transaction anyway.
            effects.fits_transaction = index > 0 || is(statement.head[0], DATA_WORDS);
        }
        effects.fits_transaction &= !effects.controls_transaction && effects.savepoints.is_empty();
        effects
    }

    fn add(&mut self, index: usize, statement: &Statement<'_>) {
        let [first, second, third, _] = statement.head;
        let two_phase =
            is(first, &["prepare"]) && is(second, &["transaction"]) && !is(third, &["as", "("]);
        let is_partial = is(second, &["to"]) || is(third, &["to"]);
        let creates = is(first, &["create"]) && !is(second, &["temp", "temporary"]);
        self.controls_transaction |= two_phase
            || (is(first, &["rollback"]) && !is_partial)
            || is(first, &["begin", "start", "commit", "end", "abort"]);
        // The body of a DO block is quoted, so it could hold anything.
        self.changes_schema |= is(first, &["alter", "drop", "do"]) || creates;
        self.deallocates |=
            is(first, &["deallocate"]) || (is(first, &["discard"]) && is(second, &["all"]));
        self.class = if is(first, NO_SNAPSHOT_WORDS) {
            StatementClass::NoSnapshot
        } else if is(first, &["declare", "fetch", "execute", "call"]) {
            StatementClass::Indirect
        } else {
            StatementClass::Query
        };
        let copies = statement.copies_via_client.filter(|_| is(first, &["copy"]));
        self.copies = copies.filter(|_| index == 0);
        if copies.is_some() {
            self.unsupported = Some(
                "COPY FROM STDIN and COPY TO STDOUT need Database::copy_in and Database::copy_out",
            );
        }

        let command = if is(first, &["savepoint"]) {
            SavepointCommand::Create
        } else if is(first, &["release"]) {
            SavepointCommand::Release
        } else if is(first, &["rollback"]) && is_partial {
            SavepointCommand::RollBack
        } else {
            return;
        };
        if statement.has_ampersand {
            self.unsupported = Some("a savepoint's name cannot be written with U&");
        }
        self.savepoints.push((index, command(name(statement.last))));
    }
}

fn name(token: &[u8]) -> String {
    let token = String::from_utf8_lossy(token);
    let mut name = match token.strip_prefix('"').and_then(|it| it.strip_suffix('"')) {
        Some(quoted) => quoted.replace("\"\"", "\""),
        None => token.to_ascii_lowercase(),
    };
    name.truncate(name.floor_char_boundary(MAX_NAME));
    name
}

#[cfg(test)]
mod tests {
    use super::{Effects, SavepointCommand};

    fn controls(sql: &str) -> bool {
        Effects::of(sql, true).controls_transaction
    }

    #[test]
    fn transaction_control_is_found_wherever_it_stands() {
        for sql in [
            "begin",
            "START TRANSACTION",
            ";; /* a /* nested */ comment */ Commit",
            "-- note\r\nabort",
            "select 1;end",
            "commit and chain",
            "rollback work",
            "prepare transaction 'x'",
            r"select '\'; commit",
            "select $1, a$b$; commit",
            "select $$'$$; commit",
            "create function f() returns int begin atomic select 1; end; end",
            "create procedure p() begin atomic end; end",
            "create function f(begin atomic) returns int return 1; end",
            "select E'a'\r'\\''; commit",
            "select E'a' /* no continuation */\n'\\'; commit",
            r"select U&'\0061', U&'!0061\' uescape '!'; commit",
            r#"select 1 as U&"a""'"; commit"#,
        ] {
            assert!(controls(sql), "{sql}");
        }
    }

    #[test]
    fn lookalikes_have_no_effect() {
        for sql in [
            "",
            "select 'a''; commit'",
            r"select E'a''\'; commit'",
            r#"select 1 as "; commit""#,
            "select $x$ $$; commit $x$",
            "select 1 -- ; commit",
            "select case when true then 1 end",
            "savepoint a; rollback to a; rollback work to savepoint a; release a",
            "create function f() returns int begin atomic select 1; select 2; end",
            "create or replace procedure p() begin atomic select case when a then atomic end; end",
            "select E'a'\n'\\'; commit'",
            "prepare transaction as select 1",
            "copy (select * from stdin) to '/file'",
        ] {
            assert!(!controls(sql), "{sql}");
            assert_eq!(Effects::of(sql, true).unsupported, None, "{sql}");
        }
    }

    #[test]
    fn text_cut_off_inside_a_quote_or_comment_stays_quoted() {
        for opening in ["'", "\"", r"E'\", "$$", "$é$", "/*", "/*/", "--"] {
            let sql = format!("select {opening}; commit");
            for end in (0..=sql.len()).filter(|end| sql.is_char_boundary(*end)) {
                assert!(!controls(&sql[..end]), "{sql}");
            }
        }
    }

    #[test]
    fn savepoints_are_numbered_as_the_server_numbers_statements() {
        let sql = r#";create rule r as on insert to t do (select 1; select 2);; SAVEPOINT Aé;
            create function f() returns int begin atomic select 1; end; release "B""c" "#;
        let expected = [
            (1, SavepointCommand::Create("aé".into())),
            (3, SavepointCommand::Release("B\"c".into())),
        ];
        assert_eq!(Effects::of(sql, true).savepoints, expected);
        assert!(
            Effects::of(r#"savepoint U&"\0061""#, true)
                .unsupported
                .is_some()
        );
    }
}
