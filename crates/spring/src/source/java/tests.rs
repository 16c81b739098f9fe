use super::parse;
use crate::source::tree::{MAX_DEPTH, ParseError};
use crate::source::{Expr, MethodDecl, TypeDecl, TypeKind, Unit, mutation, show};

fn unit(source: &str) -> Unit {
    let parsed = parse(source).unwrap();
    assert!(parsed.unread_bodies.is_empty(), "{source}");
    parsed.unit
}

fn in_method(code: &str) -> String {
    format!("class A {{ void m() {{ {code} }} }}")
}

fn body(code: &str) -> Expr {
    let mut class = unit(&in_method(code)).types.remove(0);
    class.methods.remove(0).body.unwrap()
}

#[track_caller]
fn assert_statements(cases: &[(&str, &str)]) {
    for (code, expected) in cases {
        assert_eq!(show::expr(&body(code)), format!("{{{expected}}}"), "{code}");
    }
}

#[track_caller]
fn assert_values(cases: &[(&str, &str)]) {
    for (code, expected) in cases {
        assert_statements(&[(&format!("return {code};"), &format!("return({expected})"))]);
    }
}

fn members(class: &TypeDecl) -> Vec<String> {
    let method = |it: &MethodDecl| {
        let parameters = show::join(it.parameters.iter().map(show::variable), ", ");
        let dots = if it.is_variadic { "..." } else { "" };
        let returns = it
            .returns
            .iter()
            .map(|it| format!(": {}", show::type_name(it)));
        let body = it.body.iter().map(|it| format!(" {}", show::expr(it)));
        let rest: String = returns.chain(body).collect();
        format!(
            "{} {}({parameters}{dots}){rest}",
            show::modifiers(it.modifiers),
            it.name
        )
    };
    let fields = class.fields.iter();
    let fields =
        fields.map(|it| format!("{} {}", show::modifiers(it.modifiers), show::variable(it)));
    fields
        .chain(class.constructors.iter().chain(&class.methods).map(method))
        .collect()
}

const SAMPLE: &str = r#"package com. /* here */ shop;
import java.util.List;
import static java.lang.Math.*;

@Service("mail")
public final class Mailer<T extends Letter> extends Base<T> implements Sender, a.Closer {
    @Value("${size:4}") private int size = 4, spare[];
    static { load(); }
    { start(); }
    Mailer(int size) { super(size); }
    public <R> @Async Future<? extends R>
        send(@Valid Map.Entry<?, byte[]> letter, String... names) {
        for (var name : names) { if (letter instanceof Post post) queue.add(() -> post.to(name)); }
        try (var in = open()) { return switch (size) { case 1 -> null; default -> done(-0x1F); }; }
    }
    enum Kind { FAST(1) { void go() {} }, SLOW; Kind(int n) {} }
    record Post(int weight) { Post { check(weight); } }
    interface Sender { void send(); }
}
"#;

#[test]
fn a_file_gives_its_package_imports_and_types() {
    let unit = unit(SAMPLE);
    assert_eq!(unit.package, "com.shop");
    let imports: Vec<_> = unit
        .imports
        .iter()
        .map(|it| (&*it.path, it.name.as_deref()))
        .collect();
    assert_eq!(
        imports,
        [("java.util.List", Some("List")), ("java.lang.Math", None)]
    );
    let types = unit.types.iter().map(|it| {
        let modifiers = show::modifiers(it.modifiers);
        format!(
            "{modifiers} {:?} {} at {} in {:?}",
            it.kind, it.name, it.line, it.outer
        )
    });
    assert_eq!(
        Vec::from_iter(types),
        [
            "public final Class Mailer at 6 in None",
            "package static Enum Kind at 16 in Some(0)",
            "package Anonymous  at 16 in Some(1)",
            "package static final Record Post at 17 in Some(0)",
            "package static abstract Interface Sender at 18 in Some(0)",
        ]
    );
}

#[test]
fn a_class_gives_its_header_and_members() {
    let class = unit(SAMPLE).types.remove(0);
    assert!(class.modifiers.is_explicitly_final);
    assert_eq!(
        show::annotation(&class.annotations[0]),
        r#"@Service(value="mail")"#
    );
    assert_eq!(class.type_parameters, ["T"]);
    let supertypes = show::join(class.supertypes.iter().map(show::type_name), " ");
    assert_eq!(supertypes, "Base<T> Sender a.Closer");
    assert_eq!(show::expr(&class.static_initializers[0]), "{load()}");
    assert_eq!(show::expr(&class.initializers[0]), "{start()}");
    let members = members(&class);
    assert_eq!(
        members[..3],
        [
            r#"private @Value(value="${size:4}") size: int = 4"#,
            r#"private @Value(value="${size:4}") spare: Array<int>"#,
            "package Mailer(size: int) {super(size)}",
        ]
    );
    let signature =
        "public send(@Valid() letter: Map.Entry<Object, Array<byte>>, names: String...): Future<R>";
    assert_eq!(members[3].split_once(" {").unwrap().0, signature);
    let send = &class.methods[0];
    assert_eq!((send.line, &*send.annotations[0].name), (12, "Async"));
}

#[test]
fn implied_members_and_modifiers_are_spelled_out() {
    let cases: [(&str, &[&str]); 6] = [
        (
            "interface I { int N = 1; void a(); default void b() {} private void c() {} }",
            &[
                "public static final N: int = 1",
                "public abstract a(): void",
                "public b(): void {}",
                "private c(): void {}",
            ],
        ),
        (
            r#"@interface T { String[] value() default {"a"}; }"#,
            &[r#"public abstract value(): Array<String> {return(["a"])}"#],
        ),
        (
            "enum E { A(1), B {}; E(int n) {} }",
            &[
                "public static final A: E = new E(1)",
                "public static final B: E = new E()#1",
                "private E(n: int) {}",
            ],
        ),
        (
            "public record R(@Min(1) int n) { R() { this(2); } }",
            &[
                "private final @Min(value=1) n: int",
                "public R(@Min(value=1) n: int) {this.n = n}",
                "package R() {this(2)}",
            ],
        ),
        (
            "record R(int... n) { R { n = fix(n); } }",
            &[
                "private final n: Array<int>",
                "package R(n: int...) {n = fix(n); this.n = n}",
            ],
        ),
        (
            "record R(int n) { R(int n) { this.n = 7; } }",
            &["private final n: int", "package R(n: int) {this.n = 7}"],
        ),
    ];
    for (source, expected) in cases {
        assert_eq!(members(&unit(source).types[0]), expected);
    }
    let nested = &unit("sealed interface I permits C { final class C implements I {} }").types[1];
    assert_eq!(show::modifiers(nested.modifiers), "public static final");
}

#[test]
fn local_and_anonymous_classes_are_types_of_the_unit() {
    let unit = unit(&in_method(
        "class L {} run(new Task<>(1) { void go() { new L() {}; } });",
    ));
    let types = unit.types.iter().map(|it| (&*it.name, it.outer));
    assert_eq!(
        Vec::from_iter(types),
        [("A", None), ("L", Some(0)), ("", Some(0)), ("", Some(2))]
    );
    assert_eq!(
        members(&unit.types[0]),
        ["package m(): void {run(new Task(1)#2)}"]
    );
    assert_eq!(unit.types[2].supertypes[0].name, "Task");
}

#[test]
fn a_compact_source_file_is_one_type() {
    let unit = unit("import module java.base;\nimport module.B;\nint n = 1; void main() {}");
    assert_eq!(
        Vec::from_iter(unit.imports.iter().map(|it| &it.path)),
        ["module.B"]
    );
    assert_eq!(unit.types[0].kind, TypeKind::File);
    assert_eq!(
        members(&unit.types[0]),
        ["package n: int = 1", "package main(): void {}"]
    );
}

#[test]
fn literals_have_the_values_that_java_gives_them() {
    assert_values(&[
        (
            "f(0, 0L, 1_000, 010, 0b1_01, 0x7fff_ffff)",
            "f(0, 0, 1000, 8, 5, 2147483647)",
        ),
        (
            "f(0xFFFFFFFF, 0xFFFFFFFFL, 99999999999999999999)",
            "f(-1, 4294967295, ?())",
        ),
        (
            "f(1.5, .5f, 1e3, 2d, 'c', true, null)",
            "f(1.5, 0.5, 1000.0, 2.0, ?(), true, null)",
        ),
        (r#""a\t\"\\\101\u00e9\ud83d\ude00\s""#, r#""a\t\"\\Aé😀 ""#),
        (
            "\"\"\"\n    a \"b\"  \n\n      c\\\n    d\n    \"\"\"",
            r#""a \"b\"\n\n  cd\n""#,
        ),
        ("\"\"\"\n    a\"\"\"", r#""a""#),
    ]);
}

#[test]
fn expressions_keep_their_meaning() {
    assert_values(&[
        (
            "(a + /* c */ 1) * -b",
            "Multiply(Add(a, 1), Subtract(0, b))",
        ),
        ("(a) - 1", "Subtract(a, 1)"),
        ("(CPUS) + 1", "Add(CPUS, 1)"),
        (
            "2 * (A.CPUS) - 1 + 3",
            "Add(Subtract(Multiply(2, A.CPUS), 1), 3)",
        ),
        ("(a.b) - (c.d) + 1", "Add(Subtract(a.b, c.d), 1)"),
        ("(int) -a", "(Subtract(0, a) as int)"),
        ("(int) a * 2", "Multiply((a as int), 2)"),
        (
            "a < b && !c || d >>> 1 > 0",
            "Or(And(Less(a, b), !c), Greater(?(d, 1), 0))",
        ),
        ("a ? b : c ? d : e", "if(a, b, if(c, d, e))"),
        ("a.b.<T>c(d).e", "a.b.c<T>(d).e"),
        (
            "f(Out.this.a(), super.b(), Face.super.c())",
            "f(this@Out.a(), super.b(), super.c())",
        ),
        (
            "f(this::a, b.c::d, List<T>::new, e()::g)",
            "f(this::a, b.c::d, List::new, e()::g)",
        ),
        (
            "f(a -> a, (a, b) -> {}, (int a, var b) -> 1)",
            "f(|a| a, |a, b| {}, |a: int, b| 1)",
        ),
        (
            "f(a.B.class, new int[] {1}, new int[n()], a[i()])",
            "f(a.B.class, [1], ?(n()), ?(a, i()))",
        ),
        (
            "f(a.new B(), a().new B())",
            "f(new B(), {?(a()); => new B()})",
        ),
        (
            "switch (a) { case 1 -> b(); default -> { yield c(); } }",
            "?(?(a), maybe({?(b())}; {{?(c())}}))",
        ),
    ]);
}

#[test]
fn statements_keep_every_call_and_variable() {
    assert_statements(&[
        (
            "int a = 1, b; var c = d();",
            "let a: int = 1; let b: int; let c = d()",
        ),
        (
            "a++; this.b *= 2; c |= 1;",
            "a = Add(a, 1); this.b = Multiply(this.b, 2); c = ?(c, 1)",
        ),
        ("a().b += 1;", "a().b = Add(?().b, 1)"),
        (
            "if (a) b(); else if (c) { d(); } else throw e;",
            "if(a, {b()}, if(c, {d()}, {throw(e)}))",
        ),
        (
            "for (int i = a(); b(); c()) d();",
            "maybe(let i: int = a(); ?(b()); {d()}; c())",
        ),
        ("for (T t : a()) b();", "maybe(let t: T = ?(a()); {b()})"),
        ("out: while (a()) break out;", "maybe(?(a()); {?()})"),
        ("do a(); while (b());", "maybe({a()}; ?(b()))"),
        (
            "try (var a = b()) { c(); } catch (E e) { d(); } catch (F | G e) {} finally { f(); }",
            "{let a = b(); {c()}; maybe({let e: E; {d()}}; {let e; {}}); {f()}}",
        ),
        (
            "synchronized (this) { a(); } synchronized (b()) {}",
            "{a()}; {?(b()); {}}",
        ),
        (
            "switch (a()) { case 1: case 2: b(); default: c(); }",
            "{?(a()); maybe({}; {b()}; {c()})}",
        ),
        ("assert a() : b(); ; return;", "?(a(), b()); return()"),
    ]);
}

#[test]
fn a_pattern_declares_its_variables_first() {
    assert_statements(&[
        (
            "if (!(a instanceof B b)) return;",
            "let b: B = (a as B); if(!(a is B), {return()})",
        ),
        (
            "if (a instanceof B x) {} else if (a() instanceof C x) {}",
            "let x: B = (a as B); if((a is B), {}, {let x: C = (?() as C); if((a() is C), {})})",
        ),
        (
            "f(a -> a instanceof B b);",
            "f(|a| {let b: B = (a as B); => (a is B)})",
        ),
        (
            "f(a instanceof P(B b, Q(var c)));",
            "let b: B = (?() as B); let c = ?(); f((a is P))",
        ),
        (
            "switch (a) { case B b when b.c() -> d(); case null, default -> {} }",
            "{?(a); maybe({let b: B = (a as B); ?(b.c()); d()}; {{}})}",
        ),
    ]);
}

#[test]
fn a_call_has_the_line_of_its_name() {
    let body = body("a\n.b(\n)\n.c();");
    let mut lines = Vec::new();
    body.any(&mut |it| {
        if let Expr::Call(call) = it {
            lines.push(call.line);
        }
        false
    });
    assert_eq!(lines, [4, 2]);
}

#[test]
fn annotated_varargs_parse() {
    let unit = unit(r#"class A { void m(@B C @D @e.F ... c) { f("@G ..."); } }"#);
    assert_eq!(
        members(&unit.types[0]),
        [r#"package m(@B() c: C...): void {f("@G ...")}"#]
    );
}

#[test]
fn an_error_inside_a_body_costs_that_body() {
    let source = "class A {\n void a() {\n if (x instanceof B.C(int y)) {} }\n void b() { c(); } }";
    let parsed = parse(source).unwrap();
    assert_eq!(
        members(&parsed.unit.types[0]),
        ["package a(): void ?()", "package b(): void {c()}"]
    );
    assert_eq!(
        show::join(parsed.unread_bodies.iter().map(|it| it.to_string()), "; "),
        "line 3 does not parse, so the body of a() is left out"
    );
}

#[test]
fn any_other_error_costs_the_file() {
    for (source, line) in [
        ("class A {\n int = 3;\n}", 2),
        ("class A {\n\n void a(int) {}\n}", 3),
        ("class A {\n void a() {\n void b() {}\n}", 3),
        ("package a;\nprint(1);", 2),
    ] {
        assert_eq!(
            parse(source).unwrap_err(),
            ParseError::Syntax(line),
            "{source}"
        );
    }
}

fn depth(expression: &Expr) -> usize {
    1 + expression
        .children()
        .into_iter()
        .map(depth)
        .max()
        .unwrap_or(0)
}

#[test]
fn a_long_chain_is_cut_and_loses_no_call() {
    for (start, link, end) in [
        ("x = a", " + f()", ";"),
        ("a", ".f().b", ".c();"),
        ("", "if (a instanceof B b) f(); else ", "{}"),
        ("x = ", "a ? f() : ", "b;"),
    ] {
        let body = body(&format!("{start}{}{end}", link.repeat(3000)));
        assert!(depth(&body) <= MAX_DEPTH, "{link}");
        assert_eq!(show::expr(&body).matches("f()").count(), 3000, "{link}");
    }
}

/// Each is the text before the nesting, what opens a level, the middle, what closes one, and the rest.
const NESTINGS: [[&str; 5]; 13] = [
    ["", "{", "", "}", ""],
    ["", "f(", "", ")", ";"],
    ["x = ", "!", "a", "", ";"],
    ["x = ", "a -> ", "a", "", ";"],
    ["x = ", "a + (", "a", ")", ";"],
    ["", "if (a) ", ";", "", ""],
    ["", "try {} catch (E e) {", "", "}", ""],
    ["", "switch (a) { default: ", "", "}", ""],
    ["", "new A() { void m() {", "", "} };", ""],
    ["", "class B {", "", "}", ""],
    ["", "L<", "A", ">", " a;"],
    ["int", "[]", "", "", " a;"],
    ["", "@A(", "1", ")", " int a;"],
];

#[test]
fn nesting_is_read_up_to_the_limit_and_refused_past_it() {
    for [before, open, middle, close, after] in NESTINGS {
        let code = |n| [before, &open.repeat(n), middle, &close.repeat(n), after].concat();
        let is_read = |n: &usize| parse(&in_method(&code(*n))).is_ok();
        let deepest = Vec::from_iter(1..=MAX_DEPTH).partition_point(is_read);
        assert!(deepest >= 25, "{open}: {deepest}");
        assert!(depth(&body(&code(deepest))) <= MAX_DEPTH + 2, "{open}");
        let error = parse(&in_method(&code(2000))).unwrap_err();
        assert_eq!(error, ParseError::TooDeep(1), "{open}");
    }
}

#[test]
fn parentheses_and_labels_do_not_count_as_nesting() {
    let code = [
        "a: ".repeat(2000),
        "x = ".into(),
        "(".repeat(2000),
        "1".into(),
        ")".repeat(2000),
    ];
    assert_statements(&[(&(code.concat() + ";"), "x = 1")]);
}

#[test]
fn text_that_would_be_read_over_and_over_is_refused() {
    let source = format!(
        "class A {{ {} int a{}; }}",
        "@A ".repeat(500),
        ",a".repeat(500)
    );
    assert_eq!(parse(&source).unwrap_err(), ParseError::TooManySteps);
}

#[test]
fn input_that_is_slow_to_parse_is_stopped_and_does_not_affect_the_next() {
    for source in [
        "/* ".repeat(5000),
        in_method(&format!("x = {}a;", "(a)-".repeat(2000))),
    ] {
        assert_eq!(parse(&source).unwrap_err(), ParseError::TooManySteps);
        assert_eq!(unit("class B {}").types[0].name, "B");
    }
}

#[test]
fn a_character_may_stand_where_the_parser_asks_for_more_text() {
    let text = "汉😀é".repeat(1000);
    assert_statements(&[(
        &format!("名{}(\"{text}\");", "字".repeat(999)),
        &format!("名{}(\"{text}\")", "字".repeat(999)),
    )]);
}

#[test]
fn no_mutated_file_makes_the_reader_panic() {
    mutation::check(SAMPLE, |text| parse(text).is_ok());
}
