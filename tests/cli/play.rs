use crate::lab::{Ran, chapter31, command, finish};

fn play(script: impl AsRef<[u8]>) -> Ran {
    finish(&mut command(&["play", "-"]), script.as_ref())
}

#[test]
fn the_executor_reproduces_the_jdks_traces() {
    let traces = include_str!("../oracle/traces.pool");
    let steps: String = traces
        .lines()
        .map(|line| format!("{}\n", line.split_once(" =>").unwrap().0))
        .collect();
    let played = play(steps).exits(0).stdout;
    for (number, (ours, jdks)) in (1..).zip(played.lines().zip(traces.lines())) {
        assert_eq!(ours, jdks, "line {number}");
    }
    assert_eq!(played.len(), traces.len());
}

#[test]
fn a_wrong_prediction_is_reported_with_its_line_and_the_script_goes_on() {
    let ran = play(
        "pool core=1 max=1 queue=0\n\nsubmit a => a rejected\nshutdown =>threads=1  running=a queued=0 # spaced\n",
    );
    let ran = ran
        .exits(1)
        .says("<stdin>:3: predicted `a rejected`, observed `threads=1 running=a queued=0`");
    assert_eq!(
        (ran.stderr.lines().count(), ran.stdout.lines().count()),
        (1, 3)
    );
    assert_eq!(play(&ran.stdout).exits(0).stdout, ran.stdout);
}

#[test]
fn a_bad_script_exits_2_with_its_line_and_cause() {
    let cases = [
        (
            "pool core=2 max=1 queue=1",
            "2: invalid pool: core (2) must not exceed max (1)",
        ),
        (
            "pool core=1 max=1 queue=0 policy=discard-oldest",
            "2: invalid pool: discard-oldest needs a queue",
        ),
        ("pool core=1 max=1", "2: queue=… is missing"),
        (
            "pool core=-1 max=1 queue=1",
            "2: core must be a whole number",
        ),
        ("pool core = 1", "2: expected key=value with no spaces"),
        ("pool size=1", "2: unknown setting \"size\""),
        (
            "sumbit a",
            "2: unknown step \"sumbit\". Did you mean `submit`?",
        ),
        ("db.password=hunter2", "2: this is a setting, not a step"),
        ("submit", "2: `submit` needs a task's name"),
        ("submit a b", "2: unexpected \"b\""),
        ("submit a\nsubmit a", "3: the task name \"a\" is used twice"),
        ("finish a", "2: no task named \"a\""),
        ("submit a\nsubmit b\nfail b", "4: \"b\" is not running"),
        ("submit a\nfinish a\ncancel a", "4: \"a\" has ended"),
        ("call", "2: `call` needs a task's name"),
        ("call void fails", "2: `call` needs a task's name first"),
        (
            "call a fail",
            "2: unknown word \"fail\" after `call`. Did you mean `fails`?",
        ),
        ("call a void void", "2: `void` is given twice"),
        ("call a void unread", "2: a void method has no future"),
        (
            "call a on-self requires-new",
            "2: a call on self cannot ask for a transaction",
        ),
        ("submit a\ncall a", "3: the task name \"a\" is used twice"),
        ("submit a\ncall b void", "3: \"b\" was queued"),
        ("write", "2: `write` needs a row's name"),
        ("begin\nbegin", "3: a transaction is already open"),
        ("commit", "2: no transaction is open"),
        ("rollback", "2: no transaction is open"),
        ("resize core=2 max=1", "2: invalid resize"),
        ("shutdown\nexpire", "3: the pool is shut down"),
        (
            "submit a\nsubmit b\ncancel b\nresize core=2 max=2",
            "5: cannot resize while a cancelled task is queued",
        ),
        (
            "resize core=9999999 max=9999999\nprestart",
            "3: this needs 9999999 threads",
        ),
    ];
    for (steps, message) in cases {
        play(format!("pool core=1 max=1 queue=1\n{steps}\n"))
            .exits(2)
            .says(&format!("<stdin>:{message}"));
    }
    play("submit a")
        .exits(2)
        .says("<stdin>:1: a script starts with a pool line");
    play("# nothing\n").exits(2).says("has no steps");
    chapter31(&["play", "absent.pool"])
        .exits(2)
        .says("cannot read absent.pool");
    chapter31(&["play", "/dev/zero"])
        .exits(2)
        .says("larger than the limit of 64 MiB");
}

#[test]
fn a_script_plays_the_same_however_it_was_saved() {
    let script = "# 注释\npool core=1 max=1 queue=1\nsubmit 订单\n";
    let clean = play(script).exits(0).stdout;
    assert!(clean.ends_with("submit 订单 => threads=1 running=订单 queued=0\n"));
    let utf16: Vec<u8> = format!("\u{feff}{script}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let latin1_comment = [b"# caf\xe9\n", script.as_bytes()].concat();
    let texts = [
        script.replace('\n', "\r\n"),
        script.replace('\n', "\r"),
        format!("\u{feff}{script}"),
        script.replace('\n', " \n\t"),
    ];
    for saved in texts
        .map(String::into_bytes)
        .into_iter()
        .chain([utf16, latin1_comment])
    {
        assert_eq!(play(saved).exits(0).stdout, clean);
    }
    play(b"pool core=1 max=1 queue=1\nsubmit caf\xe9")
        .exits(2)
        .says("<stdin>:2: this line is not UTF-8");
}

#[test]
fn tasks_that_a_script_leaves_are_not_reported_at_the_exit() {
    let script = "pool core=1 max=1 queue=1\nsubmit a\nsubmit b\n";
    assert_eq!(play(script).exits(0).stderr, "");
    let failed = play(format!("{script}finish b")).exits(2);
    assert_eq!(failed.stderr.lines().count(), 1, "{}", failed.stderr);
}

#[test]
fn the_exercises_have_their_answers_and_are_listed() {
    let directory = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/exercises")).unwrap();
    let mut files = Vec::from_iter(directory.map(|entry| entry.unwrap().path()));
    files.retain(|file| file.extension().is_some_and(|it| it == "pool"));
    files.sort();
    let mut played = String::new();
    for file in files {
        let name = file.file_name().unwrap().to_str().unwrap();
        assert!(include_str!("../../exercises/README.md").contains(&format!("| `{name}` |")));
        played += &chapter31(&["play", file.to_str().unwrap()]).exits(0).stdout;
    }
    // The JDK gave the answers about the pool alone.
    let answers = [
        include_str!("../oracle/exercises.pool"),
        include_str!("answers.pool"),
    ];
    assert_eq!(played, answers.concat());
    assert_eq!(play(&played).exits(0).stdout, played);
}

const BUSY: &str = "pool core=1 max=1 queue=0\nsubmit a\n";

#[test]
fn a_prediction_may_give_some_fields_in_any_order() {
    for steps in [
        "submit b => b rejected",
        "submit b => queued=0 threads=1",
        "submit b => queued = 0, b  rejected",
        "submit b => queued=0; running=a b rejected; threads=1;",
        "submit x=1 => x=1 rejected",
        "submit x;y => x;y rejected; threads=1 running=a queued=0",
        "resize core=2 max=2\nsubmit b => running=b, a",
        "cancel a => running=a a keeps running",
        "shutdown\nfinish a => terminated",
        "shutdown\nfinish a => threads=0 a done",
    ] {
        assert_eq!(
            play(format!("{BUSY}{steps}")).exits(0).stderr,
            "",
            "{steps}"
        );
    }
}

#[test]
fn a_wrong_or_unreadable_prediction_says_what_is_wrong_and_the_script_goes_on() {
    for (prediction, mistake) in [
        ("threads=1 queued=1", "queued is 0, not 1"),
        (
            "running=a,b threads=2",
            "running is a, not a,b; threads is 1, not 2",
        ),
        ("b discarded", "`b discarded` did not happen"),
        ("a rejected", "`a rejected` did not happen"),
        ("terminated", "the pool has not terminated"),
        ("rows=-", "this step has no `rows`"),
        ("threads=1 running=a queued=0", "`b rejected` is missing"),
        ("queued=0 running=a threads=1", "`b rejected` is missing"),
        ("qeued=0", "unknown field \"qeued\". Did you mean `queued`?"),
        ("queued=0 queued=0", "queued is given twice"),
        ("b rejected; b rejected", "`b rejected` is given twice"),
        ("queued=", "queued has no value"),
        ("queued= threads=1", "queued has no value"),
        ("failure=log", "failure is one of future, handler"),
        ("b rejcted", "cannot read \"b rejcted\""),
        (";", "the prediction is empty"),
    ] {
        let ran = play(format!("{BUSY}submit b => {prediction}\nfinish a"))
            .exits(1)
            .says(&format!("running=a queued=0`: {mistake}"));
        assert_eq!(ran.stdout.lines().count(), 4);
    }
    play(format!("{BUSY}submit b =>\nfinish a => # later"))
        .exits(0)
        .says(
            "<stdin>:3: the prediction after `=>` is empty, so nothing was checked (2 such steps",
        );
}

#[test]
fn a_late_submission_shows_the_result_of_the_unchanged_jdk() {
    let jdks = include_str!("../oracle/after-shutdown.pool");
    let ran = finish(
        &mut command(&["play", "-", "--format=json"]),
        jdks.as_bytes(),
    )
    .exits(0);
    let report: serde_json::Value = serde_json::from_str(&ran.stdout).unwrap();
    let mut differences = 0;
    for step in report["steps"].as_array().unwrap() {
        if step["result"] == step["prediction"] {
            assert!(step["differs"].is_null(), "{step}");
        } else {
            assert_eq!(step["differs"]["result"], step["prediction"]);
            assert_eq!(step["differs"]["from"], "the JDK");
            differences += 1;
        }
    }
    // Three policies, each with a full queue, with room in it, and after termination.
    assert_eq!(differences, 9);
    assert_eq!(ran.stderr.matches("differs on purpose").count(), 9);
}

#[test]
fn either_result_is_right_only_where_we_differ_on_purpose() {
    let late = |policy, step| {
        play(format!(
            "pool core=1 max=1 queue=1 policy={policy}\nsubmit a\nshutdown\n{step}"
        ))
    };
    for step in [
        "submit b => b rejected",
        "submit b => b discarded",
        "submit b => threads=1 running=a queued=0",
        "call b => b discarded",
    ] {
        late("caller-runs", step).exits(0).says(
            "<stdin>:4: this differs on purpose from the JDK, which gives `b discarded; threads=1",
        );
    }
    for step in [
        "submit b => b ran on caller",
        "submit b => b discarded; queued=1",
        "submit b => b discarded; b rejected",
    ] {
        late("caller-runs", step).exits(1);
    }
    late("abort", "submit b => b discarded").exits(1);

    let open = |step| play(format!("pool core=1 max=1 queue=1\n{step}"));
    open("call a fails unread => failure=nowhere")
        .exits(0)
        .says("from Spring, which gives `a ran on worker; failure=nowhere threads=1");
    open("call a fails unread => failure=future").exits(1);
    open("call a fails void => failure=nowhere").exits(1);
}

#[test]
fn a_call_meets_the_pool_as_a_submission_does() {
    // The extra thread runs the call first, and then takes the queued task.
    let overtakes = "pool core=1 max=2 queue=1\nsubmit a\nsubmit b\n\
        call c void fails => c ran on worker; failure=handler threads=2 running=a,b queued=0\n";
    let others = "pool core=1 max=1 queue=0 policy=discard\nsubmit a\n\
        call b => b discarded\ncall c void => c discarded\nfinish a\n\
        call d void fails => failure=handler\n\
        pool core=0 max=1 queue=1\ncall a => a ran on worker\n";
    play([overtakes, others].concat().repeat(50)).exits(0);
}

#[test]
fn a_transaction_ends_with_its_pool_and_only_such_a_script_opens_a_database() {
    let script = "pool core=1 max=1 queue=1\nwrite kept => rows=kept\nbegin\nwrite lost\n\
        call a on-self reads => sees=kept,lost rows=kept\n\
        pool core=1 max=1 queue=1\nbegin => rows=-\nwrite it's');--\ncommit\ncall b reads\n";
    let played = play(script).exits(0).says("database: embedded").stdout;
    assert!(
        played.contains("sees=it's');-- rows=it's');-- "),
        "{played}"
    );

    let without = |script: &str| {
        finish(
            &mut command(&["play", "-", "--database=nonsense"]),
            script.as_bytes(),
        )
    };
    assert_eq!(without(&format!("{BUSY}call b")).exits(0).stderr, "");
    assert_eq!(without(script).exits(2).stdout, "");
}
