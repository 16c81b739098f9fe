use crate::{TASKS, check, check_java};

#[test]
fn a_future_is_unread_only_if_nothing_can_see_it() {
    check_java(
        "@Service class Jobs {
            @Autowired private Tasks tasks;
            private Future<String> last;
            void run(String id, List<String> ids, List<Future<String>> shared, Executor pool) {
                if (id != null) tasks.fetch(id); // => unread-future
                Future<String> late;
                late = tasks.fetch(id); // => unread-future
                Optional.of(id).ifPresent(tasks::fetch); // => unread-future
                ids.stream().map(tasks::fetch).toList(); // => unread-future
                List<Future<String>> forgotten = new ArrayList<>();
                forgotten.add(tasks.fetch(id)); // => unread-future
                List<Future<String>> kept = new ArrayList<>();
                kept.add(tasks.fetch(id));
                for (Future<String> each : kept) each.get();
                pool.execute(() -> tasks.fetch(id)); // => unread-future
                Runnable job = () -> tasks.fetch(id); // => unread-future
                shared.add(tasks.fetch(id));
                last = tasks.fetch(id);
                report(tasks.fetch(id));
                Supplier<Object> supplier = () -> tasks.fetch(id);
                var captured = tasks.fetch(id);
                pool.execute(new Runnable() { public void run() { captured.join(); } });
                tasks.fetch(id).exceptionally(error -> null);
                Future<?>[] array = { tasks.fetch(id) };
                array[0] = tasks.fetch(id);
                report(array);
            }
            Object yields(int kind) { return switch (kind) { default -> { var it = tasks.fetch(null); yield it; } }; }
            void lombok() { val bean = tasks; bean.fetch(null); } // => unread-future
            void pattern(Object any) { if (any instanceof Tasks it) it.fetch(null); } // => unread-future
            void guarded() { try { tasks.fetch(null); } catch (RuntimeException e) {} } // => unread-future
            Object choose(int kind) { return switch (kind) { case 1 -> tasks.fetch(null); default -> null; }; }
        }",
    );
}

#[test]
fn a_wait_on_the_own_pool_is_found_in_each_form() {
    let findings = check_java(
        "@Service class Books {
            @Autowired private Tasks tasks;
            @Async public void direct(List<String> ids) {
                var one = tasks.fetch(null); // => waits-on-own-pool
                var two = tasks.fetch(null).thenApply(String::trim); // => waits-on-own-pool
                CompletableFuture.allOf(one, two).join();
                var all = ids.stream().map(tasks::fetch).collect(Collectors.toList()); // => waits-on-own-pool
                all.forEach(CompletableFuture::join);
                List<CompletableFuture<String>> more = new ArrayList<>();
                for (String id : ids) more.add(tasks.fetch(id)); // => waits-on-own-pool
                CompletableFuture.allOf(more.toArray(new CompletableFuture[0])).get(1, SECONDS);
                helper();
                ask().join();
            }
            private void helper() { tasks.fetch(null).join(); } // => waits-on-own-pool
            private CompletableFuture<String> ask() { return tasks.fetch(null); } // => waits-on-own-pool
            @Async public void free(Executor other) {
                tasks.send(null);
                tasks.fetch(null).thenAccept(System.out::println);
                other.execute(() -> tasks.fetch(null).join());
            }
            public void plain() { tasks.fetch(null).join(); }
        }",
    );
    assert!(
        findings[0].message.contains("with 8 calls at once"),
        "{}",
        findings[0].message
    );
}

#[test]
fn another_pool_or_one_with_no_queue_cannot_deadlock() {
    let waits = "@Service class Books { @Autowired Tasks tasks; @Async public void bind() { tasks.fetch(null).join(); } }";
    let hand_off =
        "spring.task.execution.pool.queue-capacity=0\nspring.task.execution.pool.max-size=9";
    check(&[
        TASKS,
        ("Code.java", waits),
        ("application.properties", hand_off),
    ]);
    check_java(
        "@Configuration class Pools {
            @Bean Executor taskExecutor() { return Executors.newFixedThreadPool(2); }
            @Bean Executor outer() { return Executors.newFixedThreadPool(2); }
        }
        @Service class Books { @Autowired Tasks tasks; @Async(\"outer\") public void bind() { tasks.fetch(null).join(); } }",
    );
}
