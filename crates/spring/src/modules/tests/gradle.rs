use super::*;

const APPLY: &str = "plugins { id 'org.springframework.boot' }";

#[test]
fn boots_version_is_found_wherever_a_build_states_it() {
    let catalog = "[versions]\nboot = '3.4.2'\n\
        [plugins]\nspring-boot = { id = 'org.springframework.boot', version.ref = 'boot' }\n\
        [libraries]\nbom = { module = 'org.springframework.boot:spring-boot-dependencies', version.ref = 'boot' }";
    let bom = "org.springframework.boot:spring-boot-dependencies";
    let plugin = "org.springframework.boot:spring-boot-gradle-plugin";
    let own_scripts = [
        "plugins { id 'org.springframework.boot' version '3.4.2' }".into(),
        "plugins {\n id(\"org.springframework.boot\").version(\"${property(\"boot\")}\")\n}".into(),
        "plugins { alias(libs.plugins.spring.boot) }".into(),
        "plugins { id(\"org.springframework.boot\") version libs.versions.boot.get() }".into(),
        "dependencies { implementation(platform(libs.bom)) }".into(),
        format!("val v by extra(\"3.4.2\")\ndependencies {{ api(enforcedPlatform(\"{bom}:$v\")) }}"),
        format!("ext.v = [\n a: '1',\n b: '3.4.2'\n]\ndependencyManagement {{ imports {{ mavenBom '{bom}:' + v.b }} }}"),
        format!("buildscript {{ ext {{ v = '3.4.2' }}\n dependencies {{ classpath(\"{plugin}:${{v}}\") }} }}\n{APPLY}"),
        "dependencies { compile group: 'org.springframework.boot',\n name: 'spring-boot-starter', version: boot }".into(),
    ];
    let settings = [
        "pluginManagement { plugins { id 'org.springframework.boot' version \"$boot\" } }".into(),
        "eachPlugin { if (requested.id.id == 'org.springframework.boot') { useVersion(boot) }\n if (other) { useVersion('1') } }".into(),
        format!("eachPlugin {{ useModule(\"{plugin}:$boot\") }}"),
    ];
    let cases = (own_scripts.iter().map(|script| ("", script.as_str()))).chain(
        settings
            .iter()
            .map(|settings: &String| (settings.as_str(), APPLY)),
    );
    for (settings, script) in cases {
        let modules = modules(&[
            ("settings.gradle", settings),
            ("build.gradle", script),
            ("gradle.properties", "boot = 3.4.2"),
            ("gradle/libs.versions.toml", catalog),
        ]);
        assert_eq!(
            modules.boot_of("").as_deref(),
            Some("3.4.2"),
            "{settings}{script}"
        );
    }
}

#[test]
fn a_computed_version_is_not_guessed() {
    let plugin = "plugins { id 'org.springframework.boot' version v }";
    for start in [
        "",
        "def v = System.getProperty('boot')",
        "def v = '3.+'",
        "def v = \"3.$minor\"",
        "if (ci) { v = '3.1.0' } else { v = '2.7.0' }",
    ] {
        let modules = modules(&[
            ("build.gradle", &format!("{start}\n{plugin}")),
            ("gradle.properties", "boot=1.0.0"),
        ]);
        assert_eq!(
            (modules.at("").has_boot, modules.boot_of("")),
            (true, None),
            "{start}"
        );
    }
}

#[test]
fn settings_decide_what_is_built_and_where() {
    let settings = r#"
        include ':app', 'shop:order-api',
            'moved'
        // include 'off'
        /* include 'off' */ println "include 'off' // {"
        project(':moved').projectDir = new File(rootDir, 'lib/elsewhere')"#;
    let app = "dependencies {
        implementation(projects.shop.orderApi)
        runtimeOnly project(path: ':moved')
        testImplementation project(':off')
    }";
    let files = |settings| {
        [
            ("settings.gradle", settings),
            ("app/build.gradle", app),
            ("shop/build.gradle", ""),
            ("off/build.gradle", ""),
        ]
    };
    let listed = modules(&files(settings));
    assert_eq!(
        listed.class_path_of("app"),
        ["app", "shop/order-api", "lib/elsewhere"]
    );
    assert_eq!(listed.unbuilt(), ["off"]);
    assert_eq!(
        modules(&files("rootDir.eachDir { include it.name }")).unbuilt(),
        [""; 0]
    );
}

#[test]
fn the_root_script_configures_the_projects_that_it_selects() {
    let root = "
        plugins { id 'org.springframework.boot' version '2.7.3' apply false }
        dependencies { api 'x:root-only:1' }
        allprojects { sourceCompatibility = JavaVersion.VERSION_11 }
        subprojects {
            if (project.name.endsWith('-app')) {
                apply plugin: 'org.springframework.boot'
            } else {
                dependencies { api 'x:not-app:1' }
            }
        }
        project(':web-app') { dependencies { api project(':core') } }
        configure(subprojects.findAll { it.name != 'core' }) { dependencies { api 'x:found:1' } }
        configure(subprojects - project(':web-app')) { dependencies { api 'x:left:1' } }
        configure(computed) { dependencies { api 'x:unknown:1' } }";
    let (modules, notes) = read_with_notes(&[
        ("settings.gradle", "include('web-app', 'core')"),
        ("build.gradle", root),
    ]);
    assert_eq!(modules.libraries_of(""), ["root-only"]);
    assert_eq!(modules.libraries_of("web-app"), ["found"]);
    assert_eq!(modules.libraries_of("core"), ["left", "not-app"]);
    assert_eq!(modules.class_path_of("web-app"), ["web-app", "core"]);
    assert_eq!(modules.boot_of("web-app").unwrap(), "2.7.3");
    assert_eq!(
        (modules.at("core").has_boot, modules.at("core").java),
        (false, Some(11))
    );
    assert!(matches!(&notes[..], [note] if note.starts_with("build.gradle computes")));
}

#[test]
fn convention_plugins_and_applied_scripts_count() {
    let convention = r#"
        plugins { id("org.springframework.boot"); kotlin("plugin.spring") }
        val release = "21"
        java { toolchain { languageVersion.set(JavaLanguageVersion.of(release.toInt())) } }
        kotlinOptions { languageVersion = "1.9" }"#;
    let modules = modules(&[
        ("settings.gradle.kts", r#"include("a", "b")"#),
        ("buildSrc/settings.gradle.kts", ""),
        (
            "buildSrc/build.gradle.kts",
            r#"dependencies { implementation("org.springframework.boot:spring-boot-gradle-plugin:4.0.1") }"#,
        ),
        (
            "buildSrc/src/main/kotlin/shop.service.gradle.kts",
            convention,
        ),
        ("a/build.gradle.kts", "plugins { id(\"shop.service\") }"),
        (
            "b/build.gradle",
            "apply from: \"$rootDir/gradle/shared.gradle\"",
        ),
        (
            "gradle/shared.gradle",
            "apply from: rootProject.file('gradle/shared.gradle')\nallOpen { annotation('org.springframework.stereotype.Component') }",
        ),
    ]);
    assert_eq!(modules.boot_of("a").unwrap(), "4.0.1");
    assert_eq!(modules.at("a").java, Some(21));
    assert_eq!(
        ["", "a", "b"].map(|dir| modules.at(dir).opens_kotlin_classes),
        [false, true, true]
    );
    assert_eq!(modules.unbuilt(), ["buildSrc"]);
}

#[test]
fn catalogs_name_libraries() {
    let settings = "versionCatalogs { create('more') { version('v', '5.3.9')\n library('the-context', 'org.springframework', 'spring-context').versionRef('v') } }";
    let catalog = "[libraries]\na-one = 'x:one:1'\ntwo = { group = 'x', name = 'two' }\n[bundles]\nboth = ['a-one', 'two']";
    let modules = modules(&[
        ("settings.gradle", settings),
        ("gradle/libs.versions.toml", catalog),
        (
            "build.gradle",
            "dependencies { api libs.bundles.both, more.the.context }",
        ),
    ]);
    assert_eq!(modules.libraries_of(""), ["one", "spring-context", "two"]);
    assert_eq!(modules.at("").framework, Some(Version::new(5, 3, 9)));
}

#[test]
fn the_class_path_follows_configurations_and_exclusions() {
    let app = "dependencies {
        implementation(project(':a')) { exclude group: 'shop', module: 'c' }
        implementation(project(':b')) { transitive = false }
    }";
    let modules = modules(&[
        ("settings.gradle", "include 'a', 'b', 'c', 'd', 'e', 'f'"),
        ("build.gradle", app),
        (
            "a/build.gradle",
            "dependencies { api project(':c'); compileOnly project(':d'); implementation project(':e') }",
        ),
        ("b/build.gradle", "dependencies { api project(':f') }"),
    ]);
    assert_eq!(modules.class_path_of(""), ["", "a", "b", "e"]);
}
