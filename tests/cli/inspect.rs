use serde_json::{Value, json};

use crate::lab::{Ran, command, finish};

const YAML: &str = include_str!("../samples/application.yml");
const PROPERTIES: &str = include_str!("../samples/application.properties");
const SECRET: &str = "hunter2secret";

/// Words with `=` are variables, and the rest are arguments. Every file is written, named or not.
fn run(files: &[(&str, &[u8])], words: &str) -> Ran {
    let directory = tempfile::tempdir().unwrap();
    files
        .iter()
        .for_each(|(name, bytes)| std::fs::write(directory.path().join(name), bytes).unwrap());
    let mut inspect = command(&["inspect"]);
    inspect.env_clear().current_dir(&directory);
    for word in words.split_whitespace() {
        match word.split_once('=') {
            Some((name, value)) => inspect.env(name, value),
            None => inspect.arg(word),
        };
    }
    let ran = finish(&mut inspect, b"");
    assert!(
        !ran.stdout.contains(SECRET) && !ran.stderr.contains(SECRET),
        "{}{}",
        ran.stdout,
        ran.stderr
    );
    ran
}

fn report(name: &str, text: impl AsRef<[u8]>, words: &str) -> (i32, Value) {
    let ran = run(
        &[(name, text.as_ref())],
        &format!("{name} --format json {words}"),
    );
    (
        ran.code,
        serde_json::from_str(&ran.stdout).expect(&ran.stderr),
    )
}

/// Lines of a properties file, under `spring.task.execution`.
fn keys(lines: &str) -> (i32, Value) {
    let text: String = lines
        .split(';')
        .map(|line| format!("spring.task.execution.{line}\n"))
        .collect();
    report("a.properties", format!("{text}db.password={SECRET}\n"), "")
}

fn ids(report: &Value) -> String {
    Vec::from_iter(
        report["findings"]
            .as_array()
            .unwrap()
            .iter()
            .map(|finding| finding["id"].as_str().unwrap()),
    )
    .join(" ")
}

fn sizes(report: &Value) -> [i64; 4] {
    ["core", "max", "queue", "keep_alive_ms"].map(|key| report[key].as_i64().unwrap())
}

#[test]
fn an_empty_file_gives_boots_defaults() {
    let (code, report) = report("a.yml", "", "");
    assert_eq!(
        (code, sizes(&report), ids(&report)),
        (
            0,
            [8, 2147483647, 2147483647, 60_000],
            "unbounded-queue".into()
        )
    );
    let rest = [
        "core_timeout",
        "prefix",
        "await_termination",
        "await_termination_ms",
    ]
    .map(|key| &report[key]);
    assert_eq!(json!(rest), json!([true, "task-", false, null]));
}

#[test]
fn the_text_has_each_value_with_its_place_the_findings_and_the_ladder() {
    let text = run(
        &[("application.yml", YAML.as_bytes())],
        "application.yml --profile prod",
    )
    .exits(0)
    .stdout;
    let lines: Vec<_> = text
        .lines()
        .map(|line| Vec::from_iter(line.split_whitespace()).join(" "))
        .collect();
    for line in [
        "pool.core-size 4 application.yml:20",
        "pool.keep-alive 90s application.yml:26",
        "pool.allow-core-thread-timeout true default",
        "thread-name-prefix \"orders-\" application.yml:17",
        "1 to 4 start a thread",
        "5 to 104 wait in the queue",
        "The first to be refused is number 117.",
        "Confirmed on the real executor.",
    ] {
        assert!(lines.contains(&line.into()), "{line} is not in:\n{text}");
    }
}

#[test]
fn profiles_variables_and_later_files_override() {
    let yaml = |words| sizes(&report("a.yml", YAML, words).1);
    assert_eq!(yaml(""), [4, 16, 2147483647, 30_000]);
    assert_eq!(yaml("--profile prod,small"), yaml(""));
    assert_eq!(
        yaml("SPRING_PROFILES_ACTIVE=prod CORE=3"),
        [3, 16, 100, 90_000]
    );
    assert_eq!(
        yaml(
            "POOL_SIZE=5 SPRING_TASK_EXECUTION_POOL_MAXSIZE=6 SPRING_TASK_EXECUTION_POOL_QUEUE_CAPACITY=7"
        ),
        [5, 6, 7, 30_000]
    );
    assert_eq!(
        yaml(r#"SPRING_APPLICATION_JSON={"pool":{"size":1}} POOL_SIZE=5"#)[0],
        1
    );

    let group = b"spring.profiles:\n  active: [live]\n  group.live: x, prod";
    let files = [
        ("a.yml", YAML.as_bytes()),
        ("b.yml", group),
        ("a-x.properties", b"pool.size=9"),
        ("c.yaml", b"pool.size: 2"),
    ];
    let of = |words| {
        sizes(
            &serde_json::from_str(&run(&files, &format!("{words} --format json")).stdout).unwrap(),
        )
    };
    assert_eq!(
        [of("a.yml b.yml"), of("a.yml b.yml c.yaml")],
        [[9, 16, 100, 90_000], [2, 16, 100, 90_000]]
    );
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    assert_eq!(report("a.properties", PROPERTIES, "").1["prefix"], "订单-");
    // Boot reads a properties file as ISO-8859-1, whatever it was saved in.
    let (_, raw) = keys("thread-name-prefix=é");
    assert_eq!(raw["prefix"], "Ã©");
    assert!(raw["notes"].to_string().contains("ISO-8859-1"));
    for (name, text) in [("a.yml", YAML), ("a.properties", PROPERTIES)] {
        let clean = report(name, text, "--profile prod");
        assert_eq!((clean.0, &sizes(&clean.1)[..3]), (0, &[4, 16, 100][..]));
        let utf16 = format!("\u{feff}{text}")
            .encode_utf16()
            .flat_map(u16::to_be_bytes)
            .collect();
        let gbk_comment = [
            b"# \xb6\xa9\xb5\xa5\n",
            text.split_once('\n').unwrap().1.as_bytes(),
        ]
        .concat();
        let texts = [
            text.replace('\n', "\r\n"),
            format!("\u{feff}{text}"),
            text.trim_end().into(),
        ];
        for saved in texts.map(String::into_bytes).into_iter().chain([utf16]) {
            assert_eq!(report(name, saved, "--profile prod"), clean);
        }
        // Boot takes any bytes in a properties file, and only UTF-8 in YAML.
        let (code, gbk) = report(name, gbk_comment, "--profile prod");
        if name == "a.yml" {
            let finding = &gbk["findings"][0];
            assert_eq!((code, &finding["line"]), (1, &json!(1)));
            assert!(finding["message"].to_string().contains("not UTF-8"));
        } else {
            assert_eq!((code, gbk), clean);
        }
    }
}

#[test]
fn each_finding_has_its_case_and_boots_failures_exit_1() {
    let bounded = |more: &str| format!("pool.queue-capacity=1;pool.max-size=8;{more}");
    for (lines, code, expected) in [
        (bounded("mode=FORCE"), 0, ""),
        (
            "pool.max-size=9".into(),
            0,
            "unbounded-queue max-unreachable",
        ),
        ("pool.queue-capacity=-1".into(), 0, "unbounded-threads"),
        (bounded("pool.core-size=9"), 1, "max-below-core"),
        (bounded("pool.core-size=-1"), 1, "invalid-value"),
        (bounded("pool.core-size=Integer.MAX"), 1, "invalid-value"),
        (bounded("pool.core-size=2147483648"), 1, "invalid-value"),
        (bounded("pool.core-size="), 1, "invalid-value"),
        (
            bounded("pool.keep-alive=60"),
            1,
            "invalid-value bare-duration",
        ),
        (bounded("pool.keep-alive=60s "), 1, "invalid-value"),
        (
            bounded("pool.keep-alive=0;pool.allow-core-thread-timeout=off"),
            0,
            "",
        ),
        (
            bounded("shutdown.await-termination=true"),
            0,
            "await-without-period",
        ),
        (
            bounded("shutdown.await-termination=1;shutdown.await-termination-period=30"),
            0,
            "bare-duration",
        ),
        (bounded("pool.coresiz=1"), 0, "unknown-key"),
        (bounded("mode=auto\nhome=C:\\users"), 1, "invalid-value"),
        (
            bounded("thread-name-prefix=${ABSENT}-"),
            0,
            "unresolved-placeholder",
        ),
    ] {
        let (exit, report) = keys(&lines);
        assert_eq!((exit, &*ids(&report)), (code, expected), "{lines}");
    }
    assert!(
        ids(&report("a.yml", "spring:\n\u{a0}\u{a0}task: {}", "").1).starts_with("unknown-key")
    );
    assert_eq!(
        ids(&report("a.yml", "spring: {a: 1}\nspring: {b: 2}", "").1),
        "invalid-value unbounded-queue"
    );
    let (code, report) = report(
        "a.yml",
        "spring.threads.virtual.enabled: on\nspring.task.execution.pool.max-size: 1",
        "",
    );
    assert_eq!(
        (code, &*ids(&report), &report["ladder"]["rungs"][0]["fate"]),
        (0, "virtual-threads", &json!("virtual-thread"))
    );
}

#[test]
fn a_finding_names_its_line_and_its_cause() {
    for (lines, cause) in [
        (
            "mode=auto;pool.core-size=${POOL_CORE}",
            "${POOL_CORE} has no value",
        ),
        ("mode=auto;pool.core-size=@pool.core@", "@pool.core@"),
        (
            "mode=auto;pool.core-size=${spring.task.execution.pool.core-size}",
            "refers to itself",
        ),
        (
            "mode=auto;pool.core-size=${db.password}",
            "the value of ${db.password}",
        ),
        ("mode=auto;pool.core-size=4\\", "cannot bind this value"),
        (
            "pool.queue-capacity=1;max-size=9",
            "the nearest real key is spring.task.execution.pool.max-size",
        ),
        (
            "pool.queue-capacity=1;pool.queue-size=9",
            "the nearest real key is spring.task.execution.pool.queue-capacity",
        ),
    ] {
        let finding = &keys(lines).1["findings"][0];
        assert!(
            finding["message"].as_str().unwrap().contains(cause),
            "{finding}"
        );
        assert_eq!(
            (&finding["file"], &finding["line"]),
            (&json!("a.properties"), &json!(2))
        );
    }
}

#[test]
fn no_route_leads_another_keys_value_into_the_report() {
    assert_eq!(
        keys("thread-name-prefix=${db.password}").1["prefix"],
        "${db.password}"
    );
    assert_eq!(keys("thread-name-prefix=io-\\").0, 0);
    assert_eq!(
        keys("thread-name-prefix=pool=io: ").1["prefix"],
        "pool=io: "
    );
    assert_eq!(keys("pool.core-size=${${db.password}}").0, 1);
    assert_eq!(keys(&format!("pool.password={SECRET}")).0, 0);
    assert_eq!(
        report(
            "a.yml",
            format!("password: &p {SECRET}\nspring.task.execution.pool.core-size: *p"),
            ""
        )
        .0,
        1
    );
    run(
        &[("a.yml", format!("a: 1\npassword: \"{SECRET}").as_bytes())],
        "a.yml",
    )
    .exits(2)
    .says("a.yml:2: invalid YAML");
}

#[test]
fn durations_and_numbers_follow_boots_rules() {
    let period = |text| keys(&format!("shutdown.await-termination-period={text}"));
    for (text, millis) in [
        ("1500", 1500),
        ("+2S", 2000),
        ("3m", 180_000),
        ("1d", 86_400_000),
        ("2500us", 2),
        ("pt1m0.5s", 60_500),
        ("P1DT-23H", 3_600_000),
    ] {
        assert_eq!(period(text).1["await_termination_ms"], millis, "{text}");
    }
    for text in [
        "1.5s",
        "1m30s",
        "60 s",
        "60sec",
        "PT",
        "P1H",
        "99999999999999999999s",
    ] {
        assert_eq!(period(text).0, 1, "{text}");
    }
    assert_eq!(keys("pool.keep-alive=1999ms").1["keep_alive_ms"], 1000);
    assert_eq!(keys("pool.core-size=010").1["core"], 10);
    for (text, core) in [
        ("010", 8),
        ("'010'", 10),
        ("1_000", 1000),
        ("0x1F", 31),
        ("4.0", 4),
    ] {
        assert_eq!(
            report(
                "a.yml",
                format!("spring.task.execution.pool.core-size: {text}"),
                ""
            )
            .1["core"],
            core,
            "{text}"
        );
    }
}

#[test]
fn the_ladder_holds_on_the_real_executor_in_the_corner_cases() {
    for (core, max, queue, first_refused) in [
        (0, 1, 0, 2),
        (0, 3, 2, 6),
        (2, 2, -5, 3),
        (1, 100, 2000, 2101),
    ] {
        let (_, report) = keys(&format!(
            "pool.core-size={core};pool.max-size={max};pool.queue-capacity={queue}"
        ));
        assert_eq!(
            [
                &report["ladder"]["first_refused"],
                &report["ladder"]["confirmed"]
            ],
            [first_refused; 2]
        );
    }
    let (_, report) =
        keys("pool.core-size=2000000000;pool.max-size=2000000000;pool.queue-capacity=2000000000");
    assert_eq!(
        [
            &report["ladder"]["first_refused"],
            &report["ladder"]["confirmed"]
        ],
        [4_000_000_001u64, 128]
    );
}

#[test]
fn a_file_that_cannot_be_read_or_explodes_exits_2() {
    let bomb: String = (1..30)
        .map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1))
        .collect();
    let long_keys = format!("? {}\n: [{}]", "k".repeat(100_000), "1,".repeat(100_000));
    for (name, text, cause) in [
        (
            "a.yml",
            format!("a0: &a0 x\n{bomb}"),
            "aliases expand past the limit",
        ),
        ("a.yml", long_keys, "keys expand past the limit"),
        (
            "a.yml",
            format!("a: {}{}", "[".repeat(200), "]".repeat(200)),
            "nested deeper than the limit",
        ),
        (
            "a.yml",
            "#".repeat(9 << 20),
            "larger than the limit of 8 MiB",
        ),
        ("a.yml", "a=1\nb=2".into(), "belongs in a .properties file"),
        (
            "a.properties",
            "a\0=\0".into(),
            "a.properties:1: this is not UTF-8",
        ),
        (
            "a.yml",
            "a:\n\tb: 1".into(),
            "a.yml:2: invalid YAML: a tab is used for indentation",
        ),
        (
            "a.yml",
            "a: 1\nb:\u{a0}2\nc: 3".into(),
            "no-break or wide space",
        ),
        (
            "a.txt",
            String::new(),
            "must end in .yml, .yaml or .properties",
        ),
    ] {
        run(&[(name, text.as_bytes())], name).exits(2).says(cause);
    }
    run(&[], "absent.yml")
        .exits(2)
        .says("cannot read absent.yml");

    let doubling: String = (1..30)
        .map(|n| format!("a{n}=${{a{0}}}${{a{0}}}\n", n - 1))
        .collect();
    let (code, report) = report(
        "a.properties",
        format!("a0=1\n{doubling}spring.task.execution.pool.core-size=${{a29}}"),
        "",
    );
    assert!(
        code == 1
            && report["findings"][0]["message"]
                .to_string()
                .contains("expand past the limit"),
        "{report}"
    );
}

#[test]
fn a_named_file_brings_its_imports() {
    let main = format!(
        "spring.config.import: classpath:pool.yml, optional:file:.env[.properties], optional:configserver:https://me:{SECRET}@config.invalid
spring.task.execution.pool.core-size: 1"
    );
    let files = [
        ("a.yml", main.as_bytes()),
        ("pool.yml", b"spring.task.execution.pool.core-size: ${CORE}"),
        (".env", b"CORE=3"),
    ];
    let text = run(&files, "a.yml --format json").exits(0).stdout;
    assert_eq!(sizes(&serde_json::from_str(&text).unwrap())[0], 3);
    for note in ["also read pool.yml, which is imported", "a config server"] {
        assert!(text.contains(note), "{note} is not in:\n{text}");
    }
    // The rest of the class path may have a file that is not beside the named one.
    let text = run(&files[..1], "a.yml").exits(0).stdout;
    assert!(text.contains("an imported file that is not here"), "{text}");
}

#[test]
fn a_template_or_a_config_map_is_named_and_gets_no_defaults() {
    for (text, name) in [
        (
            "spring.task.execution.pool.core-size: {{ .Values.core }}",
            "a.yml:1: this is a Helm",
        ),
        ("{{- if .Values.pool }}\na: 1\n{{- end }}", "this is a Helm"),
        (
            "apiVersion: v1\nkind: ConfigMap\ndata: {}",
            "Kubernetes ConfigMap",
        ),
    ] {
        run(&[("a.yml", text.as_bytes())], "a.yml")
            .exits(2)
            .says(name);
    }
    run(&[("Chart.yaml", b"name: shop")], ".")
        .exits(2)
        .says("is a Helm chart");
}

#[test]
fn boot_4s_keys_are_known_and_a_limit_clears_the_virtual_threads_warning() {
    for (line, expected) in [
        ("simple.concurrency-limit=10", ""),
        ("simple.concurrency-limit=-1", "virtual-threads"),
        (
            "simple.cancel-remaining-tasks-on-close=true",
            "virtual-threads",
        ),
        ("propagate-context=true", "virtual-threads"),
    ] {
        let text = format!("spring.threads.virtual.enabled=true\nspring.task.execution.{line}");
        assert_eq!(ids(&report("a.properties", text, "").1), expected, "{line}");
    }
}

#[test]
fn what_boot_would_read_differently_gets_a_note() {
    let files = [
        ("a.yml", &b"spring.task.executor.pool.core-size: 1"[..]),
        ("a-prod.yml", b""),
        ("a.properties", b""),
    ];
    for (words, note) in [
        ("a.yml", "a.properties was not read"),
        (
            "a.yml",
            "the nearest real key is spring.task.execution.pool.core-size",
        ),
        (
            "a.properties a.yml",
            "a.yml overrides a.properties because it was named later",
        ),
        (
            "a-prod.yml a.yml --profile prod",
            "a.yml overrides a-prod.yml because it was named later",
        ),
        ("a.yml a-prod.yml", "Boot would need the profile \"prod\""),
        (
            "a.yml --profile prdo",
            "no document or file is for the profile \"prdo\"",
        ),
    ] {
        let text = run(&files, words).exits(0).stdout;
        assert!(text.contains(note), "{words}:\n{text}");
    }
    assert!(
        !run(&files, "a.yml a.properties --profile prod")
            .stdout
            .contains("Boot would")
    );
}
