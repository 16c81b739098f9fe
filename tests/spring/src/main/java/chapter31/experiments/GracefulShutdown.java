package chapter31.experiments;

import chapter31.Experiment;
import chapter31.Lab;
import chapter31.Warnings;
import com.zaxxer.hikari.HikariDataSource;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.DependsOn;
import org.springframework.context.support.DefaultLifecycleProcessor;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.scheduling.concurrent.ThreadPoolTaskExecutor;

public class GracefulShutdown implements Experiment {
    @EnableAsync
    static class Worker {
        @Async("workers")
        public CompletableFuture<String> call(Supplier<String> body) {
            return CompletableFuture.completedFuture(body.get());
        }

        @Async("workers")
        public Future<String> callPlain() {
            return CompletableFuture.completedFuture("ran");
        }
    }

    // fix
    @Configuration
    static class Draining {
        // The context destroys a bean before those that it depends on, so the connections close last.
        @Bean
        @DependsOn("dataSource")
        ThreadPoolTaskExecutor workers() {
            var pool = Lab.pool(1, 1, 1);
            pool.setWaitForTasksToCompleteOnShutdown(true);
            pool.setAwaitTerminationSeconds(60);
            return pool;
        }
    }
    // end of fix

    /** The same pool, without {@code @DependsOn}. */
    static class Unordered {
        @Bean
        ThreadPoolTaskExecutor workers() {
            return new Draining().workers();
        }
    }

    static class Database {
        @Bean
        HikariDataSource dataSource() {
            return new HikariDataSource();
        }
    }

    static class Defaults {
        @Bean
        ThreadPoolTaskExecutor workers() {
            return Lab.pool(1, 1, 1);
        }

        /** Shortens the time that a closing context gives a running task. */
        @Bean
        DefaultLifecycleProcessor lifecycleProcessor() {
            var processor = new DefaultLifecycleProcessor();
            processor.setTimeoutPerShutdownPhase(10);
            return processor;
        }
    }

    @Override
    public void run(Lab lab) throws Exception {
        String drained = drain(lab, Draining.class);
        lab.check("draining finishes queued database work", "the queued future is SUCCESS, and its row is committed", drained);
        lab.check("stopping now resolves every handle", "running: interrupted; queued: cancelled",
                stop(lab, (context, pool) -> pool.shutdown()));
        missDeadline(lab);
        plainFuture(lab);

        String dropped = "running: interrupted; queued: its CompletableFuture never completes";
        lab.only("by default, a closing context interrupts a task that outlasts the stop phase, and drops the queue", dropped,
                stop(lab, (context, pool) -> context.close()));
        lab.only("an await period alone does not drain", dropped, stop(lab, (context, pool) -> {
            pool.setAwaitTerminationSeconds(60);
            context.close();
        }));
        lab.only("waitForTasksToCompleteOnShutdown alone does not wait", "close returns with 1 running and 1 queued",
                closeWhileStuck(lab, lab.start(Defaults.class, Worker.class), 0));
        lab.only("a DataSource that is created after the pool closes before the queue has drained",
                "the queued future is FAILED, and its row is not written", drain(lab, Unordered.class));
        lab.fix("both settings and @DependsOn drain the queue", "the queued future is SUCCESS, and its row is committed", drained);
    }

    private String drain(Lab lab, Class<?> config) throws InterruptedException {
        HikariDataSource outside = lab.dataSource(1, 30_000);
        new JdbcTemplate(outside).execute("create table written (id int)");
        var context = lab.start(config, Database.class, Worker.class);
        var pool = context.getBean(ThreadPoolTaskExecutor.class);
        var inside = context.getBean(HikariDataSource.class);
        outside.copyStateTo(inside);
        var jdbc = new JdbcTemplate(inside);
        jdbc.execute("select 1");
        var release = lab.latch();
        hold(context.getBean(Worker.class), release);
        var queued = context.getBean(Worker.class).call(() -> jdbc.update("insert into written values (1)") + " row");

        Thread closing = Thread.ofPlatform().start(context::close);
        Lab.until(pool.getThreadPoolExecutor()::isShutdown);
        release.countDown();
        closing.join();
        int rows = new JdbcTemplate(outside).queryForObject("select count(*) from written", Integer.class);
        return "the queued future is " + queued.state() + ", and its row is " + (rows == 1 ? "committed" : "not written");
    }

    private String stop(Lab lab, BiConsumer<AnnotationConfigApplicationContext, ThreadPoolTaskExecutor> how) {
        var context = lab.start(Defaults.class, Worker.class);
        var pool = context.getBean(ThreadPoolTaskExecutor.class);
        Worker worker = context.getBean(Worker.class);
        var running = hold(worker, lab.latch());
        var queued = worker.call(() -> "ran");

        how.accept(context, pool);
        pool.getThreadPoolExecutor().close();
        return "running: " + running.join() + "; queued: " + switch (queued.state()) {
            case RUNNING -> "its CompletableFuture never completes";
            case CANCELLED -> "cancelled";
            case SUCCESS, FAILED -> "ran";
        };
    }

    private void plainFuture(Lab lab) {
        var context = lab.start(Defaults.class, Worker.class);
        Worker worker = context.getBean(Worker.class);
        lab.only("a pool's threads keep the JVM alive", "the worker is not a daemon",
                worker.call(() -> "the worker is " + (Thread.currentThread().isDaemon() ? "a daemon" : "not a daemon")).join());
        hold(worker, lab.latch());
        Future<String> plain = worker.callPlain();
        context.getBean(ThreadPoolTaskExecutor.class).shutdown();
        lab.only("stopping now does cancel a queued plain Future", "the future is CANCELLED", "the future is " + plain.state());
    }

    private void missDeadline(Lab lab) {
        var context = lab.start(Defaults.class, Worker.class);
        List<String> warnings = Warnings.of(context.getBean(ThreadPoolTaskExecutor.class));
        String left = closeWhileStuck(lab, context, 10);
        String log = String.join("; ", warnings);
        lab.check("missed deadline names the straggler", "the warning names workers-1",
                log.contains("workers-1") ? "the warning names workers-1" : left + ", and warns only: " + log);
    }

    private String closeWhileStuck(Lab lab, AnnotationConfigApplicationContext context, long awaitMillis) {
        var pool = context.getBean(ThreadPoolTaskExecutor.class);
        pool.setWaitForTasksToCompleteOnShutdown(true);
        pool.setAwaitTerminationMillis(awaitMillis);
        hold(context.getBean(Worker.class), lab.latch());
        context.getBean(Worker.class).call(() -> "ran");
        context.close();
        return "close returns with " + pool.getActiveCount() + " running and " + pool.getQueueSize() + " queued";
    }

    /** Occupies the pool's thread. The result says what ended the wait. */
    private static CompletableFuture<String> hold(Worker worker, CountDownLatch release) {
        var started = new CountDownLatch(1);
        var running = worker.call(() -> {
            started.countDown();
            try {
                release.await();
                return "finished";
            } catch (InterruptedException interrupted) {
                return "interrupted";
            }
        });
        Lab.await(started);
        return running;
    }
}
