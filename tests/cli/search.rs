//! `explain WORDS`.

use crate::lab::chapter31;

/// The best match, or the equal ones.
fn found(query: &[&str]) -> Vec<String> {
    let text = chapter31(&[&["explain"], query].concat()).exits(0).stdout;
    let names = match text.strip_prefix("Best match: ") {
        Some(rest) => Vec::from_iter(rest.split(',').take(1)),
        None => Vec::from_iter(
            text.lines()
                .skip(2)
                .filter_map(|line| line.split(' ').next()),
        ),
    };
    Vec::from_iter(names.into_iter().map(String::from))
}

#[track_caller]
fn assert_leads(cases: &[(&str, &str)]) {
    let results = cases
        .iter()
        .map(|(query, name)| (query, name, found(&[query])));
    let wrong = Vec::from_iter(results.filter(|(_, name, found)| found != &[**name]));
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn an_exception_or_a_line_of_a_log_leads_to_its_experiment() {
    assert_leads(&[
        ("TaskRejectedException", "saturation"),
        (
            "org.springframework.core.task.TaskRejectedException",
            "saturation",
        ),
        (
            "Caused by: java.util.concurrent.RejectedExecutionException: Task java.util.concurrent.FutureTask@1b6d3586[Not completed] \
            rejected from java.util.concurrent.ThreadPoolExecutor@4554617c[Running, pool size = 1, active threads = 1, queued tasks = 1]",
            "saturation",
        ),
        ("UnexpectedRollbackException", "caller-runs"),
        ("java.util.concurrent.ExecutionException", "failures"),
        (
            "HikariPool-1 - Connection is not available, request timed out after 30000ms.",
            "connection-starvation",
        ),
        (
            "java.lang.OutOfMemoryError: Java heap space",
            "unbounded-queue",
        ),
        (
            "java.lang.IllegalStateException: No thread-bound request found: Are you referring to request attributes",
            "request-context",
        ),
        (
            "\tat org.springframework.aop.framework.AopContext.currentProxy(AopContext.java:69)",
            "unproxied-calls",
        ),
        (
            "NoSuchBeanDefinitionException: No bean named 'orders' available",
            "executor-choice",
        ),
        ("BeanNotOfRequiredTypeException", "proxy-kinds"),
    ]);
}

#[test]
fn a_class_an_annotation_or_a_property_does_too() {
    assert_leads(&[
        ("@Async", "qualified-executor"),
        ("ClassCastException", "proxy-kinds"),
        ("exceptionally", "composition"),
        ("hikari", "connection-starvation"),
        ("@Transactional", "transaction"),
        ("@EnableAsync", "not-enabled"),
        ("@PostConstruct", "unproxied-calls"),
        ("CallerRunsPolicy", "caller-runs"),
        ("DiscardOldestPolicy", "policies"),
        ("AsyncConfigurer", "configurer-pool"),
        ("SecurityContextHolder", "request-context"),
        ("mdc", "context"),
        ("AspectJ", "weaving"),
        ("setWaitForTasksToCompleteOnShutdown", "graceful-shutdown"),
        ("spring.threads.virtual.enabled", "virtual-threads"),
    ]);
}

#[test]
fn so_do_several_words_and_the_articles_terms() {
    assert_leads(&[
        ("private method", "method-modifiers"),
        ("Self Invocation", "self-invocation"),
        ("max unreachable", "max-unreachable"),
        ("why is my exception swallowed?", "unread-failure"),
        ("自调用", "self-invocation"),
        ("拒绝", "saturation"),
        ("拒绝策略", "policies"),
        ("为什么上下文丢失了？", "context"),
        ("无界队列", "unbounded-queue"),
        ("优雅停机", "graceful-shutdown"),
        ("虚拟线程", "virtual-threads"),
        ("独立事务", "independent-commit"),
    ]);
    assert_eq!(found(&["one", "queued", "task"]), ["saturation"]);
}

#[test]
fn a_complaint_with_several_causes_lists_them() {
    for query in ["@Async not working", "异步失效"] {
        let mut names = found(&[query]);
        names.sort();
        assert_eq!(
            names,
            ["method-modifiers", "not-enabled", "self-invocation"]
        );
    }
}

#[test]
fn every_label_leads_to_its_own_experiment() {
    let lines = include_str!("../../evidence/spring.txt").lines();
    let checks = lines.filter(|line| !line.starts_with("ONLY") && !line.starts_with("FIX"));
    assert_leads(&Vec::from_iter(checks.map(|line| {
        let fields = Vec::from_iter(line.split_once(' ').unwrap().1.split(" | "));
        (fields[1], fields[0])
    })));
    assert_leads(&[("CHECK PASS 31 rejection on caller", "saturation")]);
}

#[test]
fn a_section_number_leads_to_the_experiments_of_its_rows() {
    assert_leads(&[
        ("4.3", "growth"),
        ("§10.3", "policies"),
        ("section 10.4", "metrics"),
        ("第4.2节", "executor-choice"),
    ]);
    for (section, name) in [
        ("7.1", "self-invocation"),
        ("§7.5", "context"),
        ("7", "context"),
        ("5.2", "composition"),
        ("chapter 31", "outbox"),
    ] {
        assert!(found(&[section]).contains(&name.into()), "{section}");
    }
    chapter31(&["explain", "12.9"]).exits(2);
}

#[test]
fn the_best_match_says_what_matched_and_then_is_explained_in_full() {
    let text = chapter31(&["explain", "hikari"]).exits(0).stdout;
    let (line, rest) = text.split_once("\n\n").unwrap();
    let start = "Best match: connection-starvation, for “hikari” in its keywords.";
    assert!(line.starts_with(start), "{line}");
    assert_eq!(
        rest,
        chapter31(&["explain", "connection-starvation"]).stdout
    );
}

#[test]
fn no_match_says_so_and_only_a_typo_gets_a_suggestion() {
    for query in [
        "kubernetes",
        "FileNotFoundException",
        "ApplicationContextException",
        "RestTemplate connection refused",
        "bake a cake in the pool",
        "天气",
        "",
        "@",
        "\x1b[31m",
    ] {
        let ran = chapter31(&["explain", query]).exits(2);
        assert!(
            !ran.says("no experiment or finding matches")
                .stderr
                .contains("Did you mean")
        );
    }
    chapter31(&["explain", "saturation", "outbx"])
        .exits(2)
        .says("Did you mean `outbox`?");
    assert!(
        !chapter31(&["run", "hikari"])
            .exits(2)
            .stderr
            .contains("Did you mean")
    );
    chapter31(&["explain", &"word ".repeat(25_000)])
        .exits(2)
        .says("at most 100000 bytes");
}

#[test]
fn each_line_of_keywords_leads_to_its_topic() {
    let lines = include_str!("../../src/lab/explain/keywords.txt").lines();
    let lines = lines.filter(|line| !line.starts_with('#'));
    assert_leads(&Vec::from_iter(lines.map(|line| {
        let (name, keywords) = line.split_once(": ").unwrap();
        (keywords.split(", ").next().unwrap(), name)
    })));
}
