//! Settings that reach a pool by an indirect way: each is followed, or leaves the answer unknown.

mod support;

use spring_reader::{Application, Options, RunsOn};
use support::{APPLICATION, finding_ids, inspect_files, routes};

const JOBS: (&str, &str) = (
    "src/main/java/Jobs.java",
    "@Service class Jobs { @Async public void run() {} }",
);
const SHOP: (&str, &str) = ("src/main/java/Shop.java", APPLICATION);
const PROPERTIES: &str = "src/main/resources/application.properties";

fn inspect(files: &[(&str, &str)]) -> Application {
    let mut project = inspect_files(files, &Options::default());
    let is_skipped = |note: &String| note.contains("not read in full");
    assert!(!project.notes.iter().any(is_skipped), "{:?}", project.notes);
    project.applications.remove(0)
}

/// The core size of the pool that the first method runs on, or `?`.
fn core(files: &[(&str, &str)]) -> String {
    let application = inspect(files);
    let name = match &application.methods[0].runs_on {
        RunsOn::Executor(name) => name,
        RunsOn::Unknown(_) => return "?".into(),
        RunsOn::Nothing(why) => panic!("{why}"),
    };
    let executor = application.executors.iter().find(|it| it.name == *name);
    let size = executor
        .unwrap()
        .kind
        .pool()
        .and_then(|pool| pool.core.known());
    size.map_or("?".into(), |size| size.to_string())
}

/// `statements` work on `pool`. `top` stands at the top level of the file, and `members` in its class.
fn kotlin_core(top: &str, members: &str, statements: &str) -> String {
    let source = format!(
        "{top}\n@Configuration\nclass Pools {{\n{members}\n@Bean\nfun executor(sizes: Sizes): Executor {{
            val pool = ThreadPoolTaskExecutor()\n{statements}\nreturn pool\n}}\n}}\n"
    );
    let elsewhere = "fun ThreadPoolTaskExecutor.setUp(n: Int) { corePoolSize = n }\n";
    core(&[
        SHOP,
        JOBS,
        ("src/main/kotlin/Pools.kt", &source),
        ("src/main/kotlin/Elsewhere.kt", elsewhere),
        (PROPERTIES, "sizes.core=20"),
    ])
}

#[test]
fn a_kotlin_extension_is_followed_or_makes_the_pool_unknown() {
    let sized = "fun ThreadPoolTaskExecutor.sized(n: Int = 2) { corePoolSize = n }";
    for (statements, expected) in [
        ("pool.sized(5)", "5"),
        ("pool.sized()", "2"),
        ("pool.apply { sized(5) }", "5"),
        ("pool.also { it.sized(n = 5) }", "5"),
        ("pool.setUp(5)", "?"),
        ("pool.initialize(5)", "?"),
        ("pool.apply { setUp(5) }", "?"),
        ("pool.size = 5", "?"),
        ("pool.apply { size = 5 }", "?"),
        (
            "pool.apply { println(1); isDaemon = true; setThreadNamePrefix(\"a\"); initialize() }",
            "1",
        ),
    ] {
        assert_eq!(kotlin_core(sized, "", statements), expected, "{statements}");
        assert_eq!(kotlin_core("", sized, statements), expected, "{statements}");
    }
}

#[test]
fn a_lambda_with_a_receiver_is_followed_or_makes_the_pool_unknown() {
    for (body, expected) in [
        ("pool.block()", "4"),
        ("pool.apply { block() }", "?"),
        ("pool.apply(block)", "?"),
        ("block(pool)", "?"),
        ("block.invoke(pool)", "?"),
    ] {
        let helper = format!(
            "fun tune(pool: ThreadPoolTaskExecutor, unused: Int = 0, block: ThreadPoolTaskExecutor.() -> Unit) {{ {body} }}"
        );
        assert_eq!(
            kotlin_core("", &helper, "tune(pool) { corePoolSize = 4 }"),
            expected,
            "{body}"
        );
    }
}

#[test]
fn a_local_function_is_followed_with_the_variables_as_they_are_then() {
    for (statements, expected) in [
        (
            "fun tune(n: Int = 5) { pool.corePoolSize = n }\ntune()",
            "5",
        ),
        (
            "var n = 1\nfun tune() { pool.corePoolSize = n }\nn = 6\ntune()",
            "6",
        ),
        (
            "var n = 1\nfun grow() { n = 9 }\nn = 2\ngrow()\npool.corePoolSize = n",
            "?",
        ),
        (
            "fun ThreadPoolTaskExecutor.tune() { corePoolSize = 7 }\npool.tune()",
            "7",
        ),
        (
            "val tune = { it: ThreadPoolTaskExecutor -> it.corePoolSize = 8 }\ntune(pool)",
            "8",
        ),
    ] {
        assert_eq!(kotlin_core("", "", statements), expected, "{statements}");
    }
}

#[test]
fn kotlin_accessors_run_when_the_property_is_used() {
    for (members, statements, expected) in [
        ("var core = 1\nval size: Int\n get() = core * 10", "", "200"),
        ("var core = 1\nval size by lazy { core * 2 }", "", "40"),
        (
            "var core: Int = 1\n set(value) { field = minOf(value, 8) }\nval size get() = core",
            "",
            "8",
        ),
        (
            "var size: Int = 1\n set(value) { field = value + field }",
            "sizes.size = 2",
            "3",
        ),
    ] {
        let sizes = format!(
            "@Component\n@ConfigurationProperties(\"sizes\")\nclass Sizes {{\n{members}\n}}"
        );
        let statements = format!("{statements}\npool.corePoolSize = sizes.size");
        assert_eq!(kotlin_core(&sizes, "", &statements), expected, "{members}");
    }
}

#[test]
fn what_a_kotlin_main_does_is_seen() {
    let extra =
        "class Extra {\n@Bean\nfun taskExecutor(): Executor = Executors.newFixedThreadPool(3)\n}\n";
    for (main, expected) in [
        ("runApplication<Shop>()", "8"),
        (
            "runApplication<Shop> { setAdditionalProfiles(\"prod\") }",
            "?",
        ),
        (
            "SpringApplicationBuilder(Shop::class.java).profiles(\"prod\").run()",
            "?",
        ),
        (
            "runApplication<Shop> { addInitializers(beans { bean<Pool>() }) }",
            "?",
        ),
        (
            "SpringApplication(Shop::class.java, Extra::class.java).run()",
            "3",
        ),
        (
            "runApplication<Shop> { addPrimarySources(listOf(Extra::class.java)) }",
            "3",
        ),
    ] {
        let (shop, main) = (
            "@SpringBootApplication\n@EnableAsync\nclass Shop\n",
            format!("fun main() {{ {main} }}\n"),
        );
        for (beside, apart) in [(main.as_str(), ""), ("", main.as_str())] {
            let found = core(&[
                JOBS,
                ("src/main/kotlin/Shop.kt", &format!("{shop}{beside}")),
                ("src/main/kotlin/Main.kt", apart),
                ("src/main/kotlin/Extra.kt", extra),
            ]);
            assert_eq!(found, expected, "{main}");
        }
    }
}

#[test]
fn beans_from_a_kotlin_property_or_the_dsl_make_the_executor_unknown() {
    for source in [
        "@Configuration\nclass Pools {\n@get:Bean val pool: Executor = Executors.newFixedThreadPool(3)\n}\n",
        "val pools = beans { bean { ThreadPoolTaskExecutor() } }\n",
    ] {
        assert_eq!(
            routes(&inspect(&[
                SHOP,
                JOBS,
                ("src/main/kotlin/Pools.kt", source)
            ])),
            ["?"],
            "{source}"
        );
    }
}

fn xml(elements: &str) -> String {
    let schema = "http://www.springframework.org/schema";
    format!(
        r#"<beans xmlns="{schema}/beans" xmlns:context="{schema}/context" xmlns:task="{schema}/task">{elements}</beans>"#
    )
}

/// `elements` come before a pool of this size, which `@Async` knows as `chosen`.
fn xml_core(elements: &str, size: &str) -> String {
    let beans = xml(&format!(
        r#"{elements}<alias name="other" alias="chosen"/><alias name="pool" alias="other"/>
        <task:annotation-driven executor="chosen"/><task:executor id="pool" pool-size="{size}"/>"#
    ));
    core(&[
        JOBS,
        (
            "src/main/java/Shop.java",
            r#"@SpringBootApplication @ImportResource("classpath:beans.xml") class Shop {}"#,
        ),
        ("src/main/resources/beans.xml", &beans),
        (
            "src/main/resources/more.xml",
            &xml(r#"<context:property-placeholder location="b.properties"/>"#),
        ),
        ("src/main/resources/a.properties", "n=3\nshared=4"),
        ("src/main/resources/b.properties", "n=50\nlate=60"),
        (PROPERTIES, "shared=7"),
    ])
}

#[test]
fn the_first_placeholder_configurer_wins() {
    let placeholder = |attributes| format!("<context:property-placeholder {attributes}/>");
    let a = placeholder(r#"location="a.properties" ignore-unresolvable="true""#);
    let both = a.clone() + &placeholder(r#"location="b.properties""#);
    for (elements, size, expected) in [
        (both.clone(), "${n}", "3"),
        (both.clone(), "${late}", "60"),
        (both.clone(), "${late:8}", "8"),
        (both, "${shared}", "7"),
        (
            a.clone() + &placeholder(r#"location="b.properties" order="1""#),
            "${n}",
            "50",
        ),
        (a + r#"<import resource="more.xml"/>"#, "${n}", "?"),
        (
            placeholder(r#"location="a.properties,b.properties""#),
            "${n}",
            "50",
        ),
        (
            placeholder(r#"location="a.properties" local-override="true""#),
            "${shared}",
            "?",
        ),
        (
            placeholder(r#"location="file:absent/a.properties""#),
            "${n:8}",
            "?",
        ),
        (
            placeholder(r#"location="absent.properties" ignore-resource-not-found="true""#),
            "${n:8}",
            "8",
        ),
        (placeholder(r#"properties-ref="values""#), "${n:8}", "?"),
    ] {
        assert_eq!(xml_core(&elements, size), expected, "{elements} {size}");
    }
}

#[test]
fn a_missing_property_source_makes_values_unknown_unless_it_is_optional() {
    for (flag, expected) in [("false", "?"), ("true", "8")] {
        let source = format!(
            r#"@Configuration @PropertySource(value = "file:absent.properties", ignoreResourceNotFound = {flag}) class Files {{}}"#
        );
        assert_eq!(
            core(&[SHOP, JOBS, ("src/main/java/Files.java", &source)]),
            expected
        );
    }
}

#[test]
fn xml_that_changes_a_pool_afterwards_makes_it_unknown() {
    let invoker = |target| {
        format!(
            r#"<bean class="org.springframework.beans.factory.config.MethodInvokingFactoryBean"><property name="targetObject" {target}/></bean>"#
        )
    };
    for (elements, expected) in [
        (String::new(), "2"),
        (
            r#"<context:property-override location="a.properties"/>"#.into(),
            "?",
        ),
        (invoker(r#"ref="other""#), "?"),
        (invoker(r##"value="#{pool.threadPoolExecutor}""##), "?"),
        (invoker(r#"ref="unrelated""#), "2"),
    ] {
        assert_eq!(xml_core(&elements, "2"), expected, "{elements}");
    }
}

#[test]
fn gradle_decides_which_beans_and_resources_there_are() {
    let pools = r#"@Configuration class Pools {
        @Bean Executor taskExecutor(@Value("${n:3}") int n) { return Executors.newFixedThreadPool(n); } }"#;
    for (configuration, more, expected) in [
        ("implementation", "", "3"),
        ("compileOnly", "", "8"),
        (
            "implementation",
            "sourceSets { main { resources { srcDirs 'src/main/resources', 'prod' } } }",
            "?",
        ),
        (
            "implementation",
            "sourceSets.main.resources.srcDir(extra)",
            "?",
        ),
        ("implementation", "processResources { from '../conf' }", "?"),
        (
            "implementation",
            "tasks.named('processResources') { from('../conf') }",
            "?",
        ),
        (
            "implementation",
            "processResources { from('../ui') { into 'static' } }",
            "3",
        ),
        (
            "implementation",
            "sourceSets.main.resources.srcDirs = ['src/main/java', 'src/main/resources']",
            "3",
        ),
        (
            "implementation",
            "sourceSets { test { resources { srcDir 'fixtures' } } }",
            "3",
        ),
    ] {
        let script = format!(
            "plugins {{ id 'org.springframework.boot' version '3.5.6' }}\ndependencies {{ {configuration} project(':lib') }}\n{more}"
        );
        let found = core(&[
            ("settings.gradle", "include 'lib'"),
            ("build.gradle", &script),
            ("lib/build.gradle", ""),
            ("lib/src/main/java/Pools.java", pools),
            SHOP,
            JOBS,
        ]);
        assert_eq!(found, expected, "{script}");
    }
}

#[test]
fn a_profile_that_comes_from_a_secret_is_never_shown() {
    for line in [
        "spring.profiles.active=${api.token}",
        "spring.profiles.include=a,${other}",
        "spring.profiles.default=${${name}}",
        "spring.profiles.group.default=${api.token}",
    ] {
        let properties = format!("api.token=hunter2\nother=${{api.token}}\nname=api.token\n{line}");
        let files = [SHOP, JOBS, (PROPERTIES, &properties)];
        assert_eq!(core(&files), "?", "{line}");
        // A misspelt profile gets a suggestion from those that the files mention.
        for profiles in [vec![], vec!["hunter3".into()]] {
            let project = inspect_files(
                &files,
                &Options {
                    profiles,
                    ..Options::default()
                },
            );
            assert!(!format!("{project:?}").contains("hunter2"), "{line}");
        }
    }
}

#[test]
fn an_inferred_return_type_that_is_no_future_is_illegal() {
    for (value, is_illegal) in [
        ("\"x\"", true),
        ("\"x$id\"", true),
        ("count()", true),
        ("nothing()", false),
        ("future()", false),
        ("same(future())", false),
        ("library.call()", false),
    ] {
        let source = format!(
            "@Service\nopen class Jobs {{
                @Async open fun work(id: Int) = {value}
                private fun count(): Int = 1
                private fun nothing() {{}}
                private fun future(): CompletableFuture<Int> = CompletableFuture()
                private fun <T> same(it: T): T = it\n}}\n"
        );
        let application = inspect(&[SHOP, ("src/main/kotlin/Jobs.kt", &source)]);
        assert_eq!(
            finding_ids(&application).contains(&"illegal-return-type"),
            is_illegal,
            "{value}"
        );
    }
}
