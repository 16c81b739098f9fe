package chapter31.experiments;

import chapter31.Experiment;
import chapter31.Lab;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.scheduling.concurrent.ThreadPoolTaskExecutor;

public class Composition implements Experiment {
    @Configuration
    @EnableAsync
    static class Config {
        @Bean
        ThreadPoolTaskExecutor io() {
            return Lab.pool(2, 2, 2);
        }
    }

    static class Shop {
        @Async("io")
        public CompletableFuture<String> order(int id, Runnable remoteCall) {
            remoteCall.run();
            if (id <= 0) {
                throw new IllegalArgumentException("no such order");
            }
            return CompletableFuture.completedFuture("order " + id);
        }

        @Async("io")
        public CompletableFuture<String> user(int id, Runnable remoteCall) {
            remoteCall.run();
            return CompletableFuture.completedFuture("user " + id);
        }
    }

    @Override
    public void run(Lab lab) {
        var context = lab.start(Config.class, Shop.class);
        var io = context.getBean(ThreadPoolTaskExecutor.class);
        Shop shop = context.getBean(Shop.class);
        var answer = lab.latch();
        var running = new AtomicInteger();
        Runnable remoteCall = () -> {
            running.incrementAndGet();
            Lab.await(answer);
        };

        // Both calls wait for a remote service, which has not answered yet.
        var order = shop.order(31, remoteCall);
        var user = shop.user(7, remoteCall);
        Lab.until(() -> running.get() + io.getQueueSize() == 2);
        lab.check("two calls on one pool overlap", "2 calls run at once", running + " calls run at once");

        var combined = order.thenCombine(user, (first, second) -> first + " of " + second);
        lab.check("combining handles does not block the caller", "thenCombine returns before the result",
                "thenCombine returns " + (combined.isDone() ? "after" : "before") + " the result");
        var early = order.thenApply(result -> where());
        answer.countDown();
        lab.check("two results combine into one", "order 31 of user 7", combined.join());
        lab.check("failed call recovers to a default", "exceptionally gives a default",
                "exceptionally gives " + shop.order(0, remoteCall).exceptionally(failure -> "a default").join());

        lab.only("a continuation attached early runs on the thread that completes the future", "ran on the io pool", early.join());
        lab.only("a continuation attached late runs on the thread that attaches it", "ran on main",
                order.thenApply(result -> where()).join());
        lab.only("thenApplyAsync leaves the configured pool", "ran on the JDK's default executor",
                order.thenApplyAsync(result -> where()).join());

        // fix
        var onPool = order.thenApplyAsync(result -> where(), io);
        // end of fix
        lab.fix("a continuation that is given the executor runs on it", "ran on the io pool", onPool.join());
    }

    /** The JDK's default is the common pool, or a new thread on a machine with few cores. */
    private static String where() {
        return "ran on " + Lab.threadName()
                .replaceAll("^io-\\d+", "the io pool")
                .replaceAll("^(ForkJoinPool\\.commonPool-worker|Thread)-\\d+", "the JDK's default executor");
    }
}
