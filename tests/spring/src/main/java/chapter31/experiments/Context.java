package chapter31.experiments;

import chapter31.Experiment;
import chapter31.Lab;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import java.util.concurrent.ThreadPoolExecutor;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.task.TaskDecorator;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.scheduling.concurrent.ThreadPoolTaskExecutor;

public class Context implements Experiment {
    static final ThreadLocal<String> TENANT = ThreadLocal.withInitial(() -> "none");
    static final ThreadLocal<String> USER = new InheritableThreadLocal<>();

    @Configuration
    @EnableAsync
    static class Config {
        @Bean
        ThreadPoolTaskExecutor workers() {
            var pool = Lab.pool(1, 1, 1);
            pool.setRejectedExecutionHandler(new ThreadPoolExecutor.CallerRunsPolicy());
            return pool;
        }
    }

    static class Worker {
        @Async("workers")
        public CompletableFuture<String> read(ThreadLocal<String> local) {
            return CompletableFuture.completedFuture(Lab.threadName() + " sees " + local.get());
        }
    }

    /** The guide's decorator. */
    static final TaskDecorator CLEARING = task -> {
        String captured = TENANT.get();
        return () -> {
            TENANT.set(captured);
            try {
                task.run();
            } finally {
                TENANT.remove();
            }
        };
    };

    // fix
    static final TaskDecorator RESTORING = task -> {
        String captured = TENANT.get();
        return () -> {
            String previous = TENANT.get();
            TENANT.set(captured);
            try {
                task.run();
            } finally {
                TENANT.set(previous);
            }
        };
    };
    // end of fix

    @Override
    public void run(Lab lab) throws Exception {
        lab.closeLater(TENANT::remove);
        lab.closeLater(USER::remove);
        var context = lab.start(Config.class, Worker.class);
        var pool = context.getBean(ThreadPoolTaskExecutor.class);
        Worker worker = context.getBean(Worker.class);

        // The first call starts the pool's only thread.
        TENANT.set("acme");
        USER.set("alice");
        lab.check("context is lost without a decorator", "workers-1 sees none", worker.read(TENANT).join());
        USER.set("bob");
        lab.only("an inheritable thread-local keeps the first submitter's value", "in bob's task, workers-1 sees alice",
                "in bob's task, " + worker.read(USER).join());

        pool.setTaskDecorator(RESTORING);
        lab.check("decorator carries context to the worker", "workers-1 sees acme", worker.read(TENANT).join());
        String restored = callWhileFull(lab, pool, worker);
        lab.check("caller's context is intact after caller-runs", "with a restoring decorator, main sees acme in the task and acme after it",
                "with a restoring decorator, " + restored);

        // A task put straight into the queue is not decorated, so it sees what was left on the worker.
        var left = new FutureTask<>(() -> Lab.threadName() + " sees " + TENANT.get());
        pool.getThreadPoolExecutor().getQueue().put(left);
        lab.check("context is not left on a reused worker", "workers-1 sees none", left.get());

        pool.setTaskDecorator(CLEARING);
        lab.only("a clearing decorator erases the caller's context under caller-runs",
                "main sees acme in the task and none after it", callWhileFull(lab, pool, worker));
        lab.fix("a restoring decorator keeps the caller's context under caller-runs", "main sees acme in the task and acme after it", restored);
    }

    /** One task runs and one is queued, so the call and its decorator run on the caller. */
    private static String callWhileFull(Lab lab, ThreadPoolTaskExecutor pool, Worker worker) {
        var release = lab.latch();
        pool.execute(() -> Lab.await(release));
        Lab.until(() -> pool.getQueueSize() == 0);
        var queued = worker.read(TENANT);
        String seen = worker.read(TENANT).join() + " in the task and " + TENANT.get() + " after it";
        release.countDown();
        queued.join();
        return seen;
    }
}
