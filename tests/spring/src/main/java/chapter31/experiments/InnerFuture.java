package chapter31.experiments;

import chapter31.Experiment;
import chapter31.Lab;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.springframework.aop.interceptor.AsyncExecutionInterceptor;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.scheduling.concurrent.ThreadPoolTaskExecutor;

public class InnerFuture implements Experiment {
    @Configuration
    @EnableAsync
    static class Config {
        @Bean
        ThreadPoolTaskExecutor workers() {
            return Lab.pool(1, 1, 1);
        }
    }

    static class Shop {
        @Async("workers")
        public CompletableFuture<String> order() {
            return CompletableFuture.completedFuture("order 31");
        }

        @Async("workers")
        public CompletableFuture<String> invoice(String order) {
            return CompletableFuture.completedFuture("invoice for " + order);
        }

        /** Returns another call's future without waiting for it. */
        @Async("workers")
        public CompletableFuture<String> passOn(CompletableFuture<Thread> worker, Supplier<CompletableFuture<String>> call) {
            CompletableFuture<String> inner = call.get();
            worker.complete(Thread.currentThread());
            return inner;
        }

        @Async("workers")
        public CompletableFuture<String> waitBriefly(Shop proxy) {
            return CompletableFuture.completedFuture(Lab.outcome(() -> proxy.order().get(20, TimeUnit.MILLISECONDS)));
        }
    }

    // fix
    // Not @Async: the steps are chained, so no worker waits for another.
    static CompletableFuture<String> checkout(Shop shop) {
        return shop.order().thenCompose(shop::invoice);
    }
    // end of fix

    @Override
    public void run(Lab lab) {
        unfinishedFuture(lab);
        ownPool(lab);
        Shop shop = lab.start(Config.class, Shop.class).getBean(Shop.class);
        lab.fix("calls chained by the caller finish on one thread", "invoice for order 31", checkout(shop).join());
    }

    private void unfinishedFuture(Lab lab) {
        var context = lab.start(Config.class, Shop.class);
        var pool = context.getBean(ThreadPoolTaskExecutor.class);
        Shop shop = context.getBean(Shop.class);
        var inner = new CompletableFuture<String>();
        var worker = new CompletableFuture<Thread>();

        shop.passOn(worker, () -> inner);
        String waitsIn = waitsIn(worker.join());
        shop.order();
        lab.check("unfinished inner future pins the worker", "1 running, 1 queued behind it", counts(pool));
        lab.only("the interceptor waits for the returned future", "the worker is WAITING in CompletableFuture.get", waitsIn);
        inner.complete("done");
    }

    private void ownPool(Lab lab) {
        var context = lab.start(Config.class, Shop.class);
        var pool = context.getBean(ThreadPoolTaskExecutor.class);
        Shop shop = context.getBean(Shop.class);
        lab.check("waiting on its own one-thread pool deadlocks", "get(timeout) ends in TimeoutException",
                "get(timeout) ends in " + shop.waitBriefly(shop).join());
        Lab.until(() -> pool.getThreadPoolExecutor().getCompletedTaskCount() == 2);

        var worker = new CompletableFuture<Thread>();
        shop.passOn(worker, shop::order);
        lab.only("returning a future of its own one-thread pool deadlocks with no timeout",
                "the worker is WAITING in CompletableFuture.get; 1 running, 1 queued behind it",
                waitsIn(worker.join()) + "; " + counts(pool));
        pool.shutdown();
    }

    /** What the interceptor has called when the worker parks. A wait with a timeout would be TIMED_WAITING. */
    private static String waitsIn(Thread worker) {
        Lab.until(() -> worker.getState().name().endsWith("WAITING"));
        StackTraceElement call = Stream.of(worker.getStackTrace())
                .takeWhile(frame -> !frame.getClassName().equals(AsyncExecutionInterceptor.class.getName()))
                .toList().getLast();
        return "the worker is " + worker.getState() + " in " + call.getClassName().replaceAll(".*\\.", "") + "." + call.getMethodName();
    }

    private static String counts(ThreadPoolTaskExecutor pool) {
        return pool.getActiveCount() + " running, " + pool.getQueueSize() + " queued behind it";
    }
}
