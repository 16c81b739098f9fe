package chapter31.experiments;

import chapter31.Experiment;
import chapter31.Lab;
import java.util.concurrent.CompletableFuture;
import org.springframework.aop.support.AopUtils;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.scheduling.concurrent.ThreadPoolTaskExecutor;

/**
 * Without {@code @EnableAsync}, an {@code @Async} method is an ordinary method.
 *
 * <p>The annotation only marks the method. {@code @EnableAsync} registers the post-processor that reads the
 * mark and wraps the bean in a proxy. Without it the context starts as usual, the pool stays idle, and the
 * caller runs the method and receives its exception.
 */
public class NotEnabled implements Experiment {
    @Configuration
    static class Config {
        @Bean
        ThreadPoolTaskExecutor orders() {
            return Lab.pool(1, 1, 1);
        }
    }

    // fix
    @Configuration
    @EnableAsync
    static class Enabled {}
    // end of fix

    static class Worker {
        @Async("orders")
        public CompletableFuture<String> thread() {
            return CompletableFuture.completedFuture("ran on " + Lab.threadName());
        }

        @Async("orders")
        public CompletableFuture<String> fail() {
            throw new IllegalArgumentException("no such order");
        }
    }

    @Override
    public void run(Lab lab) {
        var context = lab.start(Config.class, Worker.class);
        Worker worker = context.getBean(Worker.class);
        lab.only("the context starts, and the bean gets no proxy", "no proxy", AopUtils.isAopProxy(worker) ? "a proxy" : "no proxy");
        lab.only("the method stays on the caller", "ran on main", worker.thread().join());
        lab.only("its failure is thrown by the call itself", "IllegalArgumentException", Lab.outcome(worker::fail));
        lab.only("the pool is never used", "0 threads started",
                context.getBean(ThreadPoolTaskExecutor.class).getPoolSize() + " threads started");

        Worker enabled = lab.start(Config.class, Enabled.class, Worker.class).getBean(Worker.class);
        lab.fix("with @EnableAsync the method reaches the pool", "ran on orders-1", enabled.thread().join());
    }
}
