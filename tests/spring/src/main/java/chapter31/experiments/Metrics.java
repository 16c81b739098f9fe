package chapter31.experiments;

import chapter31.Experiment;
import chapter31.Lab;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.atomic.LongAdder;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.scheduling.concurrent.ThreadPoolTaskExecutor;

/** Reads the counts of the JDK's pool, which the guide says to export. */
public class Metrics implements Experiment {
    @Configuration
    @EnableAsync
    static class Config {
        @Bean
        ThreadPoolTaskExecutor io() {
            return Lab.pool(1, 1, 1);
        }
    }

    // fix
    @Configuration
    @EnableAsync
    static class Counting {
        final LongAdder refused = new LongAdder();

        @Bean
        ThreadPoolTaskExecutor io() {
            var pool = Lab.pool(1, 1, 1);
            var abort = new ThreadPoolExecutor.AbortPolicy();
            pool.setRejectedExecutionHandler((task, executor) -> {
                refused.increment();
                abort.rejectedExecution(task, executor);
            });
            return pool;
        }
    }
    // end of fix

    static class Worker {
        @Async("io")
        public CompletableFuture<Void> run(Runnable body) {
            body.run();
            return CompletableFuture.completedFuture(null);
        }
    }

    @Override
    public void run(Lab lab) {
        var context = lab.start(Config.class, Worker.class);
        var pool = pool(context);
        var release = lab.latch();
        String third = submitThree(context.getBean(Worker.class), release);
        lab.check("gauges show one running and one queued", "1 active, 1 in the queue",
                pool.getActiveCount() + " active, " + pool.getQueue().size() + " in the queue");
        release.countDown();
        pool.close();
        lab.check("counters show each outcome", "the third call throws TaskRejectedException, and the pool counts 3 submitted and 2 completed",
                "the third call throws " + third + ", and the pool counts " + counts(pool));
        lab.noCounterpart("histograms count each task that ran", "the pool does not time its tasks; that takes a library such as Micrometer");

        whatCompletedMeans(lab);

        context = lab.start(Counting.class, Worker.class);
        submitThree(context.getBean(Worker.class), lab.latch());
        lab.fix("the rejection handler counts the refusals", "1 of 3 calls counted as refused",
                context.getBean(Counting.class).refused + " of 3 calls counted as refused");
    }

    private void whatCompletedMeans(Lab lab) {
        var context = lab.start(Config.class, Worker.class);
        var pool = pool(context);
        Worker worker = context.getBean(Worker.class);
        var fail = lab.latch();
        var leave = lab.latch();
        var failing = worker.run(() -> {
            Lab.await(fail);
            throw new IllegalStateException("on purpose");
        });
        // This continuation keeps the worker in the task after its future is done.
        failing.whenComplete((result, failure) -> Lab.await(leave));
        worker.run(() -> {}).cancel(true);
        pool.setRejectedExecutionHandler(new ThreadPoolExecutor.CallerRunsPolicy());
        worker.run(() -> {}).join();

        fail.countDown();
        Lab.until(failing::isDone);
        lab.only("the counts lag behind the futures", "a task whose future is done counts as 1 active and 0 completed",
                "a task whose future is done counts as " + pool.getActiveCount() + " active and " + pool.getCompletedTaskCount() + " completed");
        leave.countDown();
        pool.close();
        lab.only("the completed count includes failed and cancelled tasks, and leaves out caller-run ones",
                "1 failed, 1 cancelled and 1 caller-run call count as 2 submitted and 2 completed",
                "1 failed, 1 cancelled and 1 caller-run call count as " + counts(pool));
    }

    /** One task runs, one is queued and one is refused. Returns the outcome of the third call. */
    private static String submitThree(Worker worker, CountDownLatch release) {
        var started = new CountDownLatch(1);
        worker.run(() -> {
            started.countDown();
            Lab.await(release);
        });
        Lab.await(started);
        worker.run(() -> {});
        return Lab.outcome(() -> worker.run(() -> {}));
    }

    private static ThreadPoolExecutor pool(AnnotationConfigApplicationContext context) {
        return context.getBean(ThreadPoolTaskExecutor.class).getThreadPoolExecutor();
    }

    private static String counts(ThreadPoolExecutor pool) {
        return pool.getTaskCount() + " submitted and " + pool.getCompletedTaskCount() + " completed";
    }
}
