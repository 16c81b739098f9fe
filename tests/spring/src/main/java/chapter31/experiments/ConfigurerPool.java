package chapter31.experiments;

import chapter31.Experiment;
import chapter31.Lab;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.AsyncConfigurer;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.scheduling.concurrent.ThreadPoolTaskExecutor;

/**
 * A pool that an {@code AsyncConfigurer} makes with {@code new} is neither initialized nor shut down by Spring.
 *
 * <p>The container manages beans, and what {@code getAsyncExecutor} returns is not one. So the pool outlives
 * the context, with a thread that is not a daemon and therefore keeps the JVM running. Spring asks for the
 * executor only at the first call, which is why a missing {@code initialize()} or a second configurer passes
 * the start-up.
 */
public class ConfigurerPool implements Experiment {
    @Configuration
    @EnableAsync
    static class Unmanaged implements AsyncConfigurer {
        final ThreadPoolTaskExecutor pool = Lab.pool(1, 1, 1);

        @Override
        public Executor getAsyncExecutor() {
            pool.initialize();
            return pool;
        }
    }

    @Configuration
    @EnableAsync
    static class Uninitialized implements AsyncConfigurer {
        @Override
        public Executor getAsyncExecutor() {
            return Lab.pool(1, 1, 1);
        }
    }

    // fix
    @Configuration
    @EnableAsync
    static class Managed implements AsyncConfigurer {
        @Bean
        ThreadPoolTaskExecutor orders() {
            return Lab.pool(1, 1, 1);
        }

        @Override
        public Executor getAsyncExecutor() {
            return orders();
        }
    }
    // end of fix

    static class Worker {
        @Async
        public CompletableFuture<Thread> thread() {
            return CompletableFuture.completedFuture(Thread.currentThread());
        }
    }

    static String state(ThreadPoolTaskExecutor pool, Thread thread) {
        return (pool.getThreadPoolExecutor().isShutdown() ? "shut down" : "not shut down") + ", and its "
                + (thread.isDaemon() ? "daemon" : "non-daemon") + " thread " + (thread.isAlive() ? "is alive" : "has ended");
    }

    @Override
    public void run(Lab lab) throws Exception {
        var context = lab.start(Unmanaged.class, Worker.class);
        ThreadPoolTaskExecutor pool = context.getBean(Unmanaged.class).pool;
        lab.closeLater(pool::shutdown);
        Thread thread = context.getBean(Worker.class).thread().join();
        context.close();
        lab.only("the pool outlives the context", "not shut down, and its non-daemon thread is alive", state(pool, thread));

        Worker worker = lab.start(Uninitialized.class, Worker.class).getBean(Worker.class);
        lab.only("a pool that is never initialized fails at the first call",
                "IllegalStateException: ThreadPoolTaskExecutor not initialized", Lab.rootCause(worker::thread));
        worker = lab.start(Unmanaged.class, Managed.class, Worker.class).getBean(Worker.class);
        lab.only("two configurers fail at the first call",
                "IllegalStateException: Only one AsyncConfigurer may exist", Lab.rootCause(worker::thread));

        context = lab.start(Managed.class, Worker.class);
        ThreadPoolTaskExecutor bean = context.getBean(ThreadPoolTaskExecutor.class);
        Thread managed = context.getBean(Worker.class).thread().join();
        context.close();
        Lab.until(() -> !managed.isAlive());
        lab.fix("a pool that is a bean ends with the context", "shut down, and its non-daemon thread has ended", state(bean, managed));
    }
}
