package chapter31.experiments;

import chapter31.Experiment;
import chapter31.Lab;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadPoolExecutor.CallerRunsPolicy;
import java.util.function.Supplier;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.scheduling.concurrent.ThreadPoolTaskExecutor;
import org.springframework.transaction.annotation.EnableTransactionManagement;
import org.springframework.transaction.annotation.Propagation;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.support.TransactionTemplate;

public class CallerRuns implements Experiment {
    @Configuration
    @EnableAsync
    @EnableTransactionManagement
    static class Config {
        @Bean
        ThreadPoolTaskExecutor orders() {
            var pool = Lab.pool(1, 1, 0);
            pool.setRejectedExecutionHandler(new CallerRunsPolicy());
            return pool;
        }
    }

    static class Worker {
        @Async("orders")
        public <T> CompletableFuture<T> plain(Supplier<T> work) {
            return CompletableFuture.completedFuture(work.get());
        }

        @Async("orders")
        @Transactional
        public <T> CompletableFuture<T> required(Supplier<T> work) {
            return CompletableFuture.completedFuture(work.get());
        }

        // fix
        // The task has its own transaction on any thread. On the caller's it takes a second connection.
        @Async("orders")
        @Transactional(propagation = Propagation.REQUIRES_NEW)
        public <T> CompletableFuture<T> requiresNew(Supplier<T> work) {
            return CompletableFuture.completedFuture(work.get());
        }
        // end of fix
    }

    private JdbcTemplate jdbc;
    private TransactionTemplate transaction;

    @Override
    public void run(Lab lab) {
        var context = lab.start(lab.dataSource(2, 60_000), Config.class, Worker.class);
        Worker worker = context.getBean(Worker.class);
        var orders = context.getBean(ThreadPoolTaskExecutor.class);
        transaction = context.getBean(TransactionTemplate.class);
        jdbc = context.getBean(JdbcTemplate.class);
        jdbc.execute("create table lab_rows (tag text)");

        // The pool is now full, so the caller runs every later task.
        var release = lab.latch();
        orders.execute(() -> Lab.await(release));

        // Three tasks write a row each, and then their caller rolls back.
        transaction.executeWithoutResult(status -> {
            long callers = transactionId();
            var task = worker.plain(() -> {
                insert("plain");
                return "ran on " + Lab.threadName() + ", in "
                        + (transactionId() == callers ? "the caller's" : "another") + " transaction";
            });
            lab.check("caller-run task shares the caller's thread and transaction",
                    "ran on main, in the caller's transaction", task.join());
            worker.required(() -> insert("required")).join();
            worker.requiresNew(() -> insert("new")).join();
            status.setRollbackOnly();
        });
        lab.check("caller rollback undoes caller-run write", "the task's row is absent", "the task's " + row("plain"));
        lab.only("the caller's rollback also undoes a task that is @Transactional",
                "the task's row is absent", "the task's " + row("required"));
        lab.check("caller-run new transaction survives caller rollback",
                "the task's row is committed", "the task's " + row("new"));

        // A task fails. Its caller never reads the future, and tries to commit.
        Supplier<Void> failure = () -> {
            throw new IllegalStateException("inner");
        };
        lab.check("caller-run joined failure dooms caller commit",
                "UnexpectedRollbackException, and the caller's row is absent",
                commit("doomed", () -> worker.required(failure)));
        lab.fix("with REQUIRES_NEW, the task's failure leaves the caller's commit alone",
                "no exception, and the caller's row is committed", commit("spared", () -> worker.requiresNew(failure)));

        release.countDown();
        Lab.drain(orders);
        lab.only("after shutdown the policy drops a task in silence", "the call returns a future that never completes",
                "the call returns a future that " + (worker.plain(() -> 1).isDone() ? "is done" : "never completes"));
    }

    private String commit(String tag, Runnable call) {
        return Lab.outcome(() -> transaction.execute(status -> {
            insert(tag);
            call.run();
            return "no exception";
        })) + ", and the caller's " + row(tag);
    }

    private long transactionId() {
        return jdbc.queryForObject("select txid_current()", Long.class);
    }

    private int insert(String tag) {
        return jdbc.update("insert into lab_rows values (?)", tag);
    }

    private String row(String tag) {
        boolean absent = jdbc.queryForList("select tag from lab_rows where tag = ?", tag).isEmpty();
        return absent ? "row is absent" : "row is committed";
    }
}
