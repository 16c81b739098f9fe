package chapter31.experiments;

import chapter31.Experiment;
import chapter31.Lab;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.scheduling.concurrent.ThreadPoolTaskExecutor;
import org.springframework.transaction.annotation.EnableTransactionManagement;
import org.springframework.transaction.annotation.Transactional;

public class Termination implements Experiment {
    /**
     * A worker's exit races with the end of close(). This pool fixes the order: after its task, the
     * worker exits only once the pool is shut down and the caller is waiting.
     */
    @SuppressWarnings("serial")
    static class SlowToExit extends ThreadPoolTaskExecutor {
        private final Thread caller = Thread.currentThread();

        @Override
        protected void afterExecute(Runnable task, Throwable failure) {
            super.afterExecute(task, failure);
            Lab.until(() -> getThreadPoolExecutor().isShutdown() && caller.getState() == Thread.State.TIMED_WAITING);
        }
    }

    @Configuration
    @EnableAsync
    @EnableTransactionManagement
    static class Defaults {
        @Bean
        ThreadPoolTaskExecutor orders() {
            return new SlowToExit();
        }
    }

    @Configuration
    @EnableAsync
    @EnableTransactionManagement
    static class Awaiting {
        @Bean
        ThreadPoolTaskExecutor orders() {
            var pool = new SlowToExit();
            // fix
            pool.setAwaitTerminationSeconds(60);
            // end of fix
            return pool;
        }
    }

    static class Worker {
        @Autowired private JdbcTemplate jdbc;

        @Async("orders")
        @Transactional
        public CompletableFuture<Integer> query() {
            return CompletableFuture.completedFuture(jdbc.queryForObject("select 1", Integer.class));
        }
    }

    /** Uses a thread and a connection, and then closes the context. */
    static ThreadPoolExecutor useAndClose(AnnotationConfigApplicationContext context) {
        var pool = context.getBean(ThreadPoolTaskExecutor.class).getThreadPoolExecutor();
        context.getBean(Worker.class).query().join();
        context.close();
        return pool;
    }

    static String state(ThreadPoolExecutor pool) {
        return pool.isTerminated() ? "terminated" : "not terminated";
    }

    @Override
    public void run(Lab lab) throws InterruptedException {
        var source = lab.dataSource(1, 60_000);

        var pool = useAndClose(lab.start(source, Defaults.class, Worker.class));
        lab.only("by default, close() does not wait for a worker that is slow to exit",
                "not terminated when close() returns", state(pool) + " when close() returns");

        // The Rust experiment also waits after its shutdown.
        pool.awaitTermination(60, TimeUnit.SECONDS);
        lab.check("executor terminated",
                "terminated after close() and awaitTermination, with 0 connections in use",
                state(pool) + " after close() and awaitTermination, with "
                        + source.getHikariPoolMXBean().getActiveConnections() + " connections in use");

        pool = useAndClose(lab.start(source, Awaiting.class, Worker.class));
        lab.fix("with an await period, close() waits for the workers",
                "terminated when close() returns", state(pool) + " when close() returns");
    }
}
