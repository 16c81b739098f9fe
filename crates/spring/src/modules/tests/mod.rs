mod gradle;
mod maven;

use super::*;

/// Reads files that are only in memory.
fn read_with_notes(files: &[(&str, &str)]) -> (Modules, Vec<String>) {
    let files = files.iter().map(|&(path, text)| (path.into(), text.into()));
    let mut notes = Vec::new();
    (Modules::new(&files.collect(), &mut notes), notes)
}

fn modules(files: &[(&str, &str)]) -> Modules {
    let (modules, notes) = read_with_notes(files);
    assert_eq!(notes, [""; 0]);
    modules
}

impl Modules {
    fn at(&self, dir: &str) -> &Module {
        &self.all[self.by_dir[dir]]
    }

    fn boot_of(&self, dir: &str) -> Option<String> {
        self.at(dir).boot.map(|version| version.to_string())
    }

    fn class_path_of(&self, dir: &str) -> Vec<&str> {
        let class_path = self.class_path(self.by_dir[dir]);
        class_path
            .into_iter()
            .map(|at| self.all[at].dir.as_str())
            .collect()
    }

    fn libraries_of(&self, dir: &str) -> Vec<&str> {
        self.at(dir).libraries.iter().map(String::as_str).collect()
    }

    fn unbuilt(&self) -> Vec<&str> {
        let unbuilt = self.all.iter().filter(|module| !module.is_built);
        unbuilt.map(|module| module.dir.as_str()).collect()
    }
}

#[test]
fn a_version_drops_its_qualifier_and_refuses_a_range() {
    for (text, expected) in [
        ("3", "3.0.0"),
        ("3.4", "3.4.0"),
        ("2.1.5.RELEASE", "2.1.5"),
        ("4.0.0-M1", "4.0.0"),
    ] {
        assert_eq!(text.parse::<Version>().unwrap().to_string(), expected);
    }
    for text in ["", "latest", "3.+", "3.x", "[3,4)", "${boot}", "3..1"] {
        assert!(text.parse::<Version>().is_err(), "{text}");
    }
    assert!(Version::new(2, 10, 0) > Version::new(2, 9, 9));
}

#[test]
fn a_file_belongs_to_the_deepest_module_or_to_the_root() {
    let modules = modules(&[("a/pom.xml", "<project/>"), ("a/b/build.gradle", "")]);
    let owner = |path| modules.all[modules.owner(path)].dir.as_str();
    assert_eq!(owner("a/b/src/X.java"), "a/b");
    assert_eq!(owner("a/bc/X.java"), "a");
    assert_eq!(owner("X.java"), "");
    assert_eq!(modules.at("").resource_dirs, ["src/main/resources"]);
    assert_eq!(modules.unbuilt(), [""; 0]);
}

#[test]
fn files_are_read_from_disk_and_unreadable_ones_are_named() {
    let root = tempfile::tempdir().unwrap();
    let files = [
        (
            "pom.xml",
            "\u{feff}<?xml version='1.0'?>\r\n<project><properties><a>b</a></properties></project>"
                .into(),
        ),
        ("src/main/resources/template/pom.xml", "<#if>".into()),
        ("huge/pom.xml", " ".repeat(5 << 20)),
    ];
    let mut paths = vec![PathBuf::from("missing/pom.xml")];
    for (path, text) in files {
        let file = root.path().join(path);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, text).unwrap();
        paths.push(path.into());
    }
    let mut notes = Vec::new();
    let modules = read(root.path(), &paths, &mut notes);
    assert_eq!(modules.all.len(), 1);
    assert_eq!(modules.at("").properties["a"], "b");
    assert_eq!(notes.len(), 2, "{notes:?}");
    assert!(notes[0].contains("missing") && notes[1].contains("larger than the limit"));
}

#[test]
fn broken_and_deeply_nested_files_are_named_and_the_rest_is_read() {
    let deep_xml = format!("{}{}", "<a>".repeat(200_000), "</a>".repeat(200_000));
    let (modules, notes) = read_with_notes(&[
        ("a/pom.xml", "<project><modules>"),
        (
            "b/pom.xml",
            "<!DOCTYPE p [<!ENTITY e 'x'>]><project>&e;</project>",
        ),
        ("c/pom.xml", &deep_xml),
        ("d/build.gradle", &"a {".repeat(200_000)),
        (
            "d/gradle/libs.versions.toml",
            &format!("a = {}", "[".repeat(200_000)),
        ),
        (
            "e/build.gradle",
            "plugins { id 'org.springframework.boot' version '3.1.0' }",
        ),
    ]);
    let named: Vec<_> = notes
        .iter()
        .filter_map(|note| note.split(' ').next())
        .collect();
    assert_eq!(
        named,
        [
            "a/pom.xml",
            "b/pom.xml",
            "d/build.gradle",
            "d/gradle/libs.versions.toml"
        ]
    );
    assert_eq!(modules.boot_of("e").unwrap(), "3.1.0");
}

#[test]
fn any_mixture_of_syntax_leaves_a_root_module() {
    let pieces: Vec<_> = "{ } ( ) [ ] \" ' ` \"\"\" \\ $ ${ / * \n , : = + é 中 . .. x if else configure \
        project include dependencies api exclude plugins id version apply from subprojects ':a' .projectDir"
        .split(' ')
        .collect();
    let mut random = fastrand::Rng::with_seed(31);
    for _ in 0..3_000 {
        let mut text = String::new();
        for _ in 0..random.usize(..30) {
            text += pieces[random.usize(..pieces.len())];
            text += if random.bool() { " " } else { "" };
        }
        let files =
            ["settings.gradle", "build.gradle", "a/build.gradle"].map(|path| (path, text.as_str()));
        assert_eq!(read_with_notes(&files).0.class_path_of("")[0], "", "{text}");
    }
}
