package chapter31;

import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import java.nio.charset.StandardCharsets;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Objects;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import javax.sql.DataSource;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.scheduling.concurrent.ThreadPoolTaskExecutor;
import org.springframework.transaction.support.TransactionTemplate;
import org.springframework.util.StringUtils;

/** Prints one experiment's evidence, and closes what it opened. */
public final class Lab implements AutoCloseable {
    /** Order comes from latches. This only ends an experiment that is broken. */
    private static final long PATIENCE_SECONDS = 60;

    private final String experiment;
    private final Deque<AutoCloseable> opened = new ArrayDeque<>();

    Lab(String experiment) {
        this.experiment = experiment;
    }

    /** A check of the Rust lab. {@code claimed} is what Spring would show if the label held for it. */
    public void check(String label, Object claimed, Object observed) {
        print(Objects.equals(claimed, observed) ? "AGREES" : "DIFFERS", label, observed);
    }

    /** A check of the Rust lab about something that Spring does not have. */
    public void noCounterpart(String label, String why) {
        print("NONE", label, why);
    }

    /** A claim about Spring alone. The run fails if it is false. */
    public void only(String label, Object claimed, Object observed) {
        require("ONLY", label, claimed, observed);
    }

    /** What the experiment's fix achieves. The run fails if it does not. */
    public void fix(String label, Object claimed, Object observed) {
        require("FIX", label, claimed, observed);
    }

    private void require(String kind, String label, Object claimed, Object observed) {
        if (!Objects.equals(claimed, observed)) {
            throw new AssertionError(label + ": claimed " + claimed + ", observed " + observed);
        }
        print(kind, label, observed);
    }

    private void print(String kind, String label, Object observed) {
        System.out.println(kind + " " + experiment + " | " + label + " | " + observed);
    }

    public <T extends AutoCloseable> T closeLater(T resource) {
        opened.push(resource);
        return resource;
    }

    /** A started context with these components and configuration classes. */
    public AnnotationConfigApplicationContext start(Class<?>... classes) {
        return closeLater(new AnnotationConfigApplicationContext(classes));
    }

    /** The same, with a JdbcTemplate, a transaction manager and a TransactionTemplate on this source. */
    public AnnotationConfigApplicationContext start(DataSource source, Class<?>... classes) {
        return closeLater(context(source, classes));
    }

    /** Such a context, for a process that has no lab. The caller closes it. */
    public static AnnotationConfigApplicationContext context(DataSource source, Class<?>... classes) {
        var context = new AnnotationConfigApplicationContext();
        var transactions = new DataSourceTransactionManager(source);
        context.registerBean(DataSourceTransactionManager.class, () -> transactions);
        context.registerBean(TransactionTemplate.class, () -> new TransactionTemplate(transactions));
        context.registerBean(JdbcTemplate.class, () -> new JdbcTemplate(source));
        context.register(classes);
        context.refresh();
        return context;
    }

    /** Shuts the pool down, and waits until its accepted tasks have run and it has terminated. */
    public static void drain(ThreadPoolTaskExecutor pool) {
        pool.initiateShutdown();
        until(pool.getThreadPoolExecutor()::isTerminated);
    }

    /** A pool that is not yet initialized, as a {@code @Bean} method returns it. */
    public static ThreadPoolTaskExecutor pool(int core, int max, int queue) {
        var pool = new ThreadPoolTaskExecutor();
        pool.setCorePoolSize(core);
        pool.setMaxPoolSize(max);
        pool.setQueueCapacity(queue);
        return pool;
    }

    /** Hikari, in a schema of its own that is dropped at the end. */
    public HikariDataSource dataSource(int connections, long timeoutMillis) {
        var config = new HikariConfig();
        String schema = "spring_" + UUID.randomUUID().toString().replace("-", "");
        config.setJdbcUrl(System.getenv("CHAPTER31_JDBC_URL"));
        config.setPassword(password());
        config.setConnectionInitSql("set search_path = " + schema);
        config.setMaximumPoolSize(connections);
        config.setConnectionTimeout(timeoutMillis);
        // Hikari would also apply a short timeout to logging in, which a busy machine can miss.
        config.addDataSourceProperty("loginTimeout", String.valueOf(PATIENCE_SECONDS));
        var source = closeLater(new HikariDataSource(config));
        var jdbc = new JdbcTemplate(source);
        jdbc.execute("create schema " + schema);
        opened.push(() -> jdbc.execute("drop schema " + schema + " cascade"));
        return source;
    }

    /** The password of PGURL, decoded. The decoder's own message would show a part of it. */
    public static String password() {
        try {
            return StringUtils.uriDecode(System.getenv("CHAPTER31_JDBC_PASSWORD"), StandardCharsets.UTF_8);
        } catch (IllegalArgumentException malformed) {
            throw new IllegalArgumentException("write a % in the password of PGURL as %25");
        }
    }

    /** A latch that holds tasks until it is counted down, or the experiment ends. */
    public CountDownLatch latch() {
        var latch = new CountDownLatch(1);
        opened.push(latch::countDown);
        return latch;
    }

    public static void await(CountDownLatch latch) {
        try {
            if (!latch.await(PATIENCE_SECONDS, TimeUnit.SECONDS)) {
                throw new AssertionError("the latch was never opened");
            }
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
            throw new IllegalStateException("interrupted", interrupted);
        }
    }

    /** Waits for a state that the JDK gives no signal for, such as a thread being parked. */
    public static void until(BooleanSupplier condition) {
        long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(PATIENCE_SECONDS);
        while (!condition.getAsBoolean()) {
            if (System.nanoTime() > deadline) {
                throw new AssertionError("the condition never held");
            }
            Thread.yield();
        }
    }

    /** What the call returns, or the simple name of the exception that it throws. */
    public static String outcome(Callable<?> call) {
        try {
            return String.valueOf(call.call());
        } catch (Exception thrown) {
            return thrown.getClass().getSimpleName();
        }
    }

    /** What the call returns, or the name and message of the exception at the root of what it throws. */
    public static String rootCause(Callable<?> call) {
        try {
            return String.valueOf(call.call());
        } catch (Exception thrown) {
            Throwable root = NestedExceptionUtils.getMostSpecificCause(thrown);
            return root.getClass().getSimpleName() + ": " + root.getMessage();
        }
    }

    public static String threadName() {
        return Thread.currentThread().getName();
    }

    @Override
    public void close() {
        while (!opened.isEmpty()) {
            try {
                opened.pop().close();
            } catch (Exception failure) {
                throw new IllegalStateException("cannot tidy up", failure);
            }
        }
    }
}
