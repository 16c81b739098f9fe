//! Finding, reading and indexing files, on real folders.

use std::fs;
use std::path::Path;

use tempfile::TempDir;

use super::file::MAX_FILE_MIB;
use super::walk::MAX_FOLDER_DEPTH;
use super::{Language, SourceFile, Sources};

fn write(root: &Path, path: &str, content: impl AsRef<[u8]>) {
    let path = root.join(path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

fn project(files: &[(&str, &str)]) -> TempDir {
    let root = TempDir::new().unwrap();
    for (path, text) in files {
        write(root.path(), path, text);
    }
    root
}

fn empty_files(paths: &[&str]) -> TempDir {
    project(&Vec::from_iter(paths.iter().map(|path| (*path, ""))))
}

fn read(root: &TempDir) -> Sources {
    Sources::read(root.path()).unwrap()
}

fn paths<'a>(files: impl IntoIterator<Item = &'a SourceFile>) -> Vec<&'a str> {
    files.into_iter().map(|it| it.path.as_str()).collect()
}

fn skipped(sources: &Sources) -> Vec<String> {
    let skipped = sources.skipped().into_iter();
    skipped
        .map(|it| format!("{}: {}", it.path, it.reason))
        .collect()
}

#[test]
fn only_production_code_is_read() {
    let code = [
        "build/src/main/java/A.java",
        "plain/src/com/test/A.java",
        "src/latest/kotlin/A.kt",
        "src/main/java/com/build/A.java",
        "src/main/java/com/src/test/A.java",
        "src/main/java/com/test/target/A.java",
        "src/web/src/main/java/A.java",
    ];
    let others = [
        "app/build.gradle.kts",
        "gradle/libs.versions.toml",
        "pom.xml",
        "src/main/resources/META-INF/spring.factories",
        "src/main/resources/META-INF/spring/a.imports",
        "src/main/resources/build/beans.xml",
        "src/web/pom.xml",
    ];
    let unwanted = [
        ".idea/a.xml",
        "app/bin/main/A.java",
        "app/build/generated/A.java",
        "src/integration-test/java/A.java",
        "src/it/A.java",
        "src/main/java/._A.java",
        "src/main/resources/archetype-resources/pom.xml",
        "src/main/resources/templates/A.java",
        "src/test/resources/beans.xml",
        "src/testFixtures/java/A.java",
        "src/web/src/test/java/A.java",
        "target/classes/beans.xml",
        "web/node_modules/a/A.java",
    ];
    let sources = read(&empty_files(&[&code[..], &others, &unwanted].concat()));
    assert_eq!(paths(&sources.files), code);
    assert_eq!(sources.other_files, others);
    assert_eq!(sources.skipped(), []);
    let kotlin = &sources.files[2];
    assert_eq!((kotlin.index, kotlin.language), (2, Language::Kotlin));
}

#[test]
fn the_projects_own_gitignore_files_hide_all_but_packages() {
    let root = empty_files(&[
        "app/log/A.java",
        "app/m/Gone.java",
        "app/m/KeptGen.java",
        "app/m/a/Gone.java",
        "app/src/main/java/log/A.java",
        "app/src/main/java/log/AGen.java",
    ]);
    write(root.path(), ".gitignore", "*.java");
    write(
        root.path(),
        "app/.gitignore",
        "\u{feff}log/\r\n*Gen.java\r\n[",
    );
    write(root.path(), "app/m/.gitignore", "!KeptGen.java\n/Gone.java");
    let sources = Sources::read(&root.path().join("app")).unwrap();
    let expected = [
        "m/KeptGen.java",
        "m/a/Gone.java",
        "src/main/java/log/A.java",
    ];
    assert_eq!(paths(&sources.files), expected);
}

#[cfg(unix)]
#[test]
fn a_link_is_followed_and_no_file_is_read_twice() {
    use std::os::unix::fs::symlink;
    let elsewhere = empty_files(&["main/java/B.java", "test/java/T.java"]);
    let root = empty_files(&["a/src/main/pom", "b/pom.xml", "shared/A.java"]);
    symlink("../../../shared", root.path().join("a/src/main/java")).unwrap();
    symlink(elsewhere.path(), root.path().join("b/src")).unwrap();
    symlink("shared/A.java", root.path().join("Again.java")).unwrap();
    let sources = read(&root);
    assert_eq!(
        paths(&sources.files),
        ["a/src/main/java/A.java", "b/src/main/java/B.java"]
    );
    assert_eq!(sources.skipped(), []);
}

#[cfg(unix)]
#[test]
fn bad_links_and_special_files_are_named() {
    let root = empty_files(&["a/A.java", "b/B.java"]);
    for (link, target) in [
        ("a/up", ".."),
        ("a/across", "../b"),
        ("b/across", "../a"),
        ("Gone.java", "nowhere"),
        ("Self.java", "Self.java"),
    ] {
        std::os::unix::fs::symlink(target, root.path().join(link)).unwrap();
    }
    let mut mkfifo = std::process::Command::new("mkfifo");
    mkfifo
        .args(["Pipe.java", "pipe.xml", ".gitignore"])
        .current_dir(&root);
    assert!(mkfifo.status().unwrap().success());
    let sources = read(&root);
    assert_eq!(paths(&sources.files), ["a/A.java", "b/B.java"]);
    let expected = [
        ".gitignore: it is not a regular file",
        "Gone.java: it is a link that cannot be followed",
        "Pipe.java: it is not a regular file",
        "Self.java: it is a link that cannot be followed",
        "a/up: it is a link to a folder above it",
        "b/across/up: it is a link to a folder above it",
        "pipe.xml: it is not a regular file",
    ];
    let skipped = skipped(&sources);
    assert_eq!(skipped.len(), expected.len(), "{skipped:?}");
    for (line, start) in skipped.iter().zip(expected) {
        assert!(line.starts_with(start), "{line}");
    }
}

#[test]
fn what_is_past_a_limit_is_named() {
    let deepest = "d/".repeat(MAX_FOLDER_DEPTH);
    let root = empty_files(&[&format!("{deepest}A.java"), &format!("{deepest}d/B.java")]);
    let padding = " ".repeat((MAX_FILE_MIB as usize) << 20);
    write(
        root.path(),
        "Huge.java",
        format!("class Huge {{}}{padding}"),
    );
    let sources = read(&root);
    assert_eq!(paths(&sources.files), [format!("{deepest}A.java")]);
    assert_eq!(
        skipped(&sources),
        [
            "Huge.java: it is larger than the limit of 2 MiB".into(),
            format!("{deepest}d: it is deeper than the limit of 64 folders"),
        ]
    );
}

#[test]
fn a_root_that_is_no_folder_is_an_error() {
    let root = empty_files(&["A.java"]);
    for name in ["A.java", "absent"] {
        let error = Sources::read(&root.path().join(name))
            .unwrap_err()
            .to_string();
        assert!(
            error.starts_with("cannot read") && error.ends_with(name),
            "{error}"
        );
    }
}

#[test]
fn every_way_of_saving_a_file_gives_the_same_facts() {
    let clean = "package a;\n// 线程池\nclass A {\n  String b = \"c\";\n}\n";
    let utf16 = format!("\u{feff}{clean}");
    let variants: [Vec<u8>; 7] = [
        format!("\u{feff}{clean}").into(),
        clean.replace('\n', "\r\n").into(),
        clean.replace('\n', "\r").into(),
        utf16.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        utf16.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        encoding_rs::GBK.encode(clean).0.into(),
        encoding_rs::WINDOWS_1252
            .encode(&clean.replace("线程池", "café"))
            .0
            .into(),
    ];
    let root = project(&[("A.java", clean)]);
    let facts = || format!("{:?}", read(&root).files[0].unit().unwrap());
    let expected = facts();
    for bytes in variants {
        write(root.path(), "A.java", bytes);
        assert_eq!(facts(), expected);
    }
}

#[test]
fn the_index_knows_whole_words_wherever_they_stand() {
    let root = project(&[("Other.java", "NotAsync Async2 Async_ $Async Asyncé async")]);
    // The scan takes 64 bytes at a time.
    for offset in 0..70 {
        write(
            root.path(),
            &format!("{offset}.java"),
            " ".repeat(offset) + "@Async Async",
        );
    }
    let sources = read(&root);
    assert_eq!(
        paths(sources.mentioning("Async")),
        paths(&sources.files[..70])
    );
    assert_eq!(
        Vec::from_iter(sources.words()),
        ["Async", "Async2", "Async_", "Asyncé", "NotAsync"]
    );
}

#[test]
fn the_index_knows_where_a_type_may_be_declared() {
    let sources = read(&project(&[
        (
            "A.java",
            "class\n  A { @interface B {} enum lower {} record C() {} }",
        ),
        ("D.kt", "object D; class `E`"),
        ("F.java", "f(A.class, B.class, C.N);"),
    ]));
    for (names, path) in [
        (&["A", "B", "lower", "C"][..], "A.java"),
        (&["D", "E"], "D.kt"),
    ] {
        for name in names {
            assert_eq!(paths(sources.declaring(name)), [path], "{name}");
        }
    }
}

#[test]
fn the_package_is_found_without_parsing() {
    for (text, package) in [
        ("/* package no; */ // package no;\npackage a.b;", "a.b"),
        (
            "@file:JvmName(\"package no\")\npackage a.b\n\nclass A",
            "a.b",
        ),
        ("import a.B; class A { String s = \"package no;\"; }", ""),
        ("/* package no", ""),
    ] {
        let file = SourceFile::new("A".into(), 0, Language::Java, text.into());
        assert_eq!(file.package(), package);
    }
}

#[test]
fn a_file_that_does_not_parse_is_named_once_it_is_needed() {
    let sources = read(&project(&[
        ("A.java", "class A {}"),
        ("B.java", "class B {\n int = 1; }"),
    ]));
    assert_eq!(sources.skipped(), []);
    sources.parse_all(&Vec::from_iter(&sources.files));
    assert_eq!(skipped(&sources), ["B.java: line 2 does not parse"]);
    assert!(sources.files[0].unit().is_some() && sources.files[1].unit().is_none());
}

#[test]
fn only_a_beans_file_is_read_as_xml_or_named() {
    let huge = format!("<data>{}", " ".repeat(3 << 20));
    let root = project(&[
        ("bad.xml", "<beans>\n<bean></beans>"),
        (
            "good.xml",
            "<?xml version='1.0' encoding='GBK'?><!-- <a> --><beans><bean/></beans>",
        ),
        ("huge.xml", &huge),
        ("other.xml", "<!-- <beans> --><mapper><beans>"),
    ]);
    let sources = read(&root);
    let counts = sources
        .other_files
        .iter()
        .map(|path| sources.xml(path).map(<[_]>::len));
    assert_eq!(Vec::from_iter(counts), [None, Some(1), None, None]);
    assert_eq!(skipped(&sources), ["bad.xml: line 2 does not parse"]);
}
