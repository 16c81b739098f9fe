use super::*;

const BOOT: &str = "<groupId>org.springframework.boot</groupId>";

fn pom(name: &str, body: &str) -> String {
    format!(
        "<project xmlns='http://maven.apache.org/POM/4.0.0'><groupId>shop</groupId>\
         <artifactId>{name}</artifactId><version>1.0</version>{body}</project>"
    )
}

fn parent(name: &str) -> String {
    format!("<parent><groupId>shop</groupId><artifactId>{name}</artifactId></parent>")
}

fn boot_parent(version: &str) -> String {
    format!(
        "<parent>{BOOT}<artifactId>spring-boot-starter-parent</artifactId><version>{version}</version></parent>"
    )
}

/// Each is an artifact of our own group, with further elements.
fn needs(dependencies: &[(&str, &str)]) -> String {
    let each = dependencies.iter().map(|(name, more)| {
        format!("<dependency><groupId>${{project.groupId}}</groupId><artifactId>{name}</artifactId>{more}</dependency>")
    });
    format!("<dependencies>{}</dependencies>", each.collect::<String>())
}

fn spring(group: &str, name: &str, more: &str) -> String {
    format!(
        "<dependencies><dependency>{group}<artifactId>{name}</artifactId>{more}</dependency></dependencies>"
    )
}

fn managed(dependencies: &str) -> String {
    format!("<dependencyManagement>{dependencies}</dependencyManagement>")
}

fn boot_bom(version: &str) -> String {
    managed(&spring(
        BOOT,
        "spring-boot-dependencies",
        &format!("<version>{version}</version><scope>import</scope>"),
    ))
}

#[test]
fn boots_version_comes_through_parents_and_beats_an_import() {
    let modules = modules(&[
        (
            "build/parent/pom.xml",
            &pom("top", &boot_parent("2.1.5.RELEASE")),
        ),
        ("pom.xml", &pom("root", &parent("top"))),
        (
            "a/pom.xml",
            &pom("a", &(parent("root") + &boot_bom("2.7.0"))),
        ),
    ]);
    assert_eq!(modules.boot_of("a").unwrap(), "2.1.5");
}

#[test]
fn a_local_bom_is_read_with_its_own_properties() {
    let import = managed(&needs(&[("bom", "<scope>import</scope>")]));
    let boot = |version| format!("<properties><boot>{version}</boot></properties>");
    let modules = modules(&[
        (
            "bom/pom.xml",
            &pom("bom", &(boot("3.4.1") + &boot_bom("${boot}"))),
        ),
        ("a/pom.xml", &pom("a", &(boot("1.0.0") + &import))),
        ("b/pom.xml", &pom("b", &(boot("3.5.0") + &parent("bom")))),
    ]);
    assert_eq!(modules.boot_of("a").unwrap(), "3.4.1");
    assert_eq!(modules.boot_of("b").unwrap(), "3.5.0");
}

#[test]
fn an_unsettled_version_is_not_guessed() {
    let starter = |more| spring(BOOT, "spring-boot-starter", more);
    let old = needs(&[("old", "")]);
    let modules = modules(&[
        (
            "old/pom.xml",
            &pom("old", &starter("<version>2.3.0</version>")),
        ),
        ("new/pom.xml", &pom("new", &boot_parent("3.3.0"))),
        ("user/pom.xml", &pom("user", &old)),
        (
            "both/pom.xml",
            &pom("both", &needs(&[("old", ""), ("new", "")])),
        ),
        (
            "company/pom.xml",
            &pom("company", &(parent("elsewhere") + &starter("") + &old)),
        ),
        (
            "undefined/pom.xml",
            &pom("undefined", &(boot_bom("${boot}") + &old)),
        ),
    ]);
    assert_eq!(modules.boot_of("user").unwrap(), "2.3.0");
    for dir in ["both", "company", "undefined"] {
        assert_eq!(
            (modules.at(dir).has_boot, modules.boot_of(dir)),
            (true, None),
            "{dir}"
        );
    }
}

#[test]
fn plain_spring_has_only_a_framework_version() {
    let context = spring(
        "<groupId>org.springframework</groupId>",
        "spring-context",
        "<version>4.3.2.RELEASE</version>",
    );
    let modules = modules(&[("pom.xml", &pom("a", &context))]);
    assert!(!modules.at("").has_boot);
    assert_eq!(modules.at("").framework, Some(Version::new(4, 3, 2)));
}

#[test]
fn a_module_is_built_if_it_is_listed_or_needed() {
    let listing = "<packaging>pom</packaging><modules><module>./a/</module><!-- <module>off</module> --></modules>\
        <profiles><profile><modules><module>extra/pom.xml</module></modules></profile></profiles>";
    let modules = modules(&[
        ("pom.xml", &pom("root", listing)),
        ("a/pom.xml", &pom("a", &needs(&[("installed", "")]))),
        ("extra/pom.xml", &pom("extra", "")),
        ("installed/pom.xml", &pom("installed", "")),
        (
            "off/pom.xml",
            &pom(
                "off",
                "<packaging>pom</packaging><modules><module>b</module></modules>",
            ),
        ),
        ("off/b/pom.xml", &pom("b", "")),
    ]);
    assert_eq!(modules.unbuilt(), ["off", "off/b"]);
}

#[test]
fn the_class_path_follows_scopes_and_exclusions() {
    let without = |name| {
        format!(
            "<exclusions><exclusion><groupId>*</groupId><artifactId>{name}</artifactId></exclusion></exclusions>"
        )
    };
    let app = needs(&[("a", &without("excluded")), ("b", ""), ("tested", "")]);
    let tested = managed(&needs(&[("tested", "<scope>test</scope>")]));
    let a = needs(&[
        ("b", ""),
        ("deep", ""),
        ("optional", "<optional>true</optional>"),
        ("provided", "<scope>provided</scope>"),
        ("hidden-library", "<optional>true</optional>"),
        ("library", ""),
    ]);
    let mut files = vec![
        ("app", pom("app", &(app + &tested))),
        ("a", pom("a", &a)),
        (
            "deep",
            pom("deep", &needs(&[("excluded", ""), ("app", "")])),
        ),
    ];
    files.extend(
        ["b", "tested", "optional", "provided", "excluded"].map(|name| (name, pom(name, ""))),
    );
    let files = files
        .into_iter()
        .map(|(dir, text)| (format!("{dir}/pom.xml"), text));
    let modules = Modules::new(&files.collect(), &mut Vec::new());
    assert_eq!(modules.class_path_of("app"), ["app", "a", "deep", "b"]);
    assert_eq!(
        modules.class_path_of("a"),
        ["a", "b", "deep", "excluded", "app", "optional", "provided"]
    );
    assert_eq!(modules.libraries_of("a"), ["hidden-library", "library"]);
    assert_eq!(
        modules.class_path_libraries(modules.by_dir["app"]),
        BTreeSet::from(["library"])
    );
}

#[test]
fn reused_coordinates_mean_the_nearest_module() {
    let (app, core) = (pom("app", &needs(&[("core", "")])), pom("core", ""));
    let modules = modules(&[
        ("one/app/pom.xml", &app),
        ("one/core/pom.xml", &core),
        ("two/app/pom.xml", &app),
        ("two/core/pom.xml", &core),
    ]);
    assert_eq!(modules.class_path_of("one/app"), ["one/app", "one/core"]);
    assert_eq!(modules.class_path_of("two/app"), ["two/app", "two/core"]);
}

#[test]
fn a_child_inherits_properties_resources_plugins_and_dependencies() {
    let root = "<properties><env>none</env><java.version>1.8</java.version><tag>${env}-${project.artifactId}</tag></properties>
        <profiles>
          <profile><activation><activeByDefault>true</activeByDefault></activation><properties><env>dev</env></properties></profile>
          <profile><properties><env>prod</env></properties></profile>
        </profiles>
        <build>
          <resources><resource><directory>${project.basedir}/conf/${env}</directory></resource></resources>
          <plugins><plugin><artifactId>kotlin-maven-plugin</artifactId>
            <configuration><compilerPlugins><plugin>spring</plugin></compilerPlugins></configuration>
          </plugin></plugins>
        </build>";
    let modules = modules(&[
        ("pom.xml", &pom("root", &(needs(&[("library", "")]) + root))),
        ("a/pom.xml", &pom("a", &parent("root"))),
    ]);
    let module = modules.at("a");
    assert_eq!(module.properties["tag"], "dev-a");
    assert_eq!(module.resource_dirs, ["a/conf/dev"]);
    assert_eq!((module.java, module.opens_kotlin_classes), (Some(8), true));
    assert_eq!(modules.libraries_of("a"), ["library"]);
}

#[test]
fn cycles_and_doubling_properties_come_to_an_end() {
    let doubling: String = (0..60)
        .map(|n| format!("<p{n}>${{p{0}}}${{p{0}}}</p{n}>", n + 1))
        .collect();
    let properties = format!("<properties>{doubling}<p60>x</p60><own>${{own}}</own></properties>");
    let modules = modules(&[
        ("a/pom.xml", &pom("a", &(parent("b") + &properties))),
        ("b/pom.xml", &pom("b", &parent("a"))),
    ]);
    let properties = &modules.at("b").properties;
    assert_eq!(
        (properties["own"].as_str(), properties["p58"].as_str()),
        ("${own}", "xxxx")
    );
    assert!(properties["p0"].len() <= MAX_VALUE_BYTES);
}
