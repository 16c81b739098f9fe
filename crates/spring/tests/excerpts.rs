//! What is quoted of a source line. `SECRET` stands wherever a secret could.

use spring_reader::{Excerpts, Finding, Origin, RULES};

fn origin(name: &str, line: usize) -> Origin {
    let name = name.into();
    Origin::File { name, line }
}

fn with_file<T>(name: &str, text: &str, read: impl FnOnce(&mut Excerpts) -> T) -> T {
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join(name), text).unwrap();
    read(&mut Excerpts::new(directory.path()))
}

/// Every line as it is quoted.
fn quoted(name: &str, text: &str) -> String {
    with_file(name, text, |excerpts| {
        let lines = 1..=text.lines().count();
        let lines = lines.map(|line| excerpts.quote(&origin(name, line)).unwrap_or_default());
        Vec::from_iter(lines).join("\n")
    })
}

#[test]
fn java_keeps_its_code_and_qualifiers() {
    for (text, shown) in [
        (
            r#"f("a\"SECRET\\", '"', "", 'x'); // SECRET"#,
            r#"f("…", '…', "", '…');"#,
        ),
        (
            "a /* \"\nSECRET /* */ b(\"//SECRET\") / 2",
            "a\nb(\"…\") / 2",
        ),
        (
            "f(\"\"\"\n\"SECRET\\\"\"\"\nSECRET\"\"\", b)",
            "f(\"\"\"\n…\n…\"\"\", b)",
        ),
        (
            r#"@Async("mail") @Value("SECRET")"#,
            r#"@Async("mail") @Value("…")"#,
        ),
        (
            r#"@Bean(name = "io") @Async("${a:SECRET}")"#,
            r#"@Bean(name = "io") @Async("…")"#,
        ),
        (r"f(\u0022SECRET\u0022)", "f(…"),
        (r#"f("\u005c"SECRET")"#, r#"f("…""#),
        ("f(\"open);\ng(\"SECRET\")", "f(\"…\"\ng(\"…\")"),
        ("f(\"${\", \"SECRET}\")", "f(\"…\", \"…\")"),
    ] {
        assert_eq!(quoted("A.java", text), shown);
    }
    assert_eq!(quoted("A.java", &"é".repeat(500)), "é".repeat(120) + "…");
}

#[test]
fn kotlin_templates_raw_strings_and_nested_comments_are_masked_whole() {
    for (text, shown) in [
        (r#"f("${g("SECRET") { '"' }} SECRET", b)"#, r#"f("…", b)"#),
        (
            r#"f("\${", "SECRET}", $$"${", "SECRET}")"#,
            r#"f("…", "…", $$"…", "…")"#,
        ),
        (
            r#"f("""\""", """"SECRET"""", "SECRET")"#,
            r#"f("""…""", """…""", "…")"#,
        ),
        ("a /* /* */ SECRET */ b", "a  b"),
        (r#"fun `it's`() = f("'SECRET")"#, r#"fun `it's`() = f("…")"#),
    ] {
        assert_eq!(quoted("A.kt", text), shown);
    }
}

#[test]
fn xml_keeps_only_what_names_or_sizes_a_pool() {
    let sized =
        r#"<task:executor id="io" pool-size="2-4"/><property name="maxPoolSize" value="4"/>"#;
    for (text, shown) in [
        (sized, sized),
        (
            r#"<property name="pin" value="1234"/>"#,
            r#"<property name="pin" value="…"/>"#,
        ),
        (
            "<a b='>\nSECRET' id='${a:SECRET}'>SECRET</a>",
            "<a b='…\n…' id='…'>…</a>",
        ),
        (
            "<!-- <a\nSECRET --><b><![CDATA[<SECRET>]]></b>",
            "\n<b>…</b>",
        ),
    ] {
        assert_eq!(quoted("beans.xml", text), shown);
    }
}

#[test]
fn a_comment_in_xml_or_kotlin_silences_a_finding() {
    let rule = RULES[0];
    let allow = format!("chapter31-allow: {}", rule.id);
    for (name, text, is_silenced) in [
        ("a.xml", format!("<!--{allow}-->\n<a/>"), true),
        ("a.xml", format!("<a b='<!-- {allow} -->'/>\n<a/>"), false),
        ("A.kt", format!("/** {allow} */\nfun a() {{}}"), true),
        ("A.kt", format!("// {allow}-not\nfun a() {{}}"), false),
    ] {
        let finding = Finding {
            rule,
            severity: rule.severity,
            origin: origin(name, 2),
            message: String::new(),
            fix: None,
            class: None,
        };
        assert_eq!(
            with_file(name, &text, |it| it.is_silenced(&finding)),
            is_silenced,
            "{text}"
        );
    }
}

#[test]
fn any_mix_of_delimiters_is_read_without_a_panic() {
    let pieces = Vec::from_iter("\" \"\"\" ' ` \\ / * $ { } \n é < > <!-- --> <? [ = #".split(' '));
    let mut random = fastrand::Rng::with_seed(31);
    for _ in 0..300 {
        let text = String::from_iter((0..12).map(|_| *random.choice(&pieces).unwrap()));
        for name in ["A.java", "A.kt", "a.xml"] {
            assert!(quoted(name, &text).lines().count() <= text.lines().count());
        }
        assert_eq!(quoted("a.yml", &text).trim(), "");
    }
}
