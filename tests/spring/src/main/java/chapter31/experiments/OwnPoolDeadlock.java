package chapter31.experiments;

import chapter31.Experiment;
import chapter31.Lab;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.function.BiFunction;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.scheduling.concurrent.ThreadPoolTaskExecutor;

/**
 * An {@code @Async} method that waits for another task of its own pool can wait for ever.
 *
 * <p>The outer task keeps its thread while it waits, and the inner task stands in the queue until a thread is
 * free. Once every core thread runs an outer task, none will be. A larger maximum does not help while the queue
 * has room. Nor does returning the inner future, because Spring then waits for it on the same thread.
 */
public class OwnPoolDeadlock implements Experiment {
    @Configuration
    @EnableAsync
    static class Config {
        @Bean
        ThreadPoolTaskExecutor orders() {
            return Lab.pool(1, 4, 10);
        }
    }

    static class Prices {
        @Async("orders")
        public CompletableFuture<Integer> price() {
            return CompletableFuture.completedFuture(40);
        }
    }

    static class Orders {
        @Autowired private Prices prices;

        @Async("orders")
        public CompletableFuture<Integer> joining(CompletableFuture<Thread> thread) {
            thread.complete(Thread.currentThread());
            return CompletableFuture.completedFuture(prices.price().join() + 2);
        }

        @Async("orders")
        public CompletableFuture<Integer> returning(CompletableFuture<Thread> thread) {
            thread.complete(Thread.currentThread());
            return prices.price().thenApply(price -> price + 2);
        }

        // fix
        // Not @Async: it only chains a step to the future, so no thread waits.
        public CompletableFuture<Integer> composing() {
            return prices.price().thenApply(price -> price + 2);
        }
        // end of fix
    }

    static String stall(Lab lab, BiFunction<Orders, CompletableFuture<Thread>, Future<Integer>> method) throws Exception {
        var context = lab.start(Config.class, Prices.class, Orders.class);
        var pool = context.getBean(ThreadPoolTaskExecutor.class);
        var thread = new CompletableFuture<Thread>();
        Future<Integer> total = method.apply(context.getBean(Orders.class), thread);
        Lab.until(() -> total.isDone() || (pool.getQueueSize() == 1 && thread.join().getState() == Thread.State.WAITING));
        String state = pool.getActiveCount() + " of " + pool.getPoolSize() + " threads waiting, " + pool.getQueueSize() + " task queued";
        // Only another thread ends the deadlock, and lets the context close.
        pool.setCorePoolSize(2);
        total.get();
        return state;
    }

    @Override
    public void run(Lab lab) throws Exception {
        String deadlock = "1 of 1 threads waiting, 1 task queued";
        lab.only("joining a task of the same pool deadlocks, with core 1 and max 4", deadlock, stall(lab, Orders::joining));
        lab.only("returning its future deadlocks too", deadlock, stall(lab, Orders::returning));

        Orders orders = lab.start(Config.class, Prices.class, Orders.class).getBean(Orders.class);
        lab.fix("composing outside the pool completes", "the total is 42", "the total is " + orders.composing().join());
    }
}
