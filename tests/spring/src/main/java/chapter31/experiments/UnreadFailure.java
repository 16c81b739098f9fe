package chapter31.experiments;

import chapter31.Experiment;
import chapter31.Lab;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;
import org.springframework.aop.interceptor.AsyncUncaughtExceptionHandler;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.AsyncConfigurer;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.scheduling.concurrent.ThreadPoolTaskExecutor;

public class UnreadFailure implements Experiment {
    @Configuration
    @EnableAsync
    static class Config implements AsyncConfigurer {
        final List<String> reports = new CopyOnWriteArrayList<>();

        @Bean
        ThreadPoolTaskExecutor workers() {
            return Lab.pool(1, 1, 5);
        }

        @Override
        public AsyncUncaughtExceptionHandler getAsyncUncaughtExceptionHandler() {
            return (failure, method, arguments) -> reports.add(failure.getMessage());
        }
    }

    static class Worker {
        @Async("workers")
        public CompletableFuture<Void> fail(String name) {
            throw new IllegalStateException(name);
        }

        @Async("workers")
        public void failWithoutFuture(String name) {
            throw new IllegalStateException(name);
        }
    }

    @Override
    public void run(Lab lab) {
        var context = lab.start(Config.class, Worker.class);
        var pool = context.getBean(ThreadPoolTaskExecutor.class);
        Worker worker = context.getBean(Worker.class);
        List<String> reports = context.getBean(Config.class).reports;

        // The tasks wait in the queue, so none has failed yet.
        var release = lab.latch();
        pool.execute(() -> Lab.await(release));
        var first = new WeakReference<>(worker.fail("first"));
        var held = new ArrayList<>(List.of(worker.fail("second")));
        var third = worker.fail("third");
        worker.failWithoutFuture("void");
        // fix
        // Whoever drops a future attaches a reader first. If no caller needs the result, return void.
        worker.fail("watched").exceptionally(failure -> {
            reports.add(failure.getCause().getMessage());
            return null;
        });
        // end of fix

        // Now they all run and fail. Even collecting the two unread futures reports nothing.
        release.countDown();
        pool.getThreadPoolExecutor().close();
        var second = new WeakReference<>(held.removeFirst());
        String read = Lab.outcome(third::get);
        Lab.until(() -> {
            System.gc();
            return first.refersTo(null) && second.refersTo(null);
        });

        Function<String, String> handled = name -> "the handler gets " + Collections.frequency(reports, name) + " of 1 failures";
        lab.check("failure is reported when its handle was dropped before", "the handler gets 1 of 1 failures", handled.apply("first"));
        lab.check("failure is reported when its handle is dropped after", "the handler gets 1 of 1 failures", handled.apply("second"));
        lab.check("failure that was read is not reported again", "get throws ExecutionException, and the handler gets 0 of 1 failures",
                "get throws " + read + ", and " + handled.apply("third"));
        lab.only("the failure of a void method does reach the handler", "the handler gets 1 of 1 failures", handled.apply("void"));
        lab.fix("exceptionally reports the failure of a future that is dropped", "1 of 1 failures reported",
                Collections.frequency(reports, "watched") + " of 1 failures reported");
    }
}
