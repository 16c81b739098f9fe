package chapter31.experiments;

import chapter31.Experiment;
import chapter31.Lab;
import chapter31.Web;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.scheduling.concurrent.ThreadPoolTaskExecutor;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/**
 * A controller that returns a {@code CompletableFuture} frees its request thread, and one that joins it does not.
 *
 * <p>Given a future, Spring MVC puts the request into the servlet API's asynchronous mode and returns the thread
 * to Tomcat. It writes the response when the future completes. The work still takes a thread of the
 * {@code @Async} pool. Here Tomcat has one thread, so a second request shows whether that thread is free.
 */
public class AsyncController implements Experiment {
    @Configuration
    @EnableAsync
    static class Config {
        @Bean
        ThreadPoolTaskExecutor orders() {
            return Lab.pool(1, 1, 1);
        }

        @Bean
        Semaphore answers() {
            return new Semaphore(0);
        }
    }

    static class Orders {
        @Autowired private Semaphore answers;

        @Async("orders")
        public CompletableFuture<String> fetch() {
            answers.acquireUninterruptibly();
            return CompletableFuture.completedFuture("an order from " + Lab.threadName());
        }
    }

    @RestController
    static class Shop {
        @Autowired private Orders orders;

        @GetMapping("/ping")
        String ping() {
            return "pong";
        }

        @GetMapping("/joining")
        String joining() {
            return orders.fetch().join();
        }

        // fix
        @GetMapping("/returning")
        CompletableFuture<String> returning() {
            return orders.fetch();
        }
        // end of fix
    }

    static String state(Future<String> order, Future<String> ping) {
        return "the order is " + (order.isDone() ? "answered" : "open") + ", and a second request " + (ping.isDone() ? "is answered" : "waits");
    }

    @Override
    public void run(Lab lab) throws Exception {
        Web web = lab.closeLater(new Web(Config.class, Orders.class, Shop.class));
        Semaphore answers = web.bean(Semaphore.class);

        var order = web.get("/joining");
        Lab.until(answers::hasQueuedThreads);
        var ping = web.get("/ping");
        Lab.until(() -> ping.isDone() || web.waitingRequests() > 0);
        lab.only("a controller that joins the future keeps its request thread",
                "the order is open, and a second request waits", state(order, ping));
        answers.release();
        CompletableFuture.allOf(order, ping).join();

        order = web.get("/returning");
        Lab.until(answers::hasQueuedThreads);
        var next = web.get("/ping");
        next.join();
        lab.fix("a controller that returns the future frees its request thread",
                "the order is open, and a second request is answered", state(order, next));
        lab.only("the work still takes a thread of the pool", "1 thread busy",
                web.bean(ThreadPoolTaskExecutor.class).getActiveCount() + " thread busy");
        answers.release();
        lab.fix("the future's value becomes the response", "an order from orders-1", order.join());
    }
}
