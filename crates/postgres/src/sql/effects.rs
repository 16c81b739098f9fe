use super::tokens::Tokens;

/// What SQL does to its connection, read from the text: once a `COMMIT` has been sent, it is too
/// late to object, and asking the server about every statement would cost a round trip.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Effects {
    /// It begins or ends a transaction. Savepoints do neither.
    pub controls_transaction: bool,
    /// It may leave a setting, a role, a lock, a cursor, a listener or a temporary table behind.
    pub changes_session: bool,
    /// It makes or removes prepared statements, which the statement cache would not know of.
    pub changes_prepared: bool,
    /// It can change the columns or parameter types of statements that are already prepared.
    pub changes_schema: bool,
}

const SESSION_WORDS: &[&str] = &[
    "pg_advisory_lock",
    "pg_advisory_lock_shared",
    "pg_try_advisory_lock",
    "pg_try_advisory_lock_shared",
    "set_config",
    "pg_temp",
];

impl Effects {
    pub fn of(sql: &str) -> Self {
        let mut effects = Self::default();
        let mut tokens = Tokens(sql.as_bytes());
        // Inside a function's `BEGIN ATOMIC …; END`, that END is no commit.
        let mut in_function_body = false;
        while !tokens.0.is_empty() {
            let mut head: [&[u8]; 3] = [b""; 3];
            let mut previous: &[u8] = b"";
            for (index, token) in (&mut tokens).take_while(|token| token != b";").enumerate() {
                if let Some(slot) = head.get_mut(index) {
                    *slot = token;
                }
                let is_temporary = is(token, &["temp", "temporary"])
                    && is(previous, &["create", "replace", "into", "local", "global"]);
                effects.changes_session |= is_temporary || is(token, SESSION_WORDS);
                if is(previous, &["begin"]) && is(token, &["atomic"]) {
                    in_function_body = is(head[0], &["create"]);
                } else if is(previous, &["atomic"]) && is(token, &["end"]) {
                    in_function_body = false;
                }
                previous = token;
            }
            if in_function_body && is(head[0], &["end"]) {
                in_function_body = false;
            } else {
                effects.add_statement(head);
            }
        }
        effects
    }

    fn add_statement(&mut self, [first, second, third]: [&[u8]; 3]) {
        let two_phase = is(first, &["prepare"]) && is(second, &["transaction"]);
        let rolls_back = is(first, &["rollback"]) && !is(second, &["to"]) && !is(third, &["to"]);
        let replaces = is(second, &["or"]) && is(third, &["replace"]);
        let sets = is(first, &["set"]) && !is(second, &["local", "transaction", "constraints"]);
        self.controls_transaction |=
            two_phase || rolls_back || is(first, &["begin", "start", "commit", "end", "abort"]);
        // The body of a DO block is quoted, so it could hold anything.
        self.changes_session |= sets || is(first, &["listen", "declare", "do"]);
        self.changes_schema |= is(first, &["alter", "drop", "do"]) || replaces;
        self.changes_prepared |= is(first, &["prepare", "deallocate", "discard"]) && !two_phase;
    }
}

fn is(token: &[u8], words: &[&str]) -> bool {
    let matches = |word: &&str| token.eq_ignore_ascii_case(word.as_bytes());
    words.iter().any(matches)
}

#[cfg(test)]
mod tests {
    use super::Effects;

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
        ] {
            assert!(Effects::of(sql).controls_transaction, "{sql}");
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
            "set local lock_timeout = 1; update t set a = 1",
            "select pg_advisory_xact_lock(1)",
            "insert into readings (temp) values (1)",
        ] {
            assert_eq!(Effects::of(sql), Effects::default(), "{sql}");
        }
    }

    #[test]
    fn text_cut_off_inside_a_quote_or_comment_stays_quoted() {
        for opening in ["'", "\"", r"E'\", "$$", "$é$", "/*", "/*/", "--"] {
            let sql = format!("select {opening}; commit");
            for end in (0..=sql.len()).filter(|end| sql.is_char_boundary(*end)) {
                assert_eq!(Effects::of(&sql[..end]), Effects::default(), "{sql}");
            }
        }
    }
}
