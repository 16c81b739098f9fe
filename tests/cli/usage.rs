use crate::lab::{chapter31, command, finish};

#[test]
fn bad_usage_exits_2_and_names_the_cause() {
    let cases: [(&[&str], &str); 8] = [
        (
            &["--core", "2", "--max", "1"],
            "core (2) must not exceed max (1)",
        ),
        (&["--max", "0"], "max must be at least 1"),
        (
            &["--queue", "0", "--policy", "discard-oldest"],
            "discard-oldest needs a queue",
        ),
        (&["--queue", "many"], "use a whole number or \"unbounded\""),
        (
            &["--policy", "block"],
            "use abort, caller-runs, discard or discard-oldest",
        ),
        (&["run", "saturaton"], "Did you mean `saturation`?"),
        (&["run"], "required"),
        (
            &["list", "--queue", "3"],
            "--queue does not apply to `list`",
        ),
    ];
    for (arguments, cause) in cases {
        assert_eq!(chapter31(arguments).exits(2).says(cause).stdout, "");
    }
}

#[test]
fn a_misplaced_connection_string_is_not_echoed() {
    let url = "postgres://me:hunter2@localhost/db";
    let misplaced: [&[&str]; 4] = [
        &[url],
        &["run", url],
        &["--queue", url],
        &["--database", "host=x", "password=hunter2"],
    ];
    for arguments in misplaced {
        let ran = chapter31(arguments).exits(2);
        assert!(!ran.stderr.contains("hunter2"), "{}", ran.stderr);
    }
}

#[test]
fn a_common_option_may_stand_before_the_command() {
    let after = chapter31(&["run", "saturation", "--format", "json", "--queue", "0"]).exits(1);
    let before = chapter31(&["--format", "json", "--queue", "0", "run", "saturation"]).exits(1);
    assert!(after.stdout.starts_with('{'), "{}", after.stdout);
    assert_eq!(before.stdout, after.stdout);
    // Given twice, the one after the command counts.
    chapter31(&["--queue", "0", "run", "saturation", "--queue", "1"]).exits(0);
    chapter31(&["--database", "nonsense", "run", "transaction"])
        .exits(2)
        .says("takes embedded, docker, compose");
}

#[test]
fn a_command_that_needs_no_database_ignores_the_choice_of_one() {
    finish(
        command(&["list"]).env("CHAPTER31_DATABASE", "nonsense"),
        b"",
    )
    .exits(0);
    chapter31(&["--database", "nonsense", "explain", "saturation"]).exits(0);
}

#[test]
fn a_closed_pipe_is_no_failure() {
    for arguments in [&["list"][..], &["run", "saturation"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let status = command(arguments)
            .stdout(writer.try_clone().unwrap())
            .stderr(writer)
            .status()
            .unwrap();
        assert_eq!(status.code(), Some(0), "{arguments:?}");
    }
}

#[test]
fn every_help_has_an_example() {
    let help = chapter31(&["--help"]).exits(0).stdout;
    let commands = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    let commands: Vec<_> = commands
        .filter_map(|line| line.split_whitespace().next())
        .filter(|name| *name != "help")
        .collect();
    assert!(
        commands.contains(&"run") && help.contains("Examples:"),
        "{help}"
    );
    for name in commands {
        let help = chapter31(&[name, "--help"]).exits(0).stdout;
        assert!(
            help.contains("Example") && help.contains(&format!("  chapter31 {name}")),
            "{help}"
        );
    }
}

#[test]
fn a_commands_help_has_only_the_options_that_it_takes() {
    let has = |command, option| {
        chapter31(&[command, "--help"])
            .exits(0)
            .stdout
            .contains(option)
    };
    assert!(has("run", "--queue") && has("controls", "--repeat") && has("inspect", "--format"));
    assert!(!has("list", "--database") && !has("controls", "--queue") && !has("load", "--repeat"));
    chapter31(&["--queue", "3", "controls"])
        .exits(2)
        .says("--queue does not apply to `controls`");
}
