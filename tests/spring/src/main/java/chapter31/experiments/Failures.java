package chapter31.experiments;

import chapter31.Experiment;
import chapter31.Lab;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import org.springframework.aop.interceptor.AsyncUncaughtExceptionHandler;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.AsyncConfigurer;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.scheduling.concurrent.ThreadPoolTaskExecutor;

public class Failures implements Experiment {
    @Configuration
    @EnableAsync
    static class Config implements AsyncConfigurer {
        final List<String> reports = new CopyOnWriteArrayList<>();
        volatile Future<?> lastTask;

        @Bean
        ThreadPoolTaskExecutor orders() {
            var pool = Lab.pool(1, 1, 1);
            // A void method's task is a Future too, though its caller never gets it.
            pool.setTaskDecorator(task -> {
                lastTask = (Future<?>) task;
                return task;
            });
            return pool;
        }

        // fix
        // In an AsyncConfigurer: a void method's failure comes here, and never to its caller.
        @Override
        public AsyncUncaughtExceptionHandler getAsyncUncaughtExceptionHandler() {
            return (error, method, arguments) ->
                    reports.add(method.getName() + Arrays.toString(arguments) + ": " + error.getMessage());
        }
        // end of fix
    }

    static class Worker {
        @Async("orders")
        public CompletableFuture<Void> futureFailure(int order) {
            throw new IllegalArgumentException("order " + order + " is invalid");
        }

        @Async("orders")
        public void voidFailure(int order) {
            throw new IllegalArgumentException("order " + order + " is invalid");
        }
    }

    @Override
    public void run(Lab lab) throws InterruptedException {
        var context = lab.start(Config.class, Worker.class);
        Worker worker = context.getBean(Worker.class);
        Config config = context.getBean(Config.class);

        // The submission succeeds. The failure comes later, through the future.
        var future = worker.futureFailure(31);
        String thrown = "nothing";
        try {
            future.get();
        } catch (ExecutionException wrapper) {
            thrown = "ExecutionException around " + wrapper.getCause().getClass().getSimpleName();
        }
        lab.check("Future exposes target failure",
                "get() throws ExecutionException around IllegalArgumentException", "get() throws " + thrown);
        lab.only("a future's failure does not reach the handler",
                "0 calls of the handler", config.reports.size() + " calls of the handler");

        // A void method has no future, so its failure goes to the handler.
        worker.voidFailure(31);
        Lab.drain(context.getBean(ThreadPoolTaskExecutor.class));
        String expected = "the handler got voidFailure[31]: order 31 is invalid";
        String observed = "the handler got " + String.join(" and ", config.reports);
        lab.check("void handler observes method and cause", expected, observed);
        lab.only("a void method's failure is not rethrown after the handler",
                "the pool's task ends in SUCCESS", "the pool's task ends in " + config.lastTask.state());
        lab.fix("your own handler gets the method, its arguments and the cause", expected, observed);
    }
}
