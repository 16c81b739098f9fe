use super::parse;
use crate::source::tree::{MAX_DEPTH, ParseError};
use crate::source::{Expr, Unit, mutation, show};

#[track_caller]
fn unit(source: &str) -> Unit {
    let parsed = parse(source, "src/pools.kt").unwrap();
    assert!(parsed.unread_bodies.is_empty(), "{source}");
    parsed.unit
}

fn in_function(code: &str) -> String {
    format!("class A {{ fun m() {{ {code} }} }}")
}

#[track_caller]
fn body(code: &str) -> Expr {
    let mut class = unit(&in_function(code)).types.remove(0);
    class.methods.remove(0).body.unwrap()
}

/// Each line is Kotlin, `≡` and its facts. `⏎` is a line break.
fn cases(table: &str) -> impl Iterator<Item = (String, &str)> {
    table.trim().lines().map(|line| {
        let (code, facts) = line.split_once('≡').unwrap();
        (code.trim().replace('⏎', "\n"), facts.trim())
    })
}

fn assert_statements(table: &str) {
    for (code, facts) in cases(table) {
        assert_eq!(show::expr(&body(&code)), format!("{{{facts}}}"), "{code}");
    }
}

fn assert_values(table: &str) {
    for (code, facts) in cases(table) {
        let shown = show::expr(&body(&format!("val v = {code}")));
        assert_eq!(shown, format!("{{let v = {facts}}}"), "{code}");
    }
}

/// A line for each type, and one for each of its members.
fn outline(source: &str) -> String {
    let mut lines = Vec::new();
    for class in unit(source).types {
        let annotations =
            |all: &[_]| show::join(all.iter().map(|it| show::annotation(it) + " "), "");
        let supertypes = class.supertypes.iter().map(show::type_name);
        lines.push(format!(
            "{}{} {:?} {}({})",
            annotations(&class.annotations),
            show::modifiers(class.modifiers),
            class.kind,
            class.name,
            show::join(supertypes, ", "),
        ));
        for field in &class.fields {
            let modifiers = show::modifiers(field.modifiers);
            lines.push(format!("  {modifiers} {}", show::variable(field)));
        }
        for method in class.constructors.iter().chain(&class.methods) {
            let returns = method
                .returns
                .iter()
                .map(|it| format!(": {}", show::type_name(it)));
            let body = method.body.iter().map(|it| format!(" {}", show::expr(it)));
            lines.push(format!(
                "  {}{} {}({}{}){}",
                annotations(&method.annotations),
                show::modifiers(method.modifiers),
                method.name,
                show::join(method.parameters.iter().map(show::variable), ", "),
                if method.is_variadic { "..." } else { "" },
                show::join(returns.chain(body), ""),
            ));
        }
        let initializers = class.initializers.iter().map(|it| ("init", it));
        let all = initializers.chain(class.static_initializers.iter().map(|it| ("static", it)));
        lines.extend(all.map(|(word, code)| format!("  {word} {}", show::expr(code))));
    }
    format!("\n{}\n", lines.join("\n"))
}

const SAMPLE: &str = r#"@file:Suppress("unused")
package com.shop
import java.util.concurrent.Executor as Pool
import com.shop.Sizes.Companion.CORE
import org.example.*

/* A /* nested */ comment. */
@Service("mail") @Profile("a", "b")
open class Mail<T> @Inject constructor(
    @field:Value("\${size:2}") private val size: Int = 1,
    clock: Clock?,
) : Base(clock), Sink<T> by sink() {
    @Autowired lateinit var pool: Pool
    val core by lazy { size * 2 }
    val max: Long
        @Bean get() { return 8L }
    var name = "a"
        set(value) { field = value }
    init { start() }
    constructor() : this(2, null) { stop() }

    @Async(value = "pool")
    override suspend fun send(vararg to: Map<String, *>) = deliver(*to)
    context(log: Log)
    @Async protected final override fun Order.ship(n: Int = 3): Unit { this.pack(this@Mail) }
    companion object { const val LIMIT = 1 shl 4; fun of() = Companion.LIMIT }
    inner class Part
    sealed class State
}
"#;

#[test]
fn a_class_has_its_members_and_their_implied_modifiers() {
    let expected = r#"
@Service(value="mail") @Profile(value=["a", "b"]) public Class Mail(Base, Sink<T>)
  private final @Value(value="${size:2}") size: int
  public @Autowired() pool: Pool
  public final core = Multiply(size, 2)
  public final @Bean() max: long = 8
  public name = "a"
  public static final LIMIT = ShiftLeft(1, 4)
  @Inject() public Mail(@Value(value="${size:2}") size: int = 1, clock: Clock) {super(clock); this.size = size}
  public Mail() {this(2, null); stop()}
  public setName(value): void {field = value}
  @Async(value="pool") public send(to: Map<String, Object>...) return(deliver(to))
  @Async() protected final ship(this: Order, n: int = 3): void {this.pack(this@Mail)}
  public static final of() return(Mail.LIMIT)
  init ?(sink())
  init {start()}
public final Class Part()
public static abstract Class State()
"#;
    assert_eq!(outline(SAMPLE), expected);
}

#[test]
fn a_file_has_its_imports_and_lines() {
    let unit = unit(&SAMPLE.replace('\n', "\r\n"));
    assert_eq!(unit.package, "com.shop");
    let imports: Vec<_> = (unit.imports.iter())
        .map(|it| (&*it.path, it.name.as_deref()))
        .collect();
    let expected = [
        ("java.util.concurrent.Executor", Some("Pool")),
        ("com.shop.Sizes.CORE", Some("CORE")),
        ("org.example", None),
    ];
    assert_eq!(imports, expected);
    let (mail, part) = (&unit.types[0], &unit.types[1]);
    let (send, ship) = (&mail.methods[1], &mail.methods[2]);
    assert_eq!(
        [mail.line, send.line, ship.line, part.line],
        [9, 23, 25, 27]
    );
    assert_eq!((part.outer, &*mail.type_parameters[0]), (Some(0), "T"));
    assert!(send.modifiers.is_suspending && ship.modifiers.is_explicitly_final);

    let code = body("val a = \"\"\"\n${b}\n\"\"\" /*\n*/\nc\n.send()");
    assert!(code.any(&mut |it| matches!(it, Expr::Call(call) if call.line == 6)));
}

#[test]
fn each_kind_of_type_is_read() {
    let source = r#"
@Async @Scan(filters = [Filter(type = A::class)]) annotation class Job(val on: Array<String> = [], val n: Int)
enum class Size(val n: Int) { S(1), L(2) { override fun f() {} }; open fun f() {} }
fun interface Port { fun a(); fun b() = 1 }
object Pools : Registry { val size = 2; init { open() } }
data class Settings(var core: Int = 4)
class Proxy(port: Port) : Port by port { @Async fun c() {} }
private val task = object : Task(1), Port { val n = 1; init { go() }; @Async override fun a() {} }
fun main() {}
"#;
    let expected = r#"
@Async() @Scan(filters=[@Filter(type=A.class)]) public abstract Annotation Job()
  public final on(): Array<String> return([])
  public final n(): int
public final Enum Size()
  public final n: int
  public static final S: Size = new Size(1)
  public static final L: Size = new Size(2)#2
  public Size(n: int) {this.n = n}
  public f(): void {}
public final Anonymous (Size)
  public f(): void {}
public abstract Interface Port()
  public abstract a(): void
  public b() return(1)
public final Object Pools(Registry)
  public static final size = 2
  static {open()}
public final Class Settings()
  public core: int
  public Settings(core: int = 4) {this.core = core}
public final Class Proxy(Port)
  public Proxy(port: Port) {}
  @Async() public final c(): void {}
  init ?(port)
public final File PoolsKt()
  private static final task = new Task(1)#8
  public static final main(): void {}
public final Anonymous (Task, Port)
  public final n = 1
  @Async() public a(): void {}
  init {go()}
"#;
    assert_eq!(outline(source), expected);
}

#[test]
fn strings_have_their_escapes_and_templates() {
    assert_values(
        r#"
        "\${a}\n\u0041\"\$"      ≡ "${a}\nA\"$"
        "a$b.c${d("}")}"         ≡ Add(Add(Add("a", b), ".c"), d("}"))
        "$a$é"                   ≡ Add(Add("", a), é)
        "$ $1 // /* $"           ≡ "$ $1 // /* $"
        """${'$'}{a}\n""""       ≡ "${a}\\n\""
        """a⏎\$b"""              ≡ Add("a\n\\", b)
        $$"${a} $b $$c $$${d}"   ≡ Add(Add(Add("${a} $b ", c), " $"), d)
        "" + '"'                 ≡ Add("", "\"")
        "#,
    );
}

#[test]
fn operators_and_literals_are_read() {
    assert_values(
        "
        -1_000L + 0x1F * 0b11 % 2.5f   ≡ Add(Subtract(0, 1000), Remainder(Multiply(31, 3), 2.5))
        99999999999999999999           ≡ ?()
        Int.MAX_VALUE shr 1            ≡ ShiftRight(Int.MAX_VALUE, 1)
        a?.b!!.c ?: null               ≡ OrIfNull(a.b.c, null)
        a !is B && !(c as? D).e        ≡ And(!(a is B), !(c as D).e)
        a < b || c in 1..d()           ≡ Or(Less(a, b), ?(c, ?(1, d())))
        a to b[c()]                    ≡ a.to(?(b, c()))
        a++                            ≡ ?(a = Add(a, 1))
        arrayOf(a.B::class.java, Int::class, c::class) ≡ [a.B.class, int.class, ?(c)]
        f(::a, this::b, C::d, c::e)    ≡ f(::a, this::b, C::d, c::e)
        A.Companion.B                  ≡ A.B
        ",
    );
}

#[test]
fn calls_keep_their_targets_and_arguments() {
    assert_values(
        "
        a.f(1, n = 2) { it }          ≡ a.f(1, n=2, |it| {=> it})
        a.b.Pool<C>(1)                ≡ new a.b.Pool<C>(1)
        Executor { it.run() }         ≡ new Executor(|it| {=> it.run()})
        f { a, (b, c) -> g(); x = b } ≡ f(|a, _| {let b = ?(); let c = ?(); g(); x = b})
        fun(a: Int) = a               ≡ |a: int| return(a)
        a ?: b.bean<Pool>()           ≡ OrIfNull(a, b.bean<Pool>())
        !a.has<B<(C) -> D>>(e)        ≡ !a.has<B<kotlin.Function>>(e)
        a to list<B> { c }            ≡ a.to(list<B>(|it| {=> c}))
        f()()                         ≡ f().invoke()
        ",
    );
}

#[test]
fn scope_functions_run_on_their_subject() {
    assert_values(
        "
        Pool().apply { core = 1; start() } ≡ new Pool() with {core = 1; start()}
        a.let { f(it) }                    ≡ a with {=> f(it)}
        a?.let { b -> f(b) }               ≡ a with if(NotEqual(b, null), {=> f(b)}, null)
        with(a) { this@with.f() }          ≡ a with {=> this.f()}
        run { f(); 1 }                     ≡ {f(); => 1}
        synchronized(a) { f() }            ≡ {?(a); => {=> f()}}
        a.apply { if (b) return@apply; core = 1 } ≡ a with maybe({if(b, {?()}); core = 1})
        ",
    );
    let scopes = [("apply", None, true), ("also", Some("it"), true)];
    let more = [("let", Some("it"), false), ("run", None, false)];
    for (function, name, yields_subject) in scopes.into_iter().chain(more) {
        assert!(body(&format!("a.{function} {{ b }}")).any(&mut |it| matches!(
            it,
            Expr::Scope(scope) if scope.name.as_deref() == name && scope.yields_subject == yields_subject
        )));
    }
}

#[test]
fn a_branch_drops_its_value_only_in_a_statement() {
    assert_statements(
        "
        if (a) f() else { g() }              ≡ if(a, {f()}, {g()})
        when (a()) { b() -> f(); else -> g() } ≡ {?(a()); maybe(?(b()); {f()}; ?(); {g()})}
        try { f() } catch (e: E) { g() } finally { h() } ≡ {{f()}; maybe(let e: E = ?(); {g()}); {h()}}
        a.let { f() }                        ≡ a with {f()}
        ",
    );
    assert_values(
        "
        if (a) f() else { g(); h() }         ≡ if(a, f(), {g(); => h()})
        when (val a = b) { is C -> f() }     ≡ {let a = b; maybe(?(); ?(f())); => ?()}
        try { f() } catch (e: E) { g() }     ≡ ?({=> f()}, maybe(let e: E = ?(); ?({=> g()})))
        ",
    );
}

#[test]
fn statements_keep_their_calls_and_locals() {
    assert_statements(
        r#"
        a.b += 2; c().d *= 3; e--      ≡ a.b = Add(a.b, 2); c().d = Multiply(?().d, 3); e = Subtract(e, 1)
        val (a, b) = f()               ≡ ?(f()); let a = ?(); let b = ?()
        l@ for (a in f()) { g(a); break@l } ≡ ?(f()); maybe(let a = ?(); {g(a); ?()})
        do f() while (g())             ≡ maybe({f()}; ?(g()))
        fun f(a: Int) { return g() }   ≡ let f = |a: int| {return(g())}
        f()⏎(a as B).c = 1             ≡ f(); (a as B).c = 1
        @Suppress("a")⏎(a + b).f()     ≡ Add(a, b).f()
        if (a) set(b, c); get          ≡ if(a, {set(b, c)}); get
        a.each { return@each }         ≡ a.each(|it| {=> return()})
        a.each { return 1 }; throw E() ≡ maybe(return(?())); a.each(|it| {=> return(1)}); throw(new E())
        "#,
    );
}

#[test]
fn an_error_in_a_body_or_an_initializer_loses_only_that() {
    let source = "class A {
        @Async fun a() {
            send(
        }
        val b = 1 +/ 2
        @Bean fun c() = d ?? e
        @Async fun f() { g(\"open) 
        }
        @Bean fun h() = Pool()
    }";
    let parsed = parse(source, "A.kt").unwrap();
    let unread: Vec<_> = parsed.unread_bodies.iter().map(|it| &it.method).collect();
    assert_eq!(unread, ["a", "", "c", "f"]);
    let message = "line 5 does not parse, so its code is left out";
    assert_eq!(parsed.unread_bodies[1].to_string(), message);
    let methods = parsed.unit.types[0].methods.iter().map(|it| {
        let body = show::expr(it.body.as_ref().unwrap());
        format!("{} @{} {} {body}", it.line, it.annotations[0].name, it.name)
    });
    let expected =
        "2 @Async a {?()}, 6 @Bean c return(?()), 7 @Async f {?()}, 9 @Bean h return(new Pool())";
    assert_eq!(show::join(methods, ", "), expected);
}

#[test]
fn an_error_in_a_declaration_skips_the_file() {
    for source in [
        "class A { fun a() { if (b) { }\n @Async fun c() {} }",
        "class A { val a = f(\n @Async fun c() {}\n }",
        "class A { fun (: {} }",
        "class A { @Async a() }",
        "class A {}\n/* open",
        "class A(@B(object {}) val c: D)",
        &format!("{} class A", "@B(c) ".repeat(201)),
    ] {
        let result = parse(source, "A.kt");
        assert!(matches!(result, Err(ParseError::Syntax(_))), "{source}");
    }
}

fn depth(expr: &Expr) -> usize {
    1 + expr.children().into_iter().map(depth).max().unwrap_or(0)
}

#[test]
fn deep_nesting_is_refused_and_never_overflows_the_stack() {
    let shapes = [
        ("(", "a", ")"),
        ("f(", "a", ")"),
        ("f { ", "a", " }"),
        ("a?.let { ", "return@let", " }"),
        ("\"${", "a", "}\""),
        ("!", "a", ""),
        ("", "a", ".b()"),
        ("if (a) b else ", "c", ""),
        ("for (a in b) ", "c", ""),
        ("when { a -> ", "b", " }"),
        ("try { ", "a", " } finally {}"),
        ("class B { ", "", " }"),
        ("object : B { val c = ", "a", " }"),
    ];
    for (open, middle, close) in shapes {
        let nested = |n| format!("{}{middle}{}", open.repeat(n), close.repeat(n));
        assert!(depth(&body(&nested(20))) <= MAX_DEPTH);
        let result = parse(&in_function(&nested(2000)), "A.kt");
        assert_eq!(result.err(), Some(ParseError::TooDeep(1)), "{open}{close}");
    }
    let class = format!("val a: {}C{}", "B<".repeat(2000), ">".repeat(2000));
    assert_eq!(parse(&class, "A.kt").err(), Some(ParseError::TooDeep(1)));
}

#[test]
fn a_long_chain_keeps_its_calls_within_the_depth_limit() {
    let sum = format!("val a = 0{}", " + f()".repeat(2000));
    let template = format!("val a = \"{}\"", "${f()}-".repeat(2000));
    for code in [body(&sum), body(&template)] {
        assert!(depth(&code) <= MAX_DEPTH);
        assert_eq!(show::expr(&code).matches("f()").count(), 2000);
    }
}

#[test]
fn no_mutated_file_makes_the_reader_panic() {
    let code = r#"
fun f() = a?.let { (b, c) -> "$b${g<C>(c)}\u0041" } ?: when (d) { in e -> """$h""" }
enum class E { A { val b get() = [] }; fun c() = object : D() {} }
fun g() {
    val pool = Pool().apply { core = -1; queue += 0x10; if (a !is B) return@apply }
    (pool as Pool).max = try { with(a) { b::c } } catch (e: E) { throw e } finally { n++ }
    for ((a, b) in c) while (a < b) items.each l@{ synchronized(it) { return } }
}"#;
    let sample = format!("{SAMPLE}{code}");
    unit(&sample);
    mutation::check(&sample, |text| parse(text, "A.kt").is_ok());
}
