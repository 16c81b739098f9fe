package chapter31.experiments;

import chapter31.Experiment;
import chapter31.Lab;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Primary;
import org.springframework.context.annotation.Scope;
import org.springframework.core.task.SyncTaskExecutor;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.scheduling.concurrent.ThreadPoolTaskExecutor;

public class QualifiedExecutor implements Experiment {
    // fix
    // One constant names the bean and selects it, so a misspelling does not compile.
    static final String ORDERS = "orders";
    // end of fix

    @Configuration
    @EnableAsync
    static class Config {
        final AtomicInteger lookups = new AtomicInteger();

        // fix
        @Bean(ORDERS)
        ThreadPoolTaskExecutor orders() {
            return Lab.pool(1, 1, 1);
        }
        // end of fix

        @Bean
        @Primary
        ThreadPoolTaskExecutor other() {
            return Lab.pool(1, 1, 1);
        }

        /** A prototype is built at each lookup, so this counts them. */
        @Bean
        @Scope("prototype")
        Executor counted() {
            lookups.incrementAndGet();
            return new SyncTaskExecutor();
        }
    }

    static class Worker {
        @Async("orders")
        public CompletableFuture<String> thread() {
            return CompletableFuture.completedFuture(Lab.threadName());
        }

        @Async("counted")
        public void counted() {}

        @Async("ordres")
        public CompletableFuture<String> misspelt() {
            return CompletableFuture.completedFuture(Lab.threadName());
        }

        // fix
        @Async(ORDERS)
        public CompletableFuture<String> namedByConstant() {
            return CompletableFuture.completedFuture(Lab.threadName());
        }
        // end of fix
    }

    @Override
    public void run(Lab lab) {
        var context = lab.start(Config.class, Worker.class);
        Worker worker = context.getBean(Worker.class);
        lab.check("qualified executor", "ran on orders-1", "ran on " + worker.thread().join());

        AtomicInteger lookups = context.getBean(Config.class).lookups;
        int atStart = lookups.get();
        worker.counted();
        worker.counted();
        lab.only("the executor is looked up at a method's first call, and cached",
                "0 lookups at start-up, 1 after two calls",
                atStart + " lookups at start-up, " + lookups + " after two calls");
        lab.only("a misspelt name passes start-up and fails at the call",
                "the call throws NoSuchBeanDefinitionException", "the call throws " + Lab.outcome(worker::misspelt));
        lab.fix("a constant shared with the bean selects its pool",
                "ran on orders-1", "ran on " + worker.namedByConstant().join());
    }
}
