package chapter31.experiments;

import chapter31.Experiment;
import chapter31.Lab;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.task.TaskRejectedException;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.scheduling.concurrent.ThreadPoolTaskExecutor;

public class ZeroQueue implements Experiment {
    @Configuration
    @EnableAsync
    static class NoQueue {
        @Bean
        ThreadPoolTaskExecutor orders() {
            return Lab.pool(1, 1, 0);
        }
    }

    @Configuration
    @EnableAsync
    static class OneSlot {
        @Bean
        ThreadPoolTaskExecutor orders() {
            var pool = Lab.pool(1, 1, 0);
            // fix
            // A slot for each thread holds a call until a worker that has just finished is back.
            pool.setQueueCapacity(pool.getMaxPoolSize());
            // end of fix
            return pool;
        }
    }

    static class Worker {
        @Async("orders")
        public CompletableFuture<Thread> blocked(CountDownLatch release) {
            Lab.await(release);
            return CompletableFuture.completedFuture(Thread.currentThread());
        }

        @Async("orders")
        public void call() {}
    }

    /**
     * A future completes before its worker is back at the queue, and the caller's next call races
     * with it. This fixes the order: the worker stays in that gap until the latch opens.
     */
    static Worker pauseAfterTasks(ApplicationContext context, CountDownLatch resume) {
        context.getBean(ThreadPoolTaskExecutor.class).setTaskDecorator(task -> () -> {
            task.run();
            Lab.await(resume);
        });
        return context.getBean(Worker.class);
    }

    static String call(Worker worker) {
        try {
            worker.call();
            return "is accepted";
        } catch (TaskRejectedException full) {
            return "throws TaskRejectedException";
        }
    }

    @Override
    public void run(Lab lab) {
        var noQueue = lab.start(NoQueue.class, Worker.class);
        var oneSlot = lab.start(OneSlot.class, Worker.class);
        var resume = lab.latch();
        var release = lab.latch();
        Worker worker = pauseAfterTasks(noQueue, resume);
        var pool = noQueue.getBean(ThreadPoolTaskExecutor.class).getThreadPoolExecutor();

        var first = worker.blocked(release);
        lab.check("zero queue rejects second submit",
                "the second call throws TaskRejectedException", "the second call " + call(worker));
        lab.only("capacity 0 selects a hand-off queue",
                "a SynchronousQueue", "a " + pool.getQueue().getClass().getSimpleName());

        release.countDown();
        Thread thread = first.join();
        String inTheGap = "if the worker is not yet back at the queue, a call after join() ";
        lab.check("zero queue accepts once the worker is free", inTheGap + "is accepted", inTheGap + call(worker));

        Worker fixed = pauseAfterTasks(oneSlot, resume);
        fixed.blocked(release).join();
        lab.fix("with a queue slot, calls that take turns are accepted",
                inTheGap + "is accepted", inTheGap + call(fixed));
        lab.only("a burst that overflows the queue is refused even if no method is running",
                "the next call throws TaskRejectedException", "the next call " + call(fixed));

        resume.countDown();
        Lab.until(() -> pool.getCompletedTaskCount() == 1 && thread.getState() == Thread.State.WAITING);
        lab.only("with no queue, a call is accepted once the worker waits for one",
                "the call is accepted", "the call " + call(worker));
    }
}
