package chapter31.experiments;

import chapter31.Experiment;
import chapter31.Lab;
import java.util.ArrayList;
import java.util.concurrent.CompletableFuture;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.scheduling.concurrent.ThreadPoolTaskExecutor;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.transaction.support.TransactionTemplate;

public class ConnectionStarvation implements Experiment {
    @Configuration
    @EnableAsync
    static class Config {
        @Bean
        ThreadPoolTaskExecutor workers() {
            return Lab.pool(1, 1, 1);
        }
    }

    static class Worker {
        @Autowired private JdbcTemplate jdbc;

        @Async("workers")
        public CompletableFuture<String> query() {
            return CompletableFuture.completedFuture(
                    Lab.outcome(() -> jdbc.queryForObject("select 'a connection'", String.class)));
        }
    }

    static void afterCommit(Runnable hook) {
        TransactionSynchronizationManager.registerSynchronization(new TransactionSynchronization() {
            @Override
            public void afterCommit() {
                hook.run();
            }
        });
    }

    @Override
    public void run(Lab lab) {
        // One connection, and Hikari's shortest timeout.
        var context = lab.start(lab.dataSource(1, 250), Config.class, Worker.class);
        Worker worker = context.getBean(Worker.class);
        var transaction = context.getBean(TransactionTemplate.class);

        // The caller holds the only connection while it waits.
        lab.check("task starves while its caller holds the only connection",
                "the task gets CannotGetJdbcConnectionException",
                "the task gets " + transaction.execute(status -> worker.query().join()));

        // It still holds it in afterCommit.
        transaction.executeWithoutResult(status -> afterCommit(() -> lab.check(
                "task submitted after commit gets the connection",
                "a task that afterCommit waits for gets a connection",
                "a task that afterCommit waits for gets " + worker.query().join())));

        submitWithoutWaiting(lab);
    }

    /** The task may ask before the connection is back, so this pool has an ordinary timeout. */
    private void submitWithoutWaiting(Lab lab) {
        var context = lab.start(lab.dataSource(1, 60_000), Config.class, Worker.class);
        Worker worker = context.getBean(Worker.class);
        var transaction = context.getBean(TransactionTemplate.class);
        var jdbc = context.getBean(JdbcTemplate.class);

        var tasks = new ArrayList<CompletableFuture<String>>();
        transaction.executeWithoutResult(status -> afterCommit(() -> tasks.add(worker.query())));
        lab.only("afterCommit can submit a task if it does not wait for it",
                "the task gets a connection", "the task gets " + tasks.getFirst().join());

        // fix
        // Wait for a task only once the transaction has ended and returned its connection.
        transaction.executeWithoutResult(status -> jdbc.execute("select 1"));
        String result = worker.query().join();
        // end of fix
        lab.fix("a caller that waits outside its transaction starves nothing",
                "the task gets a connection", "the task gets " + result);
    }
}
