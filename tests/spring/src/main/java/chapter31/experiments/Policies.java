package chapter31.experiments;

import chapter31.Experiment;
import chapter31.Lab;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.RejectedExecutionHandler;
import java.util.concurrent.ThreadPoolExecutor.AbortPolicy;
import java.util.concurrent.ThreadPoolExecutor.CallerRunsPolicy;
import java.util.concurrent.ThreadPoolExecutor.DiscardOldestPolicy;
import java.util.concurrent.ThreadPoolExecutor.DiscardPolicy;
import java.util.concurrent.TimeUnit;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.task.TaskRejectedException;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.scheduling.concurrent.ThreadPoolTaskExecutor;

public class Policies implements Experiment {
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
        public CompletableFuture<String> thread() {
            return CompletableFuture.completedFuture("ran on " + Lab.threadName());
        }
    }

    // fix
    // Keep AbortPolicy, and shed load at the call, where the future can be told.
    static CompletableFuture<String> shedWhenFull(Worker worker) {
        try {
            return worker.thread();
        } catch (TaskRejectedException full) {
            return CompletableFuture.failedFuture(full);
        }
    }

    // If a policy must discard, give each future a deadline.
    static CompletableFuture<String> withDeadline(CompletableFuture<String> future) {
        return future.orTimeout(1, TimeUnit.SECONDS);
    }
    // end of fix

    /** A pool whose thread is held and whose queue slot is taken. */
    record Full(Worker worker, ThreadPoolTaskExecutor pool, CountDownLatch release, CompletableFuture<String> queued) {
        static Full under(Lab lab, RejectedExecutionHandler policy) {
            var context = lab.start(Config.class, Worker.class);
            var pool = context.getBean(ThreadPoolTaskExecutor.class);
            pool.getThreadPoolExecutor().setRejectedExecutionHandler(policy);
            var release = lab.latch();
            pool.execute(() -> Lab.await(release));
            Worker worker = context.getBean(Worker.class);
            return new Full(worker, pool, release, worker.thread());
        }

        /** Makes one more call, lets the pool terminate, and says what became of both tasks. */
        String overload() {
            var newcomer = shedWhenFull(worker);
            release.countDown();
            Lab.drain(pool);
            return "queued task: " + state(queued) + "; newcomer: " + state(newcomer);
        }
    }

    /** Ask only after the pool has terminated, when nothing is left to complete a future. */
    static String state(CompletableFuture<String> future) {
        return switch (future.state()) {
            case RUNNING -> "its future never completes";
            case SUCCESS -> future.resultNow();
            case FAILED -> future.exceptionNow().getClass().getSimpleName();
            case CANCELLED -> "its future says so";
        };
    }

    @Override
    public void run(Lab lab) {
        Full abort = Full.under(lab, new AbortPolicy());
        lab.check("abort refuses the newcomer",
                "queued task: ran on workers-1; newcomer: TaskRejectedException", abort.overload());
        Full callerRuns = Full.under(lab, new CallerRunsPolicy());
        lab.check("caller-runs runs the newcomer on the caller",
                "queued task: ran on workers-1; newcomer: ran on main", callerRuns.overload());
        Full discard = Full.under(lab, new DiscardPolicy());
        lab.check("discard drops the newcomer and its handle says so",
                "queued task: ran on workers-1; newcomer: its future says so", discard.overload());
        Full oldest = Full.under(lab, new DiscardOldestPolicy());
        lab.check("discard-oldest drops the queued task and its handle says so",
                "queued task: its future says so; newcomer: ran on workers-1", oldest.overload());

        lab.only("after shutdown, abort refuses",
                "the call throws TaskRejectedException", "the call throws " + Lab.outcome(abort.worker()::thread));
        long pending = List.of(callerRuns, discard, oldest).stream()
                .filter(full -> !full.worker().thread().isDone()).count();
        lab.only("after shutdown, the other three policies drop a task in silence",
                "3 of 3 futures never complete", pending + " of 3 futures never complete");
        lab.only("discard-oldest with no queue overflows the caller's stack",
                "the call throws StackOverflowError", "the call " + withNoQueue(lab));

        var shed = shedWhenFull(Full.under(lab, new AbortPolicy()).worker());
        lab.fix("load that is shed at the call fails its future at once",
                "the future holds TaskRejectedException", "the future holds " + state(shed));
        Lab.outcome(withDeadline(oldest.queued())::join);
        lab.fix("a deadline ends the wait for a discarded task",
                "the future holds TimeoutException", "the future holds " + state(oldest.queued()));
    }

    static String withNoQueue(Lab lab) {
        var pool = Lab.pool(1, 1, 0);
        pool.setRejectedExecutionHandler(new DiscardOldestPolicy());
        pool.initialize();
        lab.closeLater(() -> Lab.drain(pool));
        var release = lab.latch();
        pool.execute(() -> Lab.await(release));
        try {
            pool.execute(() -> {});
            return "is accepted";
        } catch (StackOverflowError overflow) {
            return "throws StackOverflowError";
        }
    }
}
