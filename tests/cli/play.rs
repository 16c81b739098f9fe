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
