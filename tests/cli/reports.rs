//! Every report is read back with a real parser.

use std::fs;

use scraper::{Html, Selector};
use serde_json::{Value, json};

use crate::lab::{Ran, chapter31, command, finish};

const ODD_NAME: &str = "<script>alert(\"x\")</script>&amp;'\x1b[31m\x7f\x01]]>";
const ODD_NAME_SHOWN: &str = r#"<script>alert("x")</script>&amp;'\u{1b}[31m\u{7f}\u{1}]]>"#;

pub struct Page(Html);

impl Page {
    pub fn of(arguments: &[&str], input: &str, code: i32) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("page.html");
        finish(
            command(arguments).arg("--html").arg(&path),
            input.as_bytes(),
        )
        .exits(code);
        Self(Html::parse_document(&fs::read_to_string(path).unwrap()))
    }

    /// Semicolons separate the steps.
    fn of_script(steps: &str) -> Self {
        Self::of(&["play", "-"], &steps.replace(';', "\n"), 0)
    }

    pub fn texts(&self, selector: &str) -> Vec<String> {
        let selector = Selector::parse(selector).unwrap();
        let found = self.0.select(&selector);
        found
            .map(|element| Vec::from_iter(element.text().map(str::trim)).join(" "))
            .collect()
    }

    /// The bars of one class on the lanes whose names start with `lane`.
    fn bars(&self, lane: &str, class: &str) -> Vec<String> {
        self.texts(&format!(".chart .{class}[title^='{lane}']"))
    }

    fn reasons(&self) -> Vec<String> {
        self.texts(".reason > span:last-child")
    }
}

fn parsed(ran: Ran) -> Value {
    serde_json::from_str(&ran.stdout).unwrap()
}

#[test]
fn json_has_the_checks_of_the_text_and_is_the_same_on_every_run() {
    let arguments = [
        "run",
        "saturation",
        "--queue=5",
        "--repeat=3",
        "--format=json",
    ];
    let ran = chapter31(&arguments).exits(1);
    assert_eq!(ran.stdout, chapter31(&arguments).stdout);
    let mut report = parsed(ran);
    report["checks"][2]
        .as_object_mut()
        .unwrap()
        .remove("spring");
    assert_eq!(
        report["checks"][2],
        json!({
            "experiment": "saturation",
            "label": "rejection on caller",
            "passed": false,
            "expected": "refused: full",
            "observed": "accepted, and ran on orders-31-…",
        })
    );
    let text = chapter31(&arguments[..3]).stdout;
    assert_eq!(
        report["checks"].as_array().unwrap().len(),
        text.lines().count()
    );
    assert_eq!([&report["runs"], &report["failed_runs"]], [3, 3]);
    assert_eq!(report["failures"], json!({ "rejection on caller": 3 }));
    assert_eq!(
        report["end_state"],
        json!({ "executors": 1, "terminated": 1, "leases": 0 })
    );
}

#[test]
fn junit_has_a_suite_for_each_experiment() {
    for (arguments, failures) in [(&["run", "--queue=5"][..], 1), (&["controls"], 0)] {
        let arguments = [
            arguments,
            &["self-invocation", "saturation", "--format=junit"],
        ]
        .concat();
        let xml = chapter31(&arguments).exits(failures).stdout;
        let xml = roxmltree::Document::parse(&xml).unwrap();
        let values = |tag, attribute| {
            let nodes = xml.descendants().filter(|node| node.has_tag_name(tag));
            Vec::from_iter(nodes.map(|node| node.attribute(attribute).unwrap()))
        };
        assert_eq!(
            values("testsuite", "name"),
            ["self-invocation", "saturation"]
        );
        // Jenkins's junit-10.xsd allows these there, and `time`.
        let counts = xml.root_element().attributes().map(|count| count.name());
        assert_eq!(
            Vec::from_iter(counts),
            ["name", "tests", "failures", "errors"]
        );
        assert_eq!(values("testsuite", "tests"), ["1", "5"]);
        let message = "expected refused: full, observed accepted, and ran on orders-31-…";
        assert_eq!(
            values("failure", "message"),
            vec![message; failures as usize]
        );
    }
}

#[test]
fn the_saturation_page_says_why_the_third_task_was_refused() {
    let page = Page::of(&["run", "saturation"], "", 0);
    assert_eq!(
        page.bars("caller", "submission"),
        ["first", "second", "third ✕ refused"]
    );
    assert_eq!(page.bars("queue", "waiting"), ["second"]);
    assert_eq!(
        page.bars("orders-31-1", "running"),
        ["first ✓ done", "second ✓ done"]
    );
    assert_eq!(
        page.texts(".executor"),
        ["orders core 1 · max 1 · queue 1 · policy abort"]
    );
    assert!(page.reasons()[0].starts_with(
        "“third” was refused: the only thread was busy with “first”, and the only queue slot was taken by “second”."
    ));
    assert_eq!(
        page.texts(".results tr:nth-child(3) td")[..4],
        [
            "PASS",
            "rejection on caller",
            "refused: full",
            "refused: full"
        ]
    );
    assert!(
        page.texts("script, [src], link:not([href^='data:'])")
            .is_empty()
    );
}

#[test]
fn the_picture_follows_the_pool_and_not_the_experiment() {
    let page = Page::of(&["run", "saturation", "--queue=0"], "", 1);
    assert!(page.reasons()[0].starts_with(
        "“second” was refused: the only thread was busy with “first”, and there is no queue."
    ));
    let page = Page::of(&["run", "saturation", "--policy=caller-runs"], "", 1);
    assert_eq!(page.bars("caller", "running"), ["third ✓ done"]);
    let page = Page::of(&["controls", "saturation"], "", 0);
    assert_eq!(
        (page.texts("section").len(), page.texts("figure").len()),
        (1, 5)
    );
}

#[test]
fn executors_that_are_used_in_turn_get_a_picture_each() {
    let page = Page::of(&["run", "policies"], "", 0);
    assert_eq!(page.texts("figure").len(), 4);
    assert_eq!(
        page.texts(".executor b"),
        ["abort", "caller-runs", "discard", "discard-oldest"]
    );
}

#[test]
fn only_a_task_that_waited_is_drawn_in_the_queue() {
    let page = Page::of_script(
        "pool core=1 max=2 queue=1;submit a;finish a;submit idle;submit waits;submit extra",
    );
    assert_eq!(page.bars("queue", "waiting"), ["waits still queued …"]);
    assert_eq!(
        page.texts(".chart .running"),
        ["a ✓ done", "idle still running …", "extra still running …"]
    );
    assert!(page.reasons()[0].starts_with("“extra” got an extra thread"));
}

#[test]
fn a_thread_above_the_core_is_an_extra_one_whatever_the_core() {
    for (pool, queued, extra) in [
        ("core=0 max=2 queue=1", vec!["b"], vec!["c"]),
        ("core=0 max=3 queue=1", vec!["b"], vec!["c", "d"]),
        ("core=0 max=2 queue=2", vec!["b", "c"], vec!["d"]),
        ("core=0 max=2 queue=0", vec![], vec!["b"]),
        ("core=0 max=1 queue=1", vec!["b"], vec![]),
        ("core=2 max=3 queue=1", vec!["c"], vec!["d"]),
        (
            "core=2 max=2 queue=1;resize core=0 max=2",
            vec!["b"],
            vec!["c"],
        ),
    ] {
        let page = Page::of_script(&format!("pool {pool};submit a;submit b;submit c;submit d"));
        assert_eq!(page.texts(".chart .waiting .name"), queued, "{pool}");
        let reasons = page.reasons();
        let grown = reasons.iter().filter_map(|reason| {
            Some(
                reason
                    .strip_prefix('“')?
                    .split_once("” got an extra thread")?
                    .0,
            )
        });
        assert_eq!(Vec::from_iter(grown), extra, "{pool}");
    }
    assert_eq!(
        Page::of_script("pool core=0 max=2 queue=1;submit a;submit b;submit c").reasons(),
        [
            "“c” got an extra thread: the only thread was busy with “a”, and the only queue slot was taken by “b”. The pool may grow to 2."
        ]
    );
}

#[test]
fn json_is_one_whole_object_even_if_the_script_stops_early() {
    let script = b"pool core=1 max=1 queue=1\nsubmit a\nfinish b\n";
    let report = parsed(finish(&mut command(&["play", "-", "--format=json"]), script).exits(2));
    assert_eq!(report["steps"].as_array().unwrap().len(), 2);
    assert_eq!(report["passed"], false);
}

#[test]
fn the_queue_lanes_agree_with_the_jdks_traces() {
    let traces = include_str!("../oracle/traces.pool");
    let page = Page::of(&["play", "-"], traces, 0);
    let sections = Selector::parse("section").unwrap();
    let pools = Vec::from_iter(page.0.select(&sections).zip(traces.split("pool ").skip(1)));
    assert_eq!(pools.len(), 50);
    for (section, trace) in pools {
        // If the result of a submission does not mention its task, the task was queued.
        let queued = trace.lines().filter_map(|line| {
            let (task, result) = line.strip_prefix("submit ")?.split_once(" => ")?;
            result
                .split([' ', ',', '='])
                .all(|word| word != task)
                .then_some(task)
        });
        let queued = Vec::from_iter(queued);
        let section = Page(Html::parse_fragment(&section.html()));
        let drawn = section.texts(".chart .waiting .name");
        assert!(
            drawn.iter().all(|task| queued.contains(&task.as_str())),
            "{drawn:?}\n{trace}"
        );
        let is_folded = !section.bars("queue", "more").is_empty();
        assert_eq!(drawn.len() < queued.len(), is_folded, "{drawn:?}\n{trace}");
    }
}

#[test]
fn each_way_to_lose_a_task_has_its_own_reason() {
    let full = |policy, more| {
        Page::of_script(&format!(
            "pool core=1 max=1 queue=1 policy={policy};submit a;submit b;{more}"
        ))
    };
    let page = full("discard-oldest", "submit c;shutdown-now;submit d");
    assert_eq!(
        page.bars("queue", "waiting"),
        ["b ✕ discarded", "c ✕ abandoned"]
    );
    assert!(page.reasons()[0].starts_with("“c” pushed “b” out of the queue"));
    assert_eq!(
        page.reasons()[1],
        "“d” was refused: the executor had been shut down."
    );
    let page = full("discard", "cancel b;submit c;fail a");
    assert_eq!(
        page.bars("queue", "bar"),
        ["b ✕ cancelled", "b keeps its slot"]
    );
    assert_eq!(page.bars("caller", "bad"), ["c ✕ discarded"]);
    assert_eq!(page.texts(".chart .running"), ["a ✕ failed"]);
    assert!(page.reasons()[0].contains("a cancelled task keeps its slot"));
}

#[test]
fn a_task_name_stays_text_in_every_format() {
    let script = format!("pool core=1 max=1 queue=0\nsubmit {ODD_NAME} => {ODD_NAME}\nsubmit b\n");
    let play = |format| {
        finish(
            &mut command(&["play", "-", "--format", format]),
            script.as_bytes(),
        )
        .exits(1)
    };
    let text = play("text")
        .says(&format!("predicted `{ODD_NAME_SHOWN}`"))
        .stdout;
    assert!(
        text.contains(&format!("submit {ODD_NAME_SHOWN} => ")),
        "{text}"
    );
    let mut report = parsed(play("json"));
    let mistake = report["steps"][1]
        .as_object_mut()
        .unwrap()
        .remove("mistake");
    assert!(
        mistake
            .unwrap()
            .as_str()
            .unwrap()
            .starts_with("cannot read \"<script>")
    );
    assert_eq!(
        report["steps"][1],
        json!({
            "file": "<stdin>",
            "line": 2,
            "step": format!("submit {ODD_NAME}"),
            "result": format!("threads=1 running={ODD_NAME} queued=0"),
            "prediction": ODD_NAME,
            "passed": false,
        })
    );
    assert_eq!(report["steps"][2]["prediction"], Value::Null);
    let page = Page::of(&["play", "-"], &script, 1);
    assert!(page.texts("script").is_empty());
    assert_eq!(page.texts(".running .name"), [ODD_NAME_SHOWN]);
    assert!(page.reasons()[0].contains(ODD_NAME_SHOWN));
}

#[test]
fn a_scripts_page_shows_the_jdks_result_and_the_field_that_differs() {
    let script = "pool core=1 max=1 queue=1 policy=discard\ncall a => threads=2\nshutdown\nsubmit b => b discarded";
    let page = Page::of(&["play", "-"], script, 1);
    assert_eq!(page.texts("td .cut code"), ["b discarded; terminated"]);
    assert_eq!(page.texts("td .badge"), ["FAIL", "PASS"]);
    assert_eq!(page.texts("td p.quiet"), ["threads is 1, not 2"]);
}

#[test]
fn a_large_script_is_drawn_up_to_a_stated_limit() {
    let long = String::from_iter((0..1000).map(|task| format!("submit t{task}\n")));
    let small = "pool core=1 max=1 queue=0\n".repeat(60);
    let script = format!("pool core=1 max=1 queue=unbounded\n{long}{small}submit a => wrong\n");
    let page = Page::of(&["play", "-"], &script, 1);
    let cuts = page.texts(".cut");
    assert!(
        cuts[0].starts_with("This page shows 51 of 61 pools"),
        "{cuts:?}"
    );
    assert_eq!(
        cuts[1..],
        [
            "The picture stops after about 200 events, and leaves out 801 more.",
            "The table lists 200 of this pool's 1001 steps."
        ]
    );
    assert_eq!(page.texts("h2 .fail").len(), 1);
}

#[test]
fn an_option_that_would_be_ignored_is_refused() {
    chapter31(&["list", "--format=json"])
        .exits(2)
        .says("--format does not apply to `list`");
    chapter31(&["explain", "saturation", "--html=page.html"])
        .exits(2)
        .says("--html does not apply to `explain`");
    chapter31(&["play", "-", "--format=junit"])
        .exits(2)
        .says("junit is for checks only");
}

#[test]
fn a_page_that_cannot_be_written_costs_no_run_and_no_file() {
    let directory = tempfile::tempdir().unwrap();
    let path = |name| directory.path().join(name);
    let script = "pool core=1 max=1 queue=1\n";
    for name in ["a.pool", "b.pool", "old.html"] {
        fs::write(path(name), script).unwrap();
    }
    fs::hard_link(path("a.pool"), path("link.html")).unwrap();
    let cases = [
        (
            "run saturation --html absent/page.html",
            "cannot write the page to absent/page.html",
        ),
        ("run saturation --html .", "cannot write the page to ."),
        ("run saturation --html -", "needs a file's name"),
        ("play a.pool --html ./a.pool", "which is an input"),
        ("play a.pool --html link.html", "which is an input"),
        ("play --html a.pool b.pool", "is not a page"),
        (
            "play absent.pool --html old.html",
            "cannot read absent.pool",
        ),
        (
            "play absent.pool --html new.html",
            "cannot read absent.pool",
        ),
    ];
    for (line, cause) in cases {
        let mut command = command(&Vec::from_iter(line.split(' ')));
        let ran = finish(command.current_dir(&directory), b"");
        assert_eq!(ran.exits(2).says(cause).stdout, "");
    }
    let mut redirected = command(&["play", "-", "--html", "a.pool"]);
    let redirected = redirected
        .current_dir(&directory)
        .stdin(fs::File::open(path("a.pool")).unwrap());
    assert_eq!(redirected.output().unwrap().status.code(), Some(2));
    for name in ["a.pool", "old.html"] {
        assert_eq!(fs::read_to_string(path(name)).unwrap(), script);
    }
    assert!(!path("new.html").exists());
}
