use std::collections::BTreeMap;
use std::fs;

use anyhow::Result;
use tempfile::TempDir;

use super::{ClassPath, Diagnostics, Environment, load_class_path};

/// The roots are `app/` and then `lib/`, and the working directory is `run/`.
struct Project(TempDir);

impl Project {
    fn of(files: &[(impl AsRef<str>, impl AsRef<str>)]) -> Self {
        let directory = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = directory.path().join(name.as_ref());
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text.as_ref()).unwrap();
        }
        Self(directory)
    }

    fn class_path(&self) -> ClassPath<'_> {
        let base = self.0.path();
        ClassPath {
            base,
            roots: vec![base.join("app"), base.join("lib")],
            working_dir: Some(base.join("run")),
            build_properties: map("env=prod db.password=hunter2"),
        }
    }

    fn load(&self, variables: &str) -> Result<(Environment, Diagnostics)> {
        let mut diagnostics = Diagnostics::default();
        let environment =
            load_class_path(&self.class_path(), &[], map(variables), &mut diagnostics)?;
        Ok((environment, diagnostics))
    }
}

fn map(pairs: &str) -> BTreeMap<String, String> {
    let pairs = pairs
        .split_whitespace()
        .map(|pair| pair.split_once('=').unwrap());
    pairs
        .map(|(name, value)| (name.into(), value.into()))
        .collect()
}

fn load(files: &[(&str, &str)]) -> Environment {
    Project::of(files).load("").unwrap().0
}

fn resolve(environment: &Environment, text: &str) -> String {
    environment.resolve_text(text).unwrap().text
}

#[test]
fn each_place_overrides_those_before_it() {
    let mut files = vec![
        ("lib/bootstrap.yml", ""),
        ("lib/application.yml", ""),
        ("app/application.yml", "spring.config.import: more.yml"),
        ("app/more.yml", ""),
        ("app/application.properties", ""),
        ("app/config/application.yml", ""),
        ("app/application-a.yml", ""),
        ("app/config/application-a.yml", ""),
        ("app/application-b.yml", ""),
        ("app/more-a.yml", ""),
        ("run/application.yml", ""),
        ("run/config/application.yml", ""),
        ("run/config/x/application.yml", ""),
        ("run/config/y/application.yml", ""),
        ("run/application-a.yml", ""),
    ];
    while let Some((winner, _)) = files.last() {
        let texts = files
            .iter()
            .map(|(name, more)| (name, format!("key: 1\n{more}")));
        let project = Project::of(&Vec::from_iter(texts));
        let (environment, _) = project.load("SPRING_PROFILES_ACTIVE=a,b").unwrap();
        let origin = environment.get("key").unwrap().origin;
        assert_eq!(origin.to_string(), format!("{winner}:1"));
        files.pop();
    }
}

#[test]
fn imports_take_hints_trees_variables_and_placeholders_and_end_their_cycles() {
    let imports = "folder: parts\nspring.config.import:
    - classpath:${folder}/a.yml
    - optional:file:.env[.properties]
    - configtree:mounted/*/
    - env:MORE
    - optional:absent.yml";
    let project = Project::of(&[
        ("app/application.yml", imports),
        ("lib/parts/a.yml", "a: 1\nspring.config.import: b.yml"),
        (
            "lib/parts/b.yml",
            "b: 2\nspring.config.import: a.yml, ../parts/b.yml",
        ),
        ("run/.env", "C=3"),
        ("run/mounted/pool/d/size", "4\n"),
    ]);
    let (environment, diagnostics) = project.load("MORE=e=5").unwrap();
    assert_eq!(resolve(&environment, "${a}${b}${C}${d.size}${e}"), "12345");
    assert!(environment.unread_source().is_none() && diagnostics.missing_imports.is_empty());
    assert!(environment.has_keys_below("d") && !environment.has_keys_below("a"));
}

#[test]
fn variables_choose_the_names_and_places() {
    let project = Project::of(&[
        ("app/application.yml", "a: default"),
        ("app/shop.yml", "a: shop"),
        ("run/etc/application.yml", "b: etc"),
    ]);
    for (variables, expected) in [
        ("SPRING_CONFIG_NAME=shop", "shop -"),
        ("SPRING_CONFIG_LOCATION=etc/", "- etc"),
        ("SPRING_CONFIG_ADDITIONAL_LOCATION=file:etc/", "default etc"),
        ("SPRING_CONFIG_IMPORT=classpath:shop.yml", "shop -"),
    ] {
        let (environment, _) = project.load(variables).unwrap();
        assert_eq!(
            resolve(&environment, "${a:-} ${b:-}"),
            expected,
            "{variables}"
        );
    }
}

#[test]
fn the_build_and_bootstrap_files_choose_profiles() {
    let environment = load(&[
        (
            "app/bootstrap.yml",
            "spring.profiles.active: @env@\np: '@db.password@'",
        ),
        ("app/bootstrap-prod.yml", "a: 1"),
        ("app/application-test.yml", ""),
        (
            "app/application.yml",
            "spring.profiles.group: {prod: eu, live: us}\n---\nspring.config.activate.on-profile: x & !y",
        ),
    ]);
    assert_eq!(environment.active_profiles(), ["prod", "eu"]);
    assert_eq!(resolve(&environment, "${a}"), "1");
    assert_eq!(&*environment.get("p").unwrap().value, "@db.password@");
    assert_eq!(
        ["eu & !us", "us", "a & b | c"].map(|text| environment.accepts_profiles(text)),
        [Some(true), Some(false), None]
    );
    assert_eq!(
        Vec::from_iter(environment.mentioned_profiles()),
        ["eu", "live", "prod", "test", "us", "x", "y"]
    );
    assert_eq!(load(&[]).active_profiles(), ["default"]);
}

#[test]
fn a_source_that_cannot_be_read_is_named() {
    let unsettled = Some("the files of a profile that is not settled");
    for (file, text, expected) in [
        (
            "application",
            "spring.config.import: optional:nacos:${name}.yml",
            Some("Nacos"),
        ),
        (
            "application",
            "spring.config.import: 'vault:'",
            Some("Vault"),
        ),
        (
            "application",
            "spring.config.import: sm://x",
            Some("an import that is no file"),
        ),
        (
            "application",
            "spring.config.import: gone.yml",
            Some("an imported file that is not here"),
        ),
        (
            "application",
            "spring.config.import: optional:gone.yml",
            None,
        ),
        (
            "application",
            "spring.config.import: 'optional:configserver:'\nspring.cloud.config.enabled: false",
            None,
        ),
        (
            "application",
            "spring.config.import: nacos:a\nspring.config.activate.on-profile: prod",
            None,
        ),
        ("application", "spring.cloud.nacos.server-addr: a", None),
        (
            "application",
            "apollo.bootstrap.enabled: true",
            Some("Apollo"),
        ),
        ("application", "apollo.bootstrap.enabled: false", None),
        (
            "application",
            "spring.profiles.active: @unknown@",
            unsettled,
        ),
        ("application", "spring.profiles.active: ${UNSET}", unsettled),
        (
            "application",
            "size: {{ size }}",
            Some("the values of a template"),
        ),
        (
            "bootstrap",
            "spring.cloud.config.uri: a",
            Some("a config server"),
        ),
        (
            "bootstrap",
            "spring.cloud.nacos.server-addr: a",
            Some("Nacos"),
        ),
        (
            "bootstrap",
            "spring.cloud.nacos.config.shared-configs: [a]",
            Some("Nacos"),
        ),
        (
            "bootstrap",
            "spring.cloud.nacos.config: {group: a, enabled: false}",
            None,
        ),
    ] {
        let environment = load(&[(&format!("app/{file}.yml"), text)]);
        let name = environment.unread_source().map(|source| &*source.name);
        assert_eq!(name, expected, "{text}");
    }
}

#[test]
fn property_sources_lose_to_boots_files_and_to_later_ones() {
    let project = Project::of(&[
        ("app/application.yml", "a: boot\nfolder: conf"),
        ("app/conf/x.properties", "a=x\nb=x\nc=x"),
        ("lib/conf/x.properties", "d=hidden"),
        ("lib/conf/deep/y.properties", "b=y"),
    ]);
    let (mut environment, mut diagnostics) = project.load("").unwrap();
    let mut add = |location| {
        let is_found =
            environment.add_property_source(&project.class_path(), location, &mut diagnostics);
        (is_found, resolve(&environment, "${a} ${b} ${c} ${d:-}"))
    };
    assert_eq!(
        add("classpath:${folder}/x.properties"),
        (true, "boot x x -".into())
    );
    assert_eq!(
        add("gone.properties, classpath:**/y.properties"),
        (false, "boot y x -".into())
    );
    assert_eq!(
        add("classpath*:conf/*.properties"),
        (true, "boot x x hidden".into())
    );
}

#[test]
fn an_older_boot_accepts_the_older_profile_key() {
    let project = Project::of(&[("app/application.yml", "spring.profiles: dev")]);
    let (_, mut diagnostics) = project.load("").unwrap();
    diagnostics.keep_problems_of_boot(3, 0);
    assert_eq!(diagnostics.problems.len(), 1);
    diagnostics.keep_problems_of_boot(2, 7);
    assert!(diagnostics.problems.is_empty());
}

#[test]
fn imports_past_a_limit_are_refused() {
    let import = |list: &str| {
        (
            "app/application.yml".to_owned(),
            format!("spring.config.import: {list}"),
        )
    };
    let chain = (0..40).map(|n| {
        (
            format!("app/{n}.yml"),
            format!("spring.config.import: {}.yml", n + 1),
        )
    });
    let tree = (0..1000).map(|n| (format!("run/tree/{n}"), String::new()));
    let large = (0..5).map(|n| (format!("run/tree/{n}"), "x".repeat(7 << 20)));
    for (mut files, list, limit) in [
        (Vec::from_iter(chain), "0.yml", "limit of 32 files"),
        (
            Vec::from_iter(tree),
            "configtree:tree/",
            "limit of 1000 files",
        ),
        (Vec::from_iter(large), "configtree:tree/", "limit of 32 MiB"),
        (
            Vec::new(),
            &"optional:a.yml,".repeat(1001),
            "limit of 1000 locations",
        ),
    ] {
        files.push(import(list));
        let error = Project::of(&files).load("").err().unwrap().to_string();
        assert!(error.contains(limit), "{error}");
    }
}

#[cfg(unix)]
#[test]
fn a_link_loop_ends_and_a_device_is_not_read() {
    let project = Project::of(&[
        (
            "app/application.yml",
            "spring.config.import: configtree:tree/",
        ),
        ("run/tree/a", "1"),
    ]);
    for (target, link) in [(".", "run/tree/loop"), ("/dev/null", "run/tree/device")] {
        std::os::unix::fs::symlink(target, project.0.path().join(link)).unwrap();
    }
    let (environment, _) = project.load("").unwrap();
    assert_eq!(
        resolve(&environment, "${a} ${loop.a:-} ${device:-}"),
        "1 - -"
    );
}
