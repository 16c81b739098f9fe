//! The sizes of pools that are made in code, and the cases in which they must be unknown.

mod support;

use spring_reader::{Kind, Limit, Options, Sourced};

/// The first executor as `core/max/queue policy`, with `?` or a formula for what is not settled.
fn describe(file: &str, source: &str, properties: &str, cpus: Option<u32>) -> String {
    let options = Options {
        cpus,
        ..Options::default()
    };
    let application = support::inspect_source(file, source, properties, &options);
    let size = |size: &Sourced<Limit<i32>>| match &size.value {
        Ok(count) => count.to_string(),
        Err(unknown) => unknown.formula.clone().unwrap_or("?".into()),
    };
    match &application.executors[0].kind {
        Kind::Pool(pool) => {
            let policy = pool.policy.known().map_or("?", |policy| policy.name());
            format!(
                "{}/{}/{} {policy}",
                size(&pool.core),
                size(&pool.max),
                size(&pool.queue)
            )
        }
        other => other.name().into(),
    }
}

/// `statements` work on `pool`, a new `ThreadPoolTaskExecutor` with max 64 and a queue of 9.
fn core_after(statements: &str, members: &str, properties: &str) -> String {
    let source = format!(
        "@Configuration class Pools {{
            @Bean Executor pool(Environment env) {{
                var pool = new ThreadPoolTaskExecutor();
                pool.setMaxPoolSize(64);
                pool.setQueueCapacity(9);
                {statements}
                return pool;
            }}
            {members}
        }}"
    );
    describe("Pools.java", &source, properties, None)
        .split('/')
        .next()
        .unwrap()
        .into()
}

fn made_by(expression: &str) -> String {
    let source = format!(
        "@Configuration class Pools {{ @Bean Executor pool() {{ return {expression}; }} }}"
    );
    describe("Pools.java", &source, "", None)
}

#[test]
fn what_may_or_may_not_run_makes_a_size_unknown() {
    for statements in [
        r#"if (System.getenv("BIG") != null) pool.setCorePoolSize(4);"#,
        r#"int n = 2; if (Flags.big()) { n = 4; } pool.setCorePoolSize(n);"#,
        r#"pool.setCorePoolSize(Flags.big() ? 4 : 2);"#,
        r#"int n = 0; for (var shard : Shards.all()) n++; pool.setCorePoolSize(n);"#,
        r#"int n = 2; while (Flags.more()) n *= 2; pool.setCorePoolSize(n);"#,
        r#"int n = 2; try { n = Flags.size(); } catch (Exception e) { n = 3; } pool.setCorePoolSize(n);"#,
        r#"switch (Flags.size()) { case 1: pool.setCorePoolSize(4); break; default: }"#,
        r#"if (Flags.small()) return pool; pool.setCorePoolSize(4);"#,
        r#"Flags.size().ifPresent(pool::setCorePoolSize);"#,
        r#"Flags.sizes().forEach(size -> pool.setCorePoolSize(size));"#,
        r#"BeanUtils.copyProperties(Flags.settings(), pool);"#,
        r#"Tuner.setUp(pool);"#,
        r#"pool.setCorePoolSize(Integer.MAX_VALUE + 5);"#,
        r#"pool.setCorePoolSize(4 / 0);"#,
        r#"pool.setCorePoolSize(forever(1));"#,
        r#"pool.setCorePoolSize(changing);"#,
        r#"pool.setCorePoolSize(missing);"#,
        r#"int[] n = {2}; n[0] = 3; pool.setCorePoolSize(n[0]);"#,
    ] {
        let members = r#"
            int forever(int n) { return forever(n + 1); }
            static int changing = 2;
            public void setChanging(int size) { changing = size; }
            @Value("${not.set}") int missing;"#;
        let core = core_after(statements, members, "size=3");
        assert!(
            core == "?" || core == "unknown",
            "{statements} gives {core}"
        );
    }
}

#[test]
fn what_certainly_runs_settles_a_size() {
    for statements in [
        r#"if (env.getProperty("big", Boolean.class, false)) pool.setCorePoolSize(4); else pool.setCorePoolSize(2);"#,
        r#"if (Flags.broken()) throw new IllegalStateException(); pool.setCorePoolSize(4);"#,
        r#"if (Flags.loud()) log.info("made {}", pool); pool.setCorePoolSize(4);"#,
        r#"pool.setCorePoolSize(Flags.size()); pool.setCorePoolSize(4);"#,
        r#"pool.setCorePoolSize(pool.getMaxPoolSize() / 16);"#,
        r#"pool.setCorePoolSize(optional != null ? optional : 4);"#,
        r#"pool.setCorePoolSize((int) Math.ceil(7 / 2.0));"#,
        r#"pool.setCorePoolSize(atLeast(1, 4));"#,
        r#"pool.setCorePoolSize(Size.LARGE.getThreads());"#,
        r#"pool.setCorePoolSize(LATE);"#,
        r#"pool.setCorePoolSize(computed);"#,
    ] {
        let members = r##"
            @Value("${optional:#{null}}") Integer optional;
            int atLeast(int n, int least) { if (n < least) { return least; } return n; }
            @Getter @AllArgsConstructor enum Size { SMALL(1), LARGE(4); private final int threads; }
            static final int LATE; static { LATE = 2 + 2; }
            int computed = 1; @PostConstruct void compute() { computed *= 4; }"##;
        assert_eq!(
            core_after(statements, members, "big=true"),
            "4",
            "{statements}"
        );
    }
}

#[test]
fn a_size_from_the_processors_is_a_formula_until_they_are_given() {
    let source = "@Configuration class Pools {
        static final int CPUS = Runtime.getRuntime().availableProcessors();
        @Bean Executor pool() {
            return new ThreadPoolExecutor(Math.max(2, CPUS), (CPUS + 1) * 2, 1, TimeUnit.MINUTES, new ArrayBlockingQueue<>(7));
        }
    }";
    assert_eq!(
        describe("Pools.java", source, "", None),
        "max(2,cpus)/(cpus + 1) * 2/7 abort"
    );
    assert_eq!(describe("Pools.java", source, "", Some(3)), "3/8/7 abort");
}

#[test]
fn the_last_arguments_of_a_jdk_pool_are_told_apart() {
    for (last, policy) in [
        ("new ThreadPoolExecutor.CallerRunsPolicy()", "caller-runs"),
        ("(task, pool) -> log.warn(\"dropped\")", "custom"),
        ("task -> new Thread(task)", "abort"),
        ("Thread::new", "abort"),
        ("Executors.defaultThreadFactory()", "abort"),
        (
            "new ThreadFactoryBuilder().setNameFormat(\"a\").setDaemon(true).build()",
            "abort",
        ),
        (
            "Threads.named(\"a\"), new ThreadPoolExecutor.DiscardPolicy()",
            "discard",
        ),
        ("Threads.something()", "?"),
        ("Threads::handle", "?"),
    ] {
        let pool = format!(
            "new ThreadPoolExecutor(2, 4, 60L, TimeUnit.SECONDS, new SynchronousQueue<>(), {last})"
        );
        assert_eq!(made_by(&pool), format!("2/4/0 {policy}"), "{last}");
    }
}

#[test]
fn wrappers_are_seen_through_only_where_that_is_certain() {
    for (expression, expected) in [
        (
            "TtlExecutors.getTtlExecutor(Executors.newFixedThreadPool(3))",
            "3/3/unbounded abort",
        ),
        (
            "new DelegatingSecurityContextExecutor(Executors.newFixedThreadPool(3))",
            "3/3/unbounded abort",
        ),
        ("task -> new Thread(task).start()", "thread-per-task"),
        ("task -> task.run()", "synchronous"),
        ("task -> Somewhere.send(task)", "unknown"),
        (
            "task -> { if (Flags.inline()) task.run(); else Somewhere.send(task); }",
            "unknown",
        ),
        (
            "task -> { if (Flags.inline()) task.run(); else new Thread(task).start(); }",
            "unknown",
        ),
        ("new Throttle(Executors.newFixedThreadPool(3))", "unknown"),
        ("Executors.newWorkStealingPool()", "unknown"),
        (
            "new ThreadPoolExecutor(1, 8, 1, TimeUnit.SECONDS, new LinkedBlockingQueue<>(5) { public boolean offer(Runnable task) { return false; } })",
            "1/8/? abort",
        ),
    ] {
        assert_eq!(made_by(expression), expected, "{expression}");
    }
}

#[test]
fn a_properties_class_is_bound_through_its_setters() {
    let source = r#"
        @Data @Component @ConfigurationProperties("jobs") class Jobs {
            private Pool pool = new Pool();
            @Data static class Pool { private int coreSize = 2; private int maxSize = 5; private Integer queue; }
        }
        @Configuration @RequiredArgsConstructor class Pools {
            private final Jobs jobs;
            @Bean Executor pool() {
                var pool = new ThreadPoolTaskExecutor();
                pool.setCorePoolSize(jobs.getPool().getCoreSize());
                pool.setMaxPoolSize(jobs.getPool().getMaxSize());
                pool.setQueueCapacity(jobs.getPool().getQueue());
                return pool;
            }
        }"#;
    assert_eq!(
        describe(
            "Pools.java",
            source,
            "jobs.pool.core-size=3\njobs.pool.queue=20",
            None
        ),
        "3/5/20 abort"
    );
    let remote = "jobs.pool.queue=20\nspring.config.import=optional:nacos:jobs.yml";
    assert_eq!(describe("Pools.java", source, remote, None), "?/?/? abort");
}

#[test]
fn kotlin_pools_are_read_as_java_ones_are() {
    let properties = r#"
        @ConfigurationProperties("jobs") data class Jobs(val core: Int = 1, val max: Int = 6, val queue: Int? = null)
        const val SLOTS = 20
        fun sized(core: Int, max: Int = core * 2) = ThreadPoolTaskExecutor().also {
            it.corePoolSize = core
            it.maxPoolSize = max
            it.queueCapacity = SLOTS
        }
        "#;
    for bean in [
        "fun pool(jobs: Jobs) = ThreadPoolTaskExecutor().apply {\n corePoolSize = jobs.core\n maxPoolSize = jobs.max\n setQueueCapacity(jobs.queue ?: SLOTS)\n }",
        "fun pool(): Executor {\n val pool = ThreadPoolTaskExecutor()\n pool.corePoolSize = 3\n pool.maxPoolSize = maxOf(2, 6)\n with(pool) { queueCapacity = SLOTS }\n return pool\n }",
        "fun pool(jobs: Jobs): Executor = sized(core = jobs.core)",
        "fun pool() = sized(max = 6, core = 3)",
        "fun pool(builder: ThreadPoolTaskExecutorBuilder) = builder.corePoolSize(3).maxPoolSize(6).queueCapacity(SLOTS).build()",
        "fun pool(@Value(\"\\${jobs.core}\") core: Int): Executor = ThreadPoolExecutor(core, 6, 1L, TimeUnit.SECONDS, LinkedBlockingQueue(SLOTS))",
    ] {
        let source = format!("{properties}\n@Configuration\nclass Pools {{\n@Bean\n{bean}\n}}\n");
        assert_eq!(
            describe("Pools.kt", &source, "jobs.core=3", None),
            "3/6/20 abort",
            "{bean}"
        );
    }
}
