package chapter31.experiments;

import chapter31.Experiment;
import chapter31.Lab;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.function.Function;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.scheduling.concurrent.ThreadPoolTaskExecutor;

/**
 * {@code cancel(true)} interrupts a running {@code @Async} method if it returns {@code Future}, and not if it
 * returns {@code CompletableFuture}.
 *
 * <p>The declared type decides what the caller gets. For {@code Future} it is a {@code FutureTask}, which knows
 * the thread that runs it. A {@code CompletableFuture} knows no thread, so it ignores the argument: it reports
 * that it is cancelled, and the method runs on to its end.
 */
public class Interrupts implements Experiment {
    @Configuration
    @EnableAsync
    static class Config {
        @Bean
        ThreadPoolTaskExecutor orders() {
            return Lab.pool(1, 1, 1);
        }
    }

    static class Job {
        final CountDownLatch started = new CountDownLatch(1);
        final CountDownLatch release = new CountDownLatch(1);
        final CompletableFuture<String> ending = new CompletableFuture<>();

        void run() {
            started.countDown();
            try {
                release.await();
            } catch (InterruptedException interrupted) {
                Thread.currentThread().interrupt();
            }
            ending.complete(Thread.currentThread().isInterrupted() ? "was interrupted" : "ran to its end");
        }
    }

    static class Worker {
        @Async
        public CompletableFuture<Void> completable(Job job) {
            job.run();
            return CompletableFuture.completedFuture(null);
        }

        // fix
        @Async
        public Future<Void> plain(Job job) {
            job.run();
            return CompletableFuture.completedFuture(null);
        }
        // end of fix
    }

    static String cancel(Function<Job, Future<Void>> method, boolean mayInterrupt) {
        var job = new Job();
        Future<Void> future = method.apply(job);
        Lab.await(job.started);
        future.cancel(mayInterrupt);
        job.release.countDown();
        return "the future is " + (future.isCancelled() ? "cancelled" : "not cancelled") + ", and the method " + job.ending.join();
    }

    @Override
    public void run(Lab lab) {
        Worker worker = lab.start(Config.class, Worker.class).getBean(Worker.class);
        lab.only("cancel(true) on a CompletableFuture does not interrupt",
                "the future is cancelled, and the method ran to its end", cancel(worker::completable, true));
        lab.only("cancel(false) on a plain Future does not interrupt",
                "the future is cancelled, and the method ran to its end", cancel(worker::plain, false));
        lab.fix("cancel(true) on a plain Future interrupts",
                "the future is cancelled, and the method was interrupted", cancel(worker::plain, true));
    }
}
