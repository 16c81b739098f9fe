package chapter31.experiments;

import chapter31.Experiment;
import chapter31.Lab;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.task.TaskRejectedException;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.scheduling.concurrent.ThreadPoolTaskExecutor;

public class Saturation implements Experiment {
    @Configuration
    @EnableAsync
    static class Config {
        @Bean
        ThreadPoolTaskExecutor orders() {
            return Lab.pool(1, 1, 1);
        }
    }

    static class Worker {
        @Async("orders")
        public CompletableFuture<String> blocked(CountDownLatch entered, CountDownLatch release) {
            entered.countDown();
            Lab.await(release);
            return CompletableFuture.completedFuture("done");
        }

        @Async("orders")
        public CompletableFuture<String> thread() {
            return CompletableFuture.completedFuture(Lab.threadName());
        }
    }

    // fix
    // The call itself throws, so catch the refusal there and put it in a future.
    static CompletableFuture<String> submit(Worker worker) {
        try {
            return worker.thread();
        } catch (TaskRejectedException full) {
            return CompletableFuture.failedFuture(full);
        }
    }
    // end of fix

    @Override
    public void run(Lab lab) {
        var context = lab.start(Config.class, Worker.class);
        Worker worker = context.getBean(Worker.class);
        var orders = context.getBean(ThreadPoolTaskExecutor.class);
        var entered = lab.latch();
        var release = lab.latch();

        // The first task takes the only thread.
        var first = worker.blocked(entered, release);
        Lab.await(entered);
        lab.check("submitted is not completed",
                "the call has returned, and isDone() is false",
                "the call has returned, and isDone() is " + first.isDone());

        // The second takes the only queue slot, so the third has nowhere to go.
        var second = worker.thread();
        lab.check("one queued task", "1 task in the queue", orders.getQueueSize() + " task in the queue");
        lab.check("rejection on caller",
                "the third call throws TaskRejectedException", "the third call throws " + Lab.outcome(worker::thread));
        lab.only("exceptionally does not see a refusal", "the call throws TaskRejectedException",
                "the call throws " + Lab.outcome(() -> worker.thread().exceptionally(error -> "busy")));
        lab.fix("a refusal that is caught at the call reaches exceptionally", "fell back to busy",
                "fell back to " + submit(worker).exceptionally(error -> "busy").getNow("nothing"));

        orders.initiateShutdown();
        release.countDown();
        lab.check("running task completes", "its future returns done", "its future returns " + first.join());
        lab.check("queued task executes", "ran on orders-1", "ran on " + second.join());
        Lab.drain(orders);
        lab.only("a refused task is never run later",
                "only the 2 accepted tasks ran",
                "only the " + orders.getThreadPoolExecutor().getCompletedTaskCount() + " accepted tasks ran");
    }
}
