//! Settings from JSON, TOML and strings.

use std::time::Duration;

use bounded_executor::{Capacity, Executor, Policy, Settings, SettingsError};

use crate::support::*;

fn build(text: &str) -> Result<Executor, SettingsError> {
    let settings = toml::from_str(text).unwrap();
    Executor::builder("test").settings(&settings).build()
}

#[test]
fn toml_json_and_strings_give_the_same_executor() {
    let toml = "core = 2\nmax = 4\nqueue = 9\npolicy = 'caller-runs'\nkeep-alive = '1m 30s'\n\
                core-timeout = true\nthread-prefix = 'io '\nstack-size = 1048576\nexit-timeout = '2s'";
    let json = r#"{"core": 2, "max": 4, "queue": 9, "policy": "caller-runs", "keep_alive": "90s",
        "core_timeout": true, "thread_prefix": "io ", "stack_size": 1048576, "exit_timeout": "2s",
        "threads": null}"#;
    let strings = r#"{"threads": "2", "max": " 4\n", "queue": "9", "policy": "caller-runs",
        "keep_alive": "90000ms", "core_timeout": "true", "thread_prefix": "io ",
        "stack_size": "1048576", "exit_timeout": "2 seconds"}"#;
    let settings: Settings = toml::from_str(toml).unwrap();
    for text in [json, strings] {
        assert_eq!(serde_json::from_str::<Settings>(text).unwrap(), settings);
    }
    let pool = build(toml).unwrap();
    let now = pool.snapshot();
    assert_eq!((now.core, now.max, now.queue), (2, 4, Capacity::Bounded(9)));
    assert_eq!((now.policy, now.core_timeout), (Policy::CallerRuns, true));
    assert_eq!(now.keep_alive, Duration::from_secs(90));
    assert_eq!(pool.submit(thread_name).unwrap().join().unwrap(), "io 1");
}

#[test]
fn what_is_absent_stays_as_the_builder_has_it() {
    let defaults = Executor::builder("test").build().unwrap();
    assert_eq!(build("").unwrap().snapshot(), defaults.snapshot());
    let settings = toml::from_str("queue = 'unbounded'").unwrap();
    let now = pool(3, 5, 1)
        .settings(&settings)
        .build()
        .unwrap()
        .snapshot();
    assert_eq!((now.core, now.max, now.queue), (3, 5, Capacity::Unbounded));
    assert_eq!(build("thread_per_task = 7").unwrap().snapshot().max, 7);
}

#[test]
fn a_mistake_names_its_key() {
    for (json, expected) in [
        (r#"{"treads": 2}"#, "unknown field `treads`"),
        (r#"{"core": -1}"#, r#"core: invalid number "-1""#),
        (r#"{"max": 2.5}"#, r#"max: invalid number "2.5""#),
        (r#"{"threads": ""}"#, r#"threads: invalid number """#),
        (r#"{"queue": "lots"}"#, "queue: invalid queue capacity"),
        (r#"{"policy": "drop"}"#, "policy: unknown policy"),
        (
            r#"{"keep_alive": 60}"#,
            r#"keep_alive: invalid duration "60": time unit needed"#,
        ),
        (r#"{"core_timeout": "yes"}"#, "core_timeout: "),
        (
            r#"{"keep_alive": "1s", "keep-alive": "2s"}"#,
            "duplicate field `keep_alive`",
        ),
        ("8", "a table of executor settings"),
    ] {
        let error = serde_json::from_str::<Settings>(json).unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
    }
}

#[test]
fn invalid_pairs_give_the_builders_errors() {
    for (text, expected) in [
        (
            "core = 3\nmax = 2",
            SettingsError::CoreAboveMax { core: 3, max: 2 },
        ),
        (
            "queue = 0\npolicy = 'discard-oldest'",
            SettingsError::NothingToDiscard,
        ),
        (
            "core_timeout = true\nkeep_alive = '0s'",
            SettingsError::ZeroKeepAlive,
        ),
        ("thread_per_task = 2\nthreads = 2", SettingsError::NotAPool),
    ] {
        assert_eq!(build(text).unwrap_err(), expected);
    }
}
