package chapter31.experiments;

import chapter31.Experiment;
import chapter31.Lab;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Future;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.scheduling.concurrent.ThreadPoolTaskExecutor;

/**
 * An {@code @Async} method must return {@code void} or a {@code Future}, and any other type fails at the call.
 *
 * <p>The proxy returns before the method has a result, so it can give the caller only nothing or a future of
 * its own. It looks at the declared type at each call, not at start-up. {@code CompletionStage} does not
 * extend {@code Future}, so it is refused as {@code String} is.
 */
public class ReturnTypes implements Experiment {
    @Configuration
    @EnableAsync
    static class Config {
        @Bean
        ThreadPoolTaskExecutor orders() {
            return Lab.pool(1, 1, 10);
        }
    }

    static class Worker {
        @Async
        public void nothing(CompletableFuture<String> report) {
            report.complete("ran on " + Lab.threadName());
        }

        @Async
        public Future<String> future() {
            return CompletableFuture.completedFuture("ran on " + Lab.threadName());
        }

        @Async
        public String string() {
            return "ran on " + Lab.threadName();
        }

        @Async
        public CompletionStage<String> stage() {
            return CompletableFuture.completedFuture("ran on " + Lab.threadName());
        }

        // fix
        @Async
        public CompletableFuture<String> completable() {
            return CompletableFuture.completedFuture("ran on " + Lab.threadName());
        }
        // end of fix
    }

    @Override
    public void run(Lab lab) throws Exception {
        var context = lab.start(Config.class, Worker.class);
        Worker worker = context.getBean(Worker.class);
        String refusal = "IllegalArgumentException: Invalid return type for async method (only Future and void supported): ";
        lab.only("the context starts, and a String method throws on the caller",
                refusal + "class java.lang.String", Lab.rootCause(worker::string));
        lab.only("a CompletionStage method throws on the caller",
                refusal + "interface java.util.concurrent.CompletionStage", Lab.rootCause(worker::stage));
        lab.only("neither is submitted", "0 threads started",
                context.getBean(ThreadPoolTaskExecutor.class).getPoolSize() + " threads started");

        var report = new CompletableFuture<String>();
        worker.nothing(report);
        lab.only("a void method reaches the pool", "ran on orders-1", report.join());
        Future<String> future = worker.future();
        lab.only("a Future method gives the caller the pool's own future",
                "a FutureTask, ran on orders-1", "a " + future.getClass().getSimpleName() + ", " + future.get());
        lab.fix("a value in a CompletableFuture reaches the caller", "ran on orders-1", worker.completable().join());
    }
}
