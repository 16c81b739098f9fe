use crate::{TASKS, check_java, inspect};

fn repeated(count: usize, line: impl Fn(usize, usize) -> String) -> String {
    (0..count)
        .map(|number| line(number, number + 1) + "\n")
        .collect()
}

#[test]
fn long_chains_of_calls_and_variables_do_not_overflow_the_stack() {
    let helpers = repeated(3000, |this, next| {
        format!("private Jobs h{this}() {{ return h{next}(); }}")
    });
    let aliases = repeated(3000, |this, next| format!("var a{next} = a{this};"));
    let futures = repeated(3000, |this, next| format!("var f{next} = f{this};"));
    check_java(&format!(
        "@Service class Jobs {{
            @Autowired Tasks tasks;
            {helpers}
            private Jobs h3000() {{ tasks.send(null); return null; }}
            @Async public void ship() {{}}
            void run(Jobs a0) {{ h0().ship(); {aliases} a3000.ship(); }}
            void read() {{ var f0 = tasks.fetch(null); {futures} f3000.join(); }}
        }}"
    ));
}

#[test]
fn cyclic_definitions_end() {
    check_java(
        "class A<T> extends B<T> { T item; } class B<T> extends A<T> {}
        @Service class Jobs {
            Jobs left = right, right = left;
            Jobs again() { return again(); }
            @Async public void ship() {}
            void run(B<Jobs> b) { var x = this.left; x = x.again(); x.ship(); again().ship(); b.item.ship(); }
        }",
    );
}

#[test]
fn each_call_in_a_very_large_class_is_found() {
    let methods = repeated(1000, |this, _| {
        format!(
            "@Async public void a{this}() {{}} @Transactional public void c{this}() {{ a{this}(); tasks.send(null); }}"
        )
    });
    let code = format!("@Service class Jobs {{ @Autowired Tasks tasks; {methods} }}");
    let findings = inspect(&[TASKS, ("Code.java", &code)]).findings;
    for id in ["self-invocation", "async-in-transaction"] {
        assert_eq!(findings.iter().filter(|it| it.rule.id == id).count(), 1000);
    }
}

#[test]
fn each_of_many_pools_and_listeners_is_matched() {
    let pools = repeated(500, |this, _| {
        format!("@Bean Executor p{this}() {{ return new ThreadPoolTaskExecutor(); }}")
    });
    let listeners = repeated(500, |this, _| {
        format!(
            r#"record E{this}() {{}} @Async("p{this}") @EventListener public void on{this}(E{this} event) {{}}
        @Transactional public void send{this}() {{ events.publishEvent(new E{this}()); }}"#
        )
    });
    let code = format!(
        "@Configuration class Pools {{ {pools} }}
        @Service class Jobs {{ @Autowired ApplicationEventPublisher events; {listeners} }}"
    );
    let application = inspect(&[("Code.java", &code)]);
    let expected = Vec::from_iter((0..500).map(|number| format!("p{number}")));
    assert_eq!(crate::support::routes(&application), expected);
    let findings = application.findings.iter();
    assert_eq!(
        findings
            .filter(|it| it.rule.id == "async-in-transaction")
            .count(),
        500
    );
}
