package chapter31.experiments;

import chapter31.Experiment;
import chapter31.Lab;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.function.Supplier;
import javax.sql.DataSource;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.task.SimpleAsyncTaskExecutor;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;

/**
 * Virtual threads remove the limit on tasks, and leave the limit on connections.
 *
 * <p>{@code SimpleAsyncTaskExecutor} starts a new virtual thread for each call. It has no queue and by default
 * refuses nothing, so the backlog forms at the next scarce thing, here the connection pool. The threads are
 * daemons, and closing the context does not wait for them. A concurrency limit bounds the tasks by making the
 * caller wait.
 */
public class VirtualThreads implements Experiment {
    @Configuration
    @EnableAsync
    static class Unlimited {
        @Bean
        SimpleAsyncTaskExecutor orders() {
            var executor = new SimpleAsyncTaskExecutor("orders-");
            executor.setVirtualThreads(true);
            return executor;
        }
    }

    @Configuration
    @EnableAsync
    static class Limited {
        // fix
        @Bean
        SimpleAsyncTaskExecutor orders() {
            var executor = new SimpleAsyncTaskExecutor("orders-");
            executor.setVirtualThreads(true);
            executor.setConcurrencyLimit(2);
            return executor;
        }
        // end of fix
    }

    static class Worker {
        @Async
        public CompletableFuture<Thread> hold(DataSource source, CountDownLatch release) throws SQLException {
            Connection connection = source.getConnection();
            try (connection) {
                Lab.await(release);
            }
            return CompletableFuture.completedFuture(Thread.currentThread());
        }
    }

    @Override
    public void run(Lab lab) throws Exception {
        var source = lab.dataSource(2, 60_000);
        var hikari = source.getHikariPoolMXBean();
        Supplier<String> connections = () ->
                hikari.getActiveConnections() + " tasks hold a connection and " + hikari.getThreadsAwaitingConnection() + " wait for one";

        var context = lab.start(Unlimited.class, Worker.class);
        var release = lab.latch();
        var tasks = new ArrayList<CompletableFuture<Thread>>();
        for (int i = 0; i < 100; i++) {
            tasks.add(context.getBean(Worker.class).hold(source, release));
        }
        Lab.until(() -> hikari.getActiveConnections() == 2 && hikari.getThreadsAwaitingConnection() == 98);
        lab.only("100 calls all start, and pile up at the connection pool", "2 tasks hold a connection and 98 wait for one", connections.get());
        context.close();
        lab.only("closing the context does not wait for them", "100 tasks unfinished",
                tasks.stream().filter(task -> !task.isDone()).count() + " tasks unfinished");
        release.countDown();
        long threads = tasks.stream().map(CompletableFuture::join).filter(t -> t.isVirtual() && t.isDaemon()).distinct().count();
        lab.only("each call gets a thread of its own", "100 virtual daemon threads", threads + " virtual daemon threads");

        Worker worker = lab.start(Limited.class, Worker.class).getBean(Worker.class);
        var finish = lab.latch();
        worker.hold(source, finish);
        worker.hold(source, finish);
        Lab.until(() -> hikari.getActiveConnections() == 2 && hikari.getThreadsAwaitingConnection() == 0);
        var third = new FutureTask<>(() -> worker.hold(source, finish));
        Thread caller = Thread.ofPlatform().start(third);
        Lab.until(() -> third.isDone() || caller.getState() == Thread.State.WAITING);
        lab.fix("with a limit of 2, the third caller waits", "the call blocks; 2 tasks hold a connection and 0 wait for one",
                (third.isDone() ? "the call returns; " : "the call blocks; ") + connections.get());
        finish.countDown();
        third.get().join();
    }
}
