//! Which beans belong to which application, and which version's rules choose among them.

mod support;

use spring_reader::{Options, Project};
use support::{finding_ids, inspect_files, inspect_source, routes};

const MAILER: &str = "@Service class Mailer { @Async public void send() {} }\n";

fn pool(name: &str, annotations: &str) -> String {
    format!(
        "@Bean {annotations} ThreadPoolTaskExecutor {name}() {{ return new ThreadPoolTaskExecutor(); }}\n"
    )
}

fn route_on(boot: &str, source: &str) -> String {
    let options = Options {
        boot: boot.parse().ok(),
        ..Options::default()
    };
    routes(&inspect_source("Code.java", source, "", &options)).join(" ")
}

fn routes_by_application(project: &Project) -> Vec<String> {
    let lines = project
        .applications
        .iter()
        .map(|application| format!("{}: {}", application.name, routes(application).join(" ")));
    lines.collect()
}

#[test]
fn the_rules_are_those_of_the_projects_version() {
    let by_alias = r#"@Service class Mailer { @Async("taskExecutor") void send() {} }"#;
    let silent_configurer = format!(
        "@Configuration @EnableScheduling class Setup implements AsyncConfigurer {{}} {MAILER}"
    );
    let returns_text = "@Service class Mailer { @Async String send() { return null; } }";
    let beside_interface = "interface Sender { void ping(); } @Service class Mailer implements Sender { public void ping() {} @Async void send() {} }";
    let boots = "applicationTaskExecutor";
    for (source, expected) in [
        (MAILER, ["fallback", boots, boots, boots, boots]),
        (by_alias, ["-", boots, boots, "-", "-"]),
        (
            &silent_configurer,
            ["fallback", boots, boots, "fallback", boots],
        ),
        (returns_text, ["fallback", boots, "-", "-", "-"]),
        (beside_interface, ["-", "-", "-", "-", boots]),
    ] {
        assert_eq!(
            ["2.0", "2.7", "3.4", "3.5", "4.1"].map(|boot| route_on(boot, source)),
            expected,
            "{source}"
        );
    }
}

#[test]
fn an_unsettled_condition_matters_only_where_it_changes_the_answer() {
    let doubtful = pool("extra", "@Conditional(OnCluster.class)");
    let with = |beans: &str| {
        route_on(
            "",
            &format!("@Configuration class Pools {{ {doubtful} {beans} }} {MAILER}"),
        )
    };
    assert_eq!(with(""), "?");
    assert_eq!(with(&pool("main", "")), "?");
    assert_eq!(with(&pool("main", "@Primary")), "main");
    assert_eq!(with(&pool("taskExecutor", "")), "taskExecutor");
}

#[test]
fn a_configuration_class_that_does_not_parse_makes_the_answer_unknown() {
    let broken = "@Configuration @EnableAsync class Pools { @Bean Executor pool( {";
    let application = format!("@SpringBootApplication class Shop {{}} {MAILER}");
    let project = inspect_files(
        &[("Pools.java", broken), ("Shop.java", &application)],
        &Options::default(),
    );
    assert_eq!(routes(&project.applications[0]), ["?"]);
    assert_eq!(finding_ids(&project.applications[0]), [""; 0]);
    assert!(
        project.notes[0].contains("Pools.java"),
        "{:?}",
        project.notes
    );
}

#[test]
fn a_bean_belongs_to_an_application_through_dependencies_scans_and_auto_configuration() {
    let build = |dependencies: &str| {
        format!(
            "plugins {{ id 'org.springframework.boot' version '3.5.6' }}\ndependencies {{\n{dependencies}\n}}"
        )
    };
    let application = |package: &str, scan: &str| {
        format!("package {package}; @SpringBootApplication({scan}) @EnableAsync class Main {{}}")
    };
    let (with_mail, with_both) = (
        "implementation project(':mail')",
        "implementation project(':mail')\nimplementation project(':starter')",
    );
    let starter = format!(
        "package com.starter; @AutoConfiguration class Pools {{ {} }}",
        pool("shared", "")
    );
    let scan = r#"scanBasePackages = "com.mail""#;
    let files = [
        (
            "settings.gradle",
            "include 'mail', 'starter', 'batch', 'plain', 'unscanned', 'web'",
        ),
        ("mail/build.gradle", ""),
        (
            "mail/src/main/java/Mailer.java",
            &format!("package com.mail; {MAILER}"),
        ),
        ("starter/build.gradle", ""),
        ("starter/src/main/java/Pools.java", &starter),
        (
            "starter/src/main/resources/META-INF/spring/org.springframework.boot.autoconfigure.AutoConfiguration.imports",
            "com.starter.Pools\n",
        ),
        ("batch/build.gradle", &build(with_both)),
        (
            "batch/src/main/java/Main.java",
            &application("com.batch", scan),
        ),
        ("plain/build.gradle", &build(with_mail)),
        ("plain/src/main/java/Main.java", &application("com", "")),
        ("unscanned/build.gradle", &build(with_both)),
        (
            "unscanned/src/main/java/Main.java",
            &application("com.other", ""),
        ),
        (
            "web/build.gradle",
            &build(&format!(
                "{with_both}\nimplementation 'org.springframework.boot:spring-boot-starter-web'"
            )),
        ),
        ("web/src/main/java/Main.java", &application("com.web", scan)),
    ];
    assert_eq!(
        routes_by_application(&inspect_files(&files, &Options::default())),
        [
            "batch: shared",
            "plain: applicationTaskExecutor",
            "unscanned: -",
            "web: applicationTaskExecutor"
        ]
    );
}

#[test]
fn a_library_is_not_blamed_for_what_its_application_decides() {
    let project = inspect_files(
        &[("src/main/java/Mailer.java", MAILER)],
        &Options::default(),
    );
    assert_eq!(routes(&project.applications[0]), ["?"]);
    assert_eq!(finding_ids(&project.applications[0]), [""; 0]);
}

#[test]
fn without_boot_the_xml_files_say_what_there_is() {
    let xml = r#"<beans xmlns="http://www.springframework.org/schema/beans" xmlns:task="http://www.springframework.org/schema/task">
        <task:annotation-driven executor="mail"/>
        <task:executor id="mail" pool-size="2-4" queue-capacity="8"/>
    </beans>"#;
    let files = [
        ("src/main/java/Mailer.java", MAILER),
        ("src/main/webapp/WEB-INF/tasks.xml", xml),
    ];
    assert_eq!(
        routes_by_application(&inspect_files(&files, &Options::default())),
        [".: mail"]
    );
}

#[test]
fn a_kotlin_class_is_final_unless_the_spring_plugin_opens_it() {
    let source = "@SpringBootApplication\n@EnableAsync\nopen class Shop\n\n@Service\nclass Mailer {\n  @Async\n  fun send() {}\n}\n";
    for (plugin, route) in [
        ("", "-"),
        (
            r#"kotlin("plugin.spring") version "2.0.0""#,
            "applicationTaskExecutor",
        ),
    ] {
        let build = format!("plugins {{\n{plugin}\n}}");
        let project = inspect_files(
            &[
                ("build.gradle.kts", &build),
                ("src/main/kotlin/Shop.kt", source),
            ],
            &Options::default(),
        );
        assert_eq!(routes(&project.applications[0]), [route]);
    }
}

#[test]
fn cycles_and_long_chains_in_the_source_end() {
    let chain = String::from_iter((0..3000).map(|n| {
        format!(
            "@Import(C{1}.class) class C{0} extends C{1} {{ static final int N = C{1}.N + 1; }}\n",
            n,
            (n + 1) % 3000
        )
    }));
    let source = format!(
        "{chain} @A @interface B {{}} @B @Async @interface A {{}}
        @Configuration @Import(C0.class) class Pools {{ @Bean Executor a() {{ return b(); }} @Bean Executor b() {{ return a(); }}
        @Bean Executor c() {{ return Executors.newFixedThreadPool(C0.N); }} }}
        @Service class Mailer extends C0 {{ @B void send() {{}} }}"
    );
    assert_eq!(route_on("", &source), "?");
}
