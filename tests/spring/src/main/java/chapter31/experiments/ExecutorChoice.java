package chapter31.experiments;

import chapter31.Experiment;
import chapter31.Lab;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;
import java.util.stream.Stream;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Primary;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.AsyncConfigurer;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.scheduling.concurrent.ThreadPoolTaskExecutor;

public class ExecutorChoice implements Experiment {
    @EnableAsync
    static class Io {
        @Bean
        ThreadPoolTaskExecutor io() {
            return Lab.pool(1, 1, 1);
        }
    }

    static class Cpu {
        @Bean
        ThreadPoolTaskExecutor cpu() {
            return Lab.pool(1, 1, 1);
        }
    }

    static class Conventional {
        @Bean
        ThreadPoolTaskExecutor taskExecutor() {
            return Lab.pool(1, 1, 1);
        }
    }

    static class Configurer implements AsyncConfigurer {
        @Autowired private Executor cpu;

        @Override
        public Executor getAsyncExecutor() {
            return cpu;
        }
    }

    // fix
    @Configuration
    static class DefaultPool {
        @Bean
        @Primary
        ThreadPoolTaskExecutor general() {
            return Lab.pool(1, 1, 1);
        }
    }
    // end of fix

    @Async("io")
    static class Named {
        @Async("cpu")
        public CompletableFuture<String> ownName() {
            return CompletableFuture.completedFuture("ran on " + Lab.threadName());
        }

        public CompletableFuture<String> inherited() {
            return CompletableFuture.completedFuture("ran on " + Lab.threadName());
        }
    }

    static class Unnamed {
        @Async
        public CompletableFuture<String> call(CountDownLatch release) {
            Lab.await(release);
            return CompletableFuture.completedFuture("ran on " + Lab.threadName());
        }
    }

    @Override
    public void run(Lab lab) {
        // A name on the method wins over a name on the type.
        Named named = lab.start(Named.class, Io.class, Cpu.class).getBean(Named.class);
        lab.check("method's executor overrides the type's", "ran on cpu-1", named.ownName().join());
        lab.check("type's executor covers its other methods", "ran on io-1", named.inherited().join());

        // With no name at all there are four rules, in this order.
        lab.check("configured default serves an unnamed method", "ran on cpu-1",
                callUnnamed(lab.start(Unnamed.class, Io.class, Cpu.class, Conventional.class, Configurer.class)));
        lab.check("sole executor is the default", "ran on io-1", callUnnamed(lab.start(Unnamed.class, Io.class)));
        lab.check("taskExecutor is the default among several", "ran on taskExecutor-1",
                callUnnamed(lab.start(Unnamed.class, Io.class, Cpu.class, Conventional.class)));
        var ambiguous = lab.start(Unnamed.class, Io.class, Cpu.class);
        lab.check("thread per task is the last resort when asked for", "without being asked for: NoUniqueBeanDefinitionException",
                "without being asked for: " + callUnnamed(ambiguous));

        var release = lab.latch();
        var calls = Stream.generate(() -> ambiguous.getBean(Unnamed.class).call(release)).limit(100).toList();
        release.countDown();
        lab.only("the last resort has no limit", "100 calls at once get 100 threads",
                "100 calls at once get " + calls.stream().map(CompletableFuture::join).distinct().count() + " threads");

        // No executor is named cpu. There is a default, but it is not used.
        Named unknown = lab.start(Named.class, Io.class, Conventional.class).getBean(Named.class);
        lab.check("unknown executor name is an error", "the context starts, and the call throws NoSuchBeanDefinitionException",
                "the context starts, and the call throws " + Lab.outcome(unknown::ownName));

        lab.fix("a primary executor serves the methods that name none", "ran on general-1",
                callUnnamed(lab.start(Unnamed.class, Io.class, Cpu.class, DefaultPool.class)));
    }

    private static String callUnnamed(AnnotationConfigApplicationContext context) {
        return Lab.outcome(() -> context.getBean(Unnamed.class).call(new CountDownLatch(0)).join());
    }
}
