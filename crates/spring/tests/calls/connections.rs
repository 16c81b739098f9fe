use crate::{POM, TASKS, check, inspect};

const POOLS: &str = "@Configuration class Pools {
    @Bean Executor taskExecutor() { return Executors.newFixedThreadPool(12); } // => connections-short
    @Bean Executor sums() { return Executors.newFixedThreadPool(50); }
}
@Service class Sums { @Async(\"sums\") public void add() {} }";

#[test]
fn only_a_pool_with_database_work_can_be_short_of_connections() {
    let findings = check(&[TASKS, ("Code.java", POOLS)]);
    assert!(
        findings[0].message.contains("Tasks.query on 12 threads"),
        "{}",
        findings[0].message
    );
    let enough = (
        "application.properties",
        "spring.datasource.hikari.maximumPoolSize=12",
    );
    check(&[TASKS, ("Code.java", &POOLS.replace("// =>", "//")), enough]);
}

#[test]
fn hikari_has_its_defaults_until_a_key_changes_them() {
    let limits = |properties| {
        let connections = inspect(&[("application.properties", properties)]).connections;
        (connections.size.known(), connections.timeout_ms.known())
    };
    assert_eq!(limits(""), (Some(10), Some(30_000)));
    assert_eq!(
        limits("spring.datasource.hikari.maximum-pool-size=${SIZE:4}"),
        (Some(4), Some(30_000))
    );
    assert_eq!(
        limits("spring.datasource.hikari.maximum-pool-size=${SIZE}"),
        (None, Some(30_000))
    );
    assert_eq!(
        limits("spring.datasource.hikari.connection-timeout=500"),
        (Some(10), Some(500))
    );
    assert_eq!(
        limits("spring.datasource.hikari.connection-timeout=5"),
        (Some(10), None)
    );
}

#[test]
fn another_source_of_connections_is_unknown_with_its_reason() {
    let druid = POM.replace("spring-boot-starter-jdbc", "druid-spring-boot-starter");
    for (file, reason) in [
        (("pom.xml", druid.as_str()), "druid"),
        (
            (
                "application.properties",
                "spring.datasource.type=org.apache.tomcat.jdbc.pool.DataSource",
            ),
            "another pool",
        ),
        (
            (
                "application.properties",
                "spring.config.import=optional:configserver:",
            ),
            "config server",
        ),
        (
            (
                "Data.java",
                "@Configuration class Data { @Bean DataSource source() { return null; } }",
            ),
            "of its own",
        ),
    ] {
        let unknown = inspect(&[file]).connections.size.value.unwrap_err();
        assert!(unknown.reason.contains(reason), "{unknown}");
    }
}
