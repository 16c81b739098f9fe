package chapter31.experiments;

import chapter31.Experiment;
import chapter31.Lab;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiFunction;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.scheduling.concurrent.ThreadPoolTaskExecutor;
import org.springframework.transaction.support.TransactionTemplate;

public class Cancellation implements Experiment {
    @Configuration
    @EnableAsync
    static class Config {
        @Bean
        ThreadPoolTaskExecutor workers() {
            return Lab.pool(1, 1, 1);
        }
    }

    static class Worker {
        @Async("workers")
        public CompletableFuture<Void> run(Runnable body) {
            body.run();
            return CompletableFuture.completedFuture(null);
        }

        // fix
        // Declared as a plain Future, so cancel(true) interrupts the worker. That ends an interruptible wait.
        // A body that has passed its last such wait still commits.
        @Async("workers")
        public Future<Void> runInterruptibly(Runnable body) {
            body.run();
            return CompletableFuture.completedFuture(null);
        }
        // end of fix
    }

    @Override
    public void run(Lab lab) {
        cancelQueuedTask(lab);

        var jdbc = new JdbcTemplate(lab.dataSource(2, 30_000));
        jdbc.execute("create table written (id int)");
        Cancelled running = cancelRunningWrite(lab, jdbc, Worker::run);
        lab.check("cancel says that a running body was not stopped", "cancel(true) returns false, and the future is SUCCESS", running.says);
        lab.check("cancelled running task's commit still lands", "the worker is not interrupted, and the row is committed", running.does);

        jdbc.execute("delete from written");
        lab.fix("cancelling a plain Future ends the body's wait, and its transaction rolls back",
                "the worker is interrupted, and the row is rolled back", cancelRunningWrite(lab, jdbc, Worker::runInterruptibly).does);
    }

    private void cancelQueuedTask(Lab lab) {
        var context = lab.start(Config.class, Worker.class);
        Worker worker = context.getBean(Worker.class);
        var release = lab.latch();
        var ran = new AtomicBoolean();
        worker.run(() -> Lab.await(release));
        var queued = worker.run(() -> ran.set(true));

        queued.cancel(true);
        lab.check("cancelled task keeps its queue slot", "the next call throws TaskRejectedException",
                "the next call throws " + Lab.outcome(() -> worker.run(() -> {})));
        release.countDown();
        finish(context);
        lab.check("cancelled queued task never runs", "the future is CANCELLED, and the body never ran",
                "the future is " + queued.state() + ", and the body " + (ran.get() ? "ran" : "never ran"));
    }

    /** What the future says, and what the task does. */
    record Cancelled(String says, String does) {}

    private Cancelled cancelRunningWrite(Lab lab, JdbcTemplate jdbc, BiFunction<Worker, Runnable, Future<Void>> method) {
        var context = lab.start(Config.class, Worker.class);
        var transaction = new TransactionTemplate(new DataSourceTransactionManager(jdbc.getDataSource()));
        var inserted = lab.latch();
        var release = lab.latch();
        var interrupted = new AtomicBoolean();
        Future<Void> write = method.apply(context.getBean(Worker.class), () -> transaction.executeWithoutResult(status -> {
            jdbc.update("insert into written values (1)");
            inserted.countDown();
            try {
                Lab.await(release);
            } finally {
                interrupted.set(Thread.currentThread().isInterrupted());
            }
        }));
        Lab.await(inserted);

        boolean cancelled = write.cancel(true);
        release.countDown();
        finish(context);
        boolean committed = jdbc.queryForObject("select exists (select from written)", Boolean.class);
        return new Cancelled("cancel(true) returns " + cancelled + ", and the future is " + write.state(),
                "the worker is " + (interrupted.get() ? "interrupted" : "not interrupted")
                        + ", and the row is " + (committed ? "committed" : "rolled back"));
    }

    /** Lets every accepted task end. */
    private static void finish(AnnotationConfigApplicationContext context) {
        context.getBean(ThreadPoolTaskExecutor.class).getThreadPoolExecutor().close();
    }
}
