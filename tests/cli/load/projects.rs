//! `--config`: the values of a project, and those that have to be asked for.

use std::fs;

use serde_json::{Value, json};

use super::load;
use crate::lab::Ran;

const POOLS: &str = r#"
@SpringBootApplication @EnableAsync class Shop {
    @Bean Executor mail() {
        return new ThreadPoolExecutor(2, 3, 1, TimeUnit.SECONDS, new ArrayBlockingQueue<>(7), new ThreadPoolExecutor.CallerRunsPolicy());
    }
    @Bean Executor reports() {
        return new ThreadPoolExecutor(1, Runtime.getRuntime().availableProcessors(), 1, TimeUnit.SECONDS, new SynchronousQueue<>(), (task, pool) -> {});
    }
    @Async("mail") void send() {}
    @Async("reports") void render() {}
}"#;
const LIMITS: &str = "spring.datasource.hikari.maximum-pool-size=3\nspring.datasource.hikari.connection-timeout=750\nserver.tomcat.threads.max=12\n";

fn on_project(properties: &str, line: &str) -> Ran {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("Shop.java"), POOLS).unwrap();
    fs::write(directory.path().join("application.properties"), properties).unwrap();
    load(
        &format!("--for 1ms --format json {line}"),
        &["--config", directory.path().to_str().unwrap()],
    )
}

#[test]
fn each_value_is_taken_from_the_project_with_its_place() {
    let ran = on_project(LIMITS, "--executor mail --work db:0 --max 5")
        .exits(0)
        .says("application.properties:3");
    let report: Value = serde_json::from_str(&ran.stdout).unwrap();
    let sources = report["sources"]
        .as_array()
        .unwrap()
        .iter()
        .map(|source| json!([source["setting"], source["value"], source["from"]]));
    assert_eq!(
        Value::from_iter(sources),
        json!([
            ["core", "2", "Shop.java:4"],
            ["max", "5", "--max"],
            ["queue", "7", "Shop.java:4"],
            ["policy", "caller-runs", "Shop.java:4"],
            ["connections", "3", "application.properties:1"],
            ["connection-timeout", "750ms", "application.properties:2"],
            ["callers", "12", "application.properties:3"],
        ])
    );
    assert_eq!(
        json!([
            report["connections"],
            report["connection_timeout_ms"],
            report["callers"]
        ]),
        json!([3, 750, 12])
    );
}

#[test]
fn a_file_alone_gives_hikaris_and_tomcats_limits() {
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("application.properties");
    fs::write(&file, LIMITS).unwrap();
    load(
        "--for 1ms --work db:0 --caller-waits --config",
        &[file.to_str().unwrap()],
    )
    .exits(0)
    .says("on 3 connections with a timeout of 750ms")
    .says("callers: 12, each waiting");
}

#[test]
fn what_the_project_does_not_settle_is_asked_for() {
    on_project("", "--rate 1")
        .exits(2)
        .says("Give --executor, one of mail, reports");
    on_project("", "--executor male")
        .exits(2)
        .says("--executor must be one of mail, reports");
    on_project("", "--executor reports")
        .exits(2)
        .says("--max, because it depends on the number of processors")
        .says("--policy, because the pool has a rejection handler");
    on_project("", "--executor reports --cpus 6 --policy abort")
        .exits(0)
        .says("core=1 max=6 queue=0");

    // Only what the traffic depends on is asked for.
    let remote = "spring.config.import=optional:configserver:";
    on_project(remote, "--executor mail --policy abort").exits(0);
    on_project(remote, "--executor mail --work db:0")
        .exits(2)
        .says("--connections, because")
        .says("--connection-timeout, because")
        .says("--callers, because");
}
