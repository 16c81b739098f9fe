package chapter31;

import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.springframework.core.task.TaskRejectedException;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.scheduling.concurrent.ThreadPoolTaskExecutor;
import org.springframework.transaction.CannotCreateTransactionException;
import org.springframework.transaction.support.TransactionTemplate;

/** The traffic of {@code chapter31 load} on Spring's executor and Hikari, so that the two can be compared. */
public final class Incident {
    private static final int WARM_UP_TRANSACTIONS = 200;

    private final Options options;
    private final ThreadPoolTaskExecutor executor;
    private final ExecutorService callers;
    private final JdbcTemplate jdbc;
    private final TransactionTemplate transaction;

    private final AtomicInteger unfinished = new AtomicInteger();
    private final AtomicInteger completed = new AtomicInteger();
    private final AtomicInteger rejected = new AtomicInteger();
    private final AtomicInteger timeouts = new AtomicInteger();
    private final AtomicInteger ranOnCaller = new AtomicInteger();

    public static void main(String[] words) throws InterruptedException {
        Options options;
        try {
            options = Options.parse(List.of(words));
        } catch (IllegalArgumentException mistake) {
            System.err.println(mistake.getMessage());
            System.exit(2);
            return;
        }
        try (Lab lab = new Lab("load")) {
            new Incident(lab, options).run();
        }
    }

    private Incident(Lab lab, Options options) {
        this.options = options;
        var source = lab.dataSource(options.connections(), options.connectionTimeout().toMillis());
        jdbc = new JdbcTemplate(source);
        transaction = new TransactionTemplate(new DataSourceTransactionManager(source));
        for (int i = 0; i < WARM_UP_TRANSACTIONS; i++) {
            transaction.execute(status -> jdbc.queryForList("select 1"));
        }
        Lab.until(() -> source.getHikariPoolMXBean().getTotalConnections() == options.connections());

        executor = Lab.pool(options.core(), options.max(), options.queue());
        if (options.callerRuns()) {
            executor.setRejectedExecutionHandler(new ThreadPoolExecutor.CallerRunsPolicy());
        }
        executor.initialize();
        callers = Executors.newFixedThreadPool(options.callers());
        lab.closeLater(this::stop);
    }

    private void run() throws InterruptedException {
        // This is the formula of `chapter31 load`, so a seed gives both the same arrivals.
        var random = new Random(options.seed());
        long arrival = System.nanoTime();
        long end = arrival + options.length().toNanos();
        int offered = 0;
        while ((arrival += (long) (-Math.log(1 - random.nextDouble()) / options.rate() * 1e9)) < end) {
            LockSupport.parkNanos(arrival - System.nanoTime());
            offered++;
            unfinished.incrementAndGet();
            callers.execute(this::request);
        }
        long deadline = end + options.drain().toNanos();
        while (unfinished.get() > 0 && System.nanoTime() < deadline) {
            Thread.sleep(20);
        }
        System.out.printf("{\"offered\": %s, \"completed\": %s, \"rejected\": %s, \"connection_timeouts\": %s, "
                + "\"ran_on_caller\": %s, \"abandoned\": %s}%n", offered, completed, rejected, timeouts, ranOnCaller, unfinished);
    }

    private void request() {
        try {
            if (options.callerInTransaction()) {
                transaction.executeWithoutResult(status -> submit());
            } else {
                submit();
            }
        } catch (TaskRejectedException refusal) {
            finish(rejected);
        } catch (CannotCreateTransactionException timeout) {
            finish(timeouts);
        }
    }

    private void submit() {
        Thread caller = Thread.currentThread();
        Future<?> task = executor.submit(() -> work(caller));
        if (options.callerWaits()) {
            try {
                task.get();
            } catch (InterruptedException stopping) {
                caller.interrupt();
            } catch (ExecutionException unexpected) {
                throw new IllegalStateException(unexpected);
            }
        }
    }

    private void work(Thread caller) {
        if (Thread.currentThread() == caller) {
            ranOnCaller.incrementAndGet();
        }
        try {
            transaction.execute(status -> jdbc.queryForList("select pg_sleep(" + options.work().toMillis() / 1000.0 + ")"));
            finish(completed);
        } catch (CannotCreateTransactionException timeout) {
            finish(timeouts);
        }
    }

    private void finish(AtomicInteger outcome) {
        outcome.incrementAndGet();
        unfinished.decrementAndGet();
    }

    /** Drops the backlog, so that the lab gets a connection to drop its schema with. */
    private void stop() throws InterruptedException {
        for (ExecutorService pool : List.of(callers, executor.getThreadPoolExecutor())) {
            pool.shutdownNow();
        }
        for (ExecutorService pool : List.of(callers, executor.getThreadPoolExecutor())) {
            pool.awaitTermination(1, TimeUnit.DAYS);
        }
    }

    /** The part of the options of {@code chapter31 load} that is understood here, with the same defaults. */
    private record Options(
            int core, int max, int queue, boolean callerRuns, int connections, Duration connectionTimeout,
            int callers, boolean callerWaits, boolean callerInTransaction,
            int rate, int seed, Duration work, Duration length, Duration drain) {
        private static final Set<String> FLAGS = Set.of("--caller-waits", "--caller-in-transaction");
        private static final Pattern DURATION = Pattern.compile("0|(\\d{1,6})(ms|s)");

        /** Each option is removed as it is read, so what is left at the end is unknown. */
        static Options parse(List<String> words) {
            var given = new HashMap<String, String>();
            for (var rest = words.iterator(); rest.hasNext();) {
                String option = rest.next();
                given.put(option, FLAGS.contains(option) || !rest.hasNext() ? "" : rest.next());
            }
            String policy = take(given, "--policy", "abort");
            require(policy.equals("abort") || policy.equals("caller-runs"), "--policy takes abort or caller-runs");
            String work = take(given, "--work", "");
            require(work.startsWith("db:"), "--work is needed, and takes one database step, such as db:40ms");
            Duration timeout = duration("--connection-timeout", take(given, "--connection-timeout", "30s"));
            require(timeout.isZero() || timeout.toMillis() >= 250, "Hikari takes no --connection-timeout under 250ms");
            int core = number(given, "--core", 1, 0);
            var options = new Options(
                    core, number(given, "--max", core, Math.max(core, 1)), number(given, "--queue", 1, 0),
                    policy.equals("caller-runs"), number(given, "--connections", 10, 1), timeout,
                    number(given, "--callers", 200, 1),
                    given.remove("--caller-waits") != null, given.remove("--caller-in-transaction") != null,
                    number(given, "--rate", 100, 1), number(given, "--seed", 31, 0),
                    duration("--work", work.substring("db:".length())),
                    duration("--for", take(given, "--for", "10s")), duration("--drain", take(given, "--drain", "5s")));
            require(given.isEmpty(), "not understood on Spring: " + String.join(", ", given.keySet()));
            return options;
        }

        private static String take(Map<String, String> given, String option, String otherwise) {
            String value = given.remove(option);
            return value == null ? otherwise : value;
        }

        private static int number(Map<String, String> given, String option, int otherwise, int least) {
            String text = take(given, option, String.valueOf(otherwise));
            long value = text.matches("\\d{1,10}") ? Long.parseLong(text) : -1;
            require(value >= least && value <= Integer.MAX_VALUE, option + " takes one whole number from " + least + " to 2147483647");
            return (int) value;
        }

        private static Duration duration(String option, String text) {
            Matcher parts = DURATION.matcher(text);
            require(parts.matches(), option + " takes a duration in ms or s, such as 40ms");
            if (parts.group(1) == null) {
                return Duration.ZERO;
            }
            long count = Long.parseLong(parts.group(1));
            return parts.group(2).equals("ms") ? Duration.ofMillis(count) : Duration.ofSeconds(count);
        }

        private static void require(boolean condition, String message) {
            if (!condition) {
                throw new IllegalArgumentException(message);
            }
        }
    }
}
