use spring_reader::Severity;

use crate::{TASKS, check, check_java};

#[test]
fn this_is_followed_through_variables_casts_and_helpers() {
    check_java(
        "@Service class Orders {
            private final Orders me = this;
            @Autowired @Lazy private Orders self;
            @Autowired private ObjectProvider<Orders> provider;
            @Async public void ship(String id) {}
            private Orders raw() { return this; }
            private Orders getSelf() { return SpringUtil.getBean(getClass()); }
            Orders() { ship(null); } // => self-invocation
            void run(String id, Orders other) {
                Orders alias = this;
                alias.ship(id); // => self-invocation
                ((Orders) this).ship(id); // => self-invocation
                me.ship(id); // => self-invocation
                raw().ship(id); // => self-invocation
                CompletableFuture.runAsync(() -> ship(id)); // => self-invocation
                self.raw().ship(id);
                getSelf().ship(id);
                other.ship(id);
                ((Orders) AopContext.currentProxy()).ship(id);
                (self != null ? self : this).ship(id);
                provider.ifAvailable(it -> it.ship(id));
            }
            class Inner { void run() { ship(null); } } // => self-invocation
            class Own { void ship(String id) {} void run() { ship(null); } }
        }",
    );
}

#[test]
fn a_caller_that_is_async_itself_gets_a_note() {
    let findings = check_java(
        "@Service class Orders {
            @Async public void ship() {}
            @Async public void all() { ship(); } // => self-invocation
        }",
    );
    assert_eq!(findings[0].severity, Severity::Note);
    assert!(
        findings[0].message.contains("Orders.all"),
        "{}",
        findings[0].message
    );
}

#[test]
fn an_override_may_call_super_and_a_class_its_own_getter() {
    check_java(
        "abstract class Base { @Async public void ship() {} }
        @Service class Orders extends Base { @Override public void ship() { super.ship(); } }
        @Service @Async class Mailer {
            public String sender() { return null; }
            public void mail() { sender(); mail(1); }
            private void mail(int attempts) {}
        }",
    );
}

#[test]
fn overloads_are_told_apart_by_their_types() {
    check_java(
        "class Letter {} class Parcel extends Letter {} class Card {}
        @Service class Post {
            @Async public void send(Letter letter) {}
            public void send(Card card) {}
            public void send(Object any) {}
            @Async public void mark(List<String> ids) {}
            public void mark(String id) {}
            public void mark(long id) {}
            @Async public void log(String... parts) {}
            public void log(String only) {}
            void run(Parcel parcel, Card card, Object any, Library library, int number) {
                send(parcel); // => self-invocation
                send(new Letter()); // => self-invocation
                send(card);
                send(any);
                send(library.next());
                mark(new ArrayList<>()); // => self-invocation
                mark(\"a\" + number);
                mark(number);
                mark(7);
                log(\"a\", \"b\"); // => self-invocation
                log(\"a\");
            }
            void each(List<Card> cards, List<Letter> letters) {
                cards.forEach(this::send);
                letters.forEach(this::send); // => self-invocation
            }
        }",
    );
}

#[test]
fn a_call_through_an_interface_counts_if_every_bean_is_async() {
    check_java(
        "interface Mail {
            Future<String> send(String to, String copy);
            Future<String> probe();
            default Future<String> send(String to) { return send(to, null); } // => self-invocation
        }
        @Service class Smtp implements Mail {
            @Async public Future<String> send(String to, String copy) { return null; }
            @Async public Future<String> probe() { return null; }
        }
        @Service class Relay implements Mail {
            @Async public Future<String> send(String to, String copy) { return null; }
            public Future<String> probe() { return null; }
        }
        @Service class Signup {
            @Autowired private Mail mail;
            void run() {
                mail.send(null, null); // => unread-future
                mail.probe();
            }
        }",
    );
}

#[test]
fn a_receiver_has_a_type_even_in_a_file_that_never_names_it() {
    check(&[
        TASKS,
        (
            "Base.java",
            "abstract class Base {\n@Autowired protected Tasks tasks;\n}",
        ),
        ("Middle.java", "abstract class Middle extends Base {}"),
        (
            "Child.java",
            "@Service class Child extends Middle { void run() { tasks.fetch(null); } } // => unread-future",
        ),
        (
            "Holder.java",
            "@Component @Getter class Holder {\nprivate final Tasks tasks;\n}",
        ),
        (
            "User.java",
            "@Service class User { void run(Holder it) { it.getTasks().fetch(null); } } // => unread-future",
        ),
        (
            "Generic.java",
            "abstract class Generic<S> { @Autowired protected S service; }",
        ),
        (
            "Bound.java",
            "@Service class Bound extends Generic<Tasks> { void run() { service.fetch(null); } } // => unread-future",
        ),
    ]);
}

#[test]
fn lookups_and_collections_give_their_item_type() {
    check_java(
        "@Service class Jobs {
            private List<Tasks> all;
            private Map<String, Tasks> named;
            private Tasks tasks;
            void run(ApplicationContext context, ObjectProvider<Tasks> provider) {
                context.getBean(Tasks.class).fetch(null); // => unread-future
                provider.getObject().fetch(null); // => unread-future
                named.get(null).fetch(null); // => unread-future
                for (var each : all) each.fetch(null); // => unread-future
                all.forEach(each -> each.fetch(null)); // => unread-future
                named.forEach((name, each) -> each.fetch(name)); // => unread-future
                { Library tasks = null; tasks.fetch(null); }
                tasks.fetch(null); // => unread-future
            }
        }",
    );
}

#[test]
fn an_object_is_no_bean_only_if_nothing_can_replace_it() {
    check_java(
        "@Configuration class Jobs {
            private final Tasks made;
            private Tasks replaced = new Tasks();
            @Autowired(required = false) private Tasks optional = new Tasks();
            Jobs() { this.made = new Tasks(); }
            @Autowired void setReplaced(Tasks replaced) { this.replaced = replaced; }
            static Tasks create() { return new Tasks(); }
            @Bean Tasks second() { return new Tasks(); }
            void run(Tasks bean) {
                made.fetch(null); // => not-a-bean
                create().send(null); // => not-a-bean
                var local = new Tasks();
                Stream.of(\"a\").forEach(local::send); // => not-a-bean
                replaced.send(null);
                optional.send(null);
                second().send(null);
                Tasks either = new Tasks();
                if (bean != null) either = bean;
                either.send(null);
            }
        }",
    );
}

#[test]
fn an_object_is_followed_into_constructors_and_private_methods() {
    check_java(
        "class Given { Tasks tasks; Given(Tasks tasks) { this.tasks = tasks; } void run() { tasks.send(null); } } // => not-a-bean
        class Mixed { Tasks tasks; Mixed(Tasks tasks) { this.tasks = tasks; } void run() { tasks.send(null); } }
        @Configuration(proxyBeanMethods = false) class Lite {
            @Bean Tasks second() { return new Tasks(); }
            @Bean Given given() { return new Given(second()); }
            @Bean Mixed one(Tasks bean) { return new Mixed(bean); }
            @Bean Mixed two() { return new Mixed(new Tasks()); }
        }
        @Service class Orders {
            @Async public void ship() {}
            private static void start(Orders orders) { orders.ship(); } // => self-invocation
            void run() { start(this); }
        }",
    );
}

#[test]
fn woven_methods_need_no_proxy() {
    check(&[
        (
            "App.java",
            "@SpringBootApplication @EnableAsync(mode = AdviceMode.ASPECTJ) class App {}",
        ),
        (
            "Code.java",
            "@Service class Orders {
                @Async public Future<String> ship() { return null; }
                Object run() { return new Orders().ship(); }
                void drop() { ship(); } // => unread-future
            }",
        ),
    ]);
}

#[test]
fn nothing_is_reported_while_async_is_off() {
    check(&[
        ("App.java", "@SpringBootApplication class App {}"),
        (
            "Code.java",
            "@Service class Orders { @Async public void ship() {} void run() { ship(); } }",
        ),
    ]);
}
