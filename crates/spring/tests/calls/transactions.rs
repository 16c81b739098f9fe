use crate::check_java;

#[test]
fn the_annotation_is_read_wherever_spring_reads_it() {
    check_java(
        "@Transactional @interface UnitOfWork {}
        interface Api { @Transactional void declared(); }
        @Service class Orders implements Api {
            @Autowired private Tasks tasks;
            public void declared() { tasks.send(null); } // => async-in-transaction
            @UnitOfWork public void meta() { tasks.send(null); } // => async-in-transaction
            @jakarta.transaction.Transactional public void jakarta() { tasks.send(null); } // => async-in-transaction
            @Transactional(propagation = Propagation.REQUIRES_NEW) public void own() { tasks.send(null); } // => async-in-transaction
            @jakarta.transaction.Transactional(TxType.NEVER) public void never() { tasks.send(null); }
            @Transactional(propagation = Propagation.NOT_SUPPORTED) public void none() { tasks.send(null); }
            @Transactional(propagation = Propagation.SUPPORTS) public void supports() { tasks.send(null); }
            @Transactional(readOnly = true) public void reads() { tasks.send(null); }
            @Transactional @PostConstruct public void start() { tasks.send(null); }
            @Transactional public void selfCalled() { tasks.send(null); }
            public void outside() { selfCalled(); }
        }",
    );
}

#[test]
fn a_transaction_reaches_callees_on_its_own_thread() {
    let findings = check_java(
        "@Service class Helpers {
            @Autowired private Tasks tasks;
            @Transactional(readOnly = true) public void joins() { tasks.send(null); } // => async-in-transaction
            @Transactional(propagation = NOT_SUPPORTED) public void suspends() { tasks.send(null); }
            @Transactional(propagation = REQUIRES_NEW, readOnly = true) public void own() { tasks.send(null); }
            @Async public void elsewhere() { tasks.send(null); }
            public void ping() { pong(); tasks.send(null); }
            public void pong() { ping(); }
        }
        @Service class Orders {
            @Autowired private Helpers helpers;
            @Autowired private Tasks tasks;
            @Transactional public void place() {
                helpers.joins();
                helpers.suspends();
                helpers.own();
                helpers.elsewhere(); // => async-in-transaction
                notSuspended();
            }
            @Transactional(propagation = NOT_SUPPORTED) public void notSuspended() { tasks.send(null); } // => async-in-transaction
        }",
    );
    assert!(
        findings
            .iter()
            .all(|it| it.message.contains("the transaction of Orders.place"))
    );
}

#[test]
fn a_lambda_is_inside_only_if_it_runs_at_once() {
    check_java(
        "@Service class Orders {
            @Autowired private Tasks tasks;
            @Transactional public void place(List<String> ids, Executor pool) {
                ids.forEach(tasks::send); // => async-in-transaction
                Optional.of(\"a\").ifPresent(id -> tasks.send(id)); // => async-in-transaction
                pool.execute(() -> tasks.send(null));
                AfterCommit.run(() -> tasks.send(null));
                register(new TransactionSynchronization() {
                    public void beforeCommit(boolean readOnly) { tasks.send(null); } // => async-in-transaction
                    public void afterCompletion(int status) { tasks.send(null); }
                });
                Runnable later = () -> announce();
            }
            private void announce() { tasks.send(null); }
            @Transactional public void careful() {
                if (TransactionSynchronizationManager.isSynchronizationActive()) {
                    register(new TransactionSynchronization() { public void afterCommit() { tasks.send(null); } });
                } else {
                    tasks.send(null);
                }
            }
        }",
    );
}

#[test]
fn a_transaction_can_be_opened_in_code() {
    check_java(
        "@Service class Orders {
            @Autowired private Tasks tasks;
            @Autowired private PlatformTransactionManager manager;
            public void template(TransactionTemplate template) {
                new TransactionTemplate(manager).execute(status -> { tasks.send(null); return null; }); // => async-in-transaction
                template.execute(new TransactionCallbackWithoutResult() {
                    protected void doInTransactionWithoutResult(TransactionStatus status) { tasks.send(null); } // => async-in-transaction
                });
                template.execute(status -> tasks.query(null)).join(); // => async-in-transaction
            }
            public void manual() {
                var status = manager.getTransaction(null);
                tasks.send(null); // => async-in-transaction
                manager.commit(status);
                tasks.send(null);
            }
        }",
    );
}

#[test]
fn a_method_of_the_project_can_run_a_function_in_a_transaction() {
    check_java(
        "@Service class Runner {
            @Autowired private TransactionTemplate template;
            @Transactional public void annotated(Runnable work) { work.run(); }
            public <T> T templated(String name, Supplier<T> work) { return template.execute(status -> work.get()); }
            @Transactional public void afterwards(Runnable work) {
                register(new TransactionSynchronization() { public void afterCommit() { work.run(); } });
            }
        }
        @Service class Orders {
            @Autowired private Runner runner;
            @Autowired private Tasks tasks;
            public void place() {
                runner.annotated(() -> tasks.send(null)); // => async-in-transaction
                runner.templated(null, () -> tasks.query(null).join()); // => async-in-transaction waits-in-transaction
                runner.afterwards(() -> tasks.send(null));
            }
        }",
    );
}

#[test]
fn an_event_can_be_a_plain_value_or_generic() {
    check_java(
        "class Saved<T> {} class Order {} class User {} class OrderSaved extends Saved<Order> {}
        @Component class Listeners {
            @Async @EventListener public void on(String id) {}
            @Async @EventListener public void on(Saved<Order> event) {}
            @Async @EventListener public void on(ApplicationReadyEvent event) {}
        }
        @Service class Orders {
            @Autowired private ApplicationEventPublisher events;
            @Transactional public void place(String id, Long number) {
                events.publishEvent(id); // => async-in-transaction
                events.publishEvent(number);
                events.publishEvent(new OrderSaved()); // => async-in-transaction
                events.publishEvent(new Saved<User>());
            }
        }",
    );
}

#[test]
fn an_event_reaches_the_listeners_of_its_type() {
    check_java(
        "class Change {} class Created extends Change {} class Paid {} class Sent {} class Seen {} class Safe {}
        class Events {
            static ApplicationEventPublisher publisher;
            static void publish(Object event) { publisher.publishEvent(event); }
        }
        class LateEvents {
            static void publishEvent(Object event) { AfterCommit.run(() -> Events.publisher.publishEvent(event)); }
        }
        @Component class Listeners {
            @Autowired private Tasks tasks;
            @Async @EventListener public void on(Change event) {}
            @Async @EventListener(Paid.class) public void paid() {}
            @EventListener public void on(Seen event) { tasks.send(null); } // => async-in-transaction
            @Async @TransactionalEventListener public void on(Safe event) {}
        }
        @Component class Classic implements ApplicationListener<Sent> { @Async public void onApplicationEvent(Sent event) {} }
        @Service class Orders {
            @Autowired private ApplicationEventPublisher events;
            @Transactional public void place() {
                var created = new Created();
                events.publishEvent(created); // => async-in-transaction
                events.publishEvent(new Paid()); // => async-in-transaction
                Events.publish(new Sent()); // => async-in-transaction
                LateEvents.publishEvent(new Sent());
                events.publishEvent(new Seen());
                events.publishEvent(new Safe());
            }
            public void outside() { events.publishEvent(new Created()); }
        }",
    );
}

#[test]
fn a_wait_matters_if_the_task_needs_a_connection() {
    check_java(
        "interface Rows extends JpaRepository<Row, Long> {}
        interface Documents extends MongoRepository<Row, Long> {}
        @Service class Store { @Autowired Rows rows; long count() { return rows.count(); } }
        @Service class Stats {
            @Autowired Store store;
            @Autowired Documents documents;
            @Async public Future<Long> rows() { return new AsyncResult<>(store.count()); }
            @Async public Future<Long> documents() { return new AsyncResult<>(documents.count()); }
        }
        @Service @Transactional(readOnly = true) class Dashboard {
            @Autowired Stats stats;
            @Autowired Tasks tasks;
            public void show() {
                var rows = stats.rows(); // => waits-in-transaction
                rows.get();
                stats.documents().get();
                tasks.query(null).thenAccept(System.out::println);
                ask().join();
            }
            private CompletableFuture<String> ask() { return tasks.query(null); } // => waits-in-transaction
        }",
    );
}

#[test]
fn only_a_setter_on_a_template_makes_it_read_only() {
    for (other, count) in [
        ("connection.isReadOnly();", 1),
        ("connection.setReadOnly(true);", 1),
        ("template.setReadOnly(false);", 1),
        ("template.setReadOnly(true);", 0),
    ] {
        let code = format!(
            "@Service class Orders {{
                @Autowired Tasks tasks; @Autowired JdbcTemplate jdbc; @Autowired TransactionTemplate template;
                void place() {{ template.executeWithoutResult(status -> {{ jdbc.update(null); tasks.query(null); }}); }}
                void other(java.sql.Connection connection) {{ {other} }}
            }}"
        );
        let findings = crate::inspect(&[crate::TASKS, ("Orders.java", &code)]).findings;
        let found = findings
            .iter()
            .filter(|it| it.rule.id == "async-in-transaction");
        assert_eq!(found.count(), count, "{other}");
    }
}
