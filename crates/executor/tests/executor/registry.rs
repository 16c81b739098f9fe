use bounded_executor::{Executor, Executors, RegistryError};

fn executor(name: &str) -> Executor {
    Executor::builder(name).build().unwrap()
}

fn registry(names: &[&str]) -> Executors {
    Executors::new(names.iter().map(|name| executor(name))).unwrap()
}

fn default_of(executors: &Executors) -> &str {
    executors.get("").unwrap().name()
}

#[test]
fn the_default_is_chosen_in_springs_order() {
    let with_fallback = |names| registry(names).with_fallback(executor("fallback"));
    assert_eq!(
        default_of(
            &with_fallback(&["a", "taskExecutor"])
                .with_default("a")
                .unwrap()
        ),
        "a"
    );
    assert_eq!(default_of(&with_fallback(&["sole"])), "sole");
    assert_eq!(
        default_of(&with_fallback(&["a", "taskExecutor"])),
        "taskExecutor"
    );
    assert_eq!(default_of(&with_fallback(&["a", "b"])), "fallback");
}

#[test]
fn an_ambiguous_default_and_an_unknown_name_list_the_candidates() {
    let (executors, candidates) = (
        registry(&["io", "cpu"]),
        vec!["cpu".to_owned(), "io".to_owned()],
    );
    assert_eq!(
        executors.get("").unwrap_err(),
        RegistryError::NoDefault {
            candidates: candidates.clone()
        }
    );
    let executors = executors
        .with_default("io")
        .unwrap()
        .with_fallback(executor("fallback"));
    assert_eq!(
        executors.get("oi").unwrap_err(),
        RegistryError::Unknown {
            name: "oi".into(),
            candidates
        }
    );
}

#[test]
fn an_alias_picks_its_target_and_an_empty_target_the_default() {
    let executors = registry(&["io", "cpu"])
        .with_alias("mail", "io")
        .unwrap()
        .with_alias("unset", "")
        .unwrap();
    let executors = executors.with_default("cpu").unwrap();
    assert_eq!(
        ["mail", "unset"].map(|name| executors.get(name).unwrap().name()),
        ["io", "cpu"]
    );
    assert_eq!(executors.iter().count(), 2);
}

#[test]
fn a_name_is_used_once() {
    assert_eq!(
        Executors::new([executor("a"), executor("a")]).unwrap_err(),
        RegistryError::Duplicate("a".into())
    );
    assert_eq!(
        registry(&["a", "b"]).with_alias("a", "b").unwrap_err(),
        RegistryError::Duplicate("a".into())
    );
}
