package chapter31.experiments;

import chapter31.Experiment;
import chapter31.Lab;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.scheduling.concurrent.ThreadPoolTaskExecutor;

public class Isolation implements Experiment {
    /** One pool of two threads, under both names. */
    @Configuration
    @EnableAsync
    static class Shared {
        @Bean({"shared", "io", "cpu"})
        ThreadPoolTaskExecutor shared() {
            return Lab.pool(2, 2, 1);
        }
    }

    // fix
    @Configuration
    @EnableAsync
    static class Separate {
        @Bean
        ThreadPoolTaskExecutor io() {
            return Lab.pool(1, 1, 1);
        }

        @Bean
        ThreadPoolTaskExecutor cpu() {
            return Lab.pool(1, 1, 1);
        }
    }
    // end of fix

    static class Work {
        @Async("io")
        public void download(CountDownLatch answer) {
            Lab.await(answer);
        }

        @Async("cpu")
        public CompletableFuture<String> compute() {
            return CompletableFuture.completedFuture(Lab.threadName());
        }

        @Async
        public CompletableFuture<String> unnamed() {
            return CompletableFuture.completedFuture(Lab.threadName());
        }
    }

    @Override
    public void run(Lab lab) {
        String separate = computeDuringDownloads(lab, Separate.class);
        lab.check("saturated I/O pool does not delay the CPU pool", "the computation ran on cpu-1 during the downloads", separate);
        lab.check("one shared pool delays CPU work behind I/O", "the computation is queued behind the downloads",
                computeDuringDownloads(lab, Shared.class));

        Work work = lab.start(Separate.class, Work.class).getBean(Work.class);
        lab.only("with two pools, a method that names none uses neither", "ran on SimpleAsyncTaskExecutor-1", "ran on " + work.unnamed().join());
        lab.fix("a pool for each kind of work keeps the computation going", "the computation ran on cpu-1 during the downloads", separate);
    }

    private static String computeDuringDownloads(Lab lab, Class<?> pools) {
        var context = lab.start(pools, Work.class);
        Work work = context.getBean(Work.class);
        var answer = lab.latch();
        work.download(answer);
        work.download(answer);
        var computation = work.compute();
        return context.getBean("cpu", ThreadPoolTaskExecutor.class).getQueueSize() > 0
                ? "the computation is queued behind the downloads"
                : "the computation ran on " + computation.join() + " during the downloads";
    }
}
