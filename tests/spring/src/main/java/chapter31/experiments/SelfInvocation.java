package chapter31.experiments;

import chapter31.Experiment;
import chapter31.Lab;
import java.util.concurrent.CompletableFuture;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Lazy;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.scheduling.concurrent.ThreadPoolTaskExecutor;

public class SelfInvocation implements Experiment {
    @Configuration
    @EnableAsync
    static class Config {
        @Bean
        ThreadPoolTaskExecutor orders() {
            return Lab.pool(1, 1, 1);
        }
    }

    static class Worker {
        @Async("orders")
        public CompletableFuture<String> thread() {
            return CompletableFuture.completedFuture(Lab.threadName());
        }

        public String callThis() {
            return this.thread().join();
        }

        // fix
        @Autowired @Lazy private Worker self;

        public String callSelf() {
            return self.thread().join();
        }
        // end of fix
    }

    @Override
    public void run(Lab lab) {
        Worker worker = lab.start(Config.class, Worker.class).getBean(Worker.class);
        lab.check("self invocation stays caller", "ran on main", "ran on " + worker.callThis());
        lab.fix("a call through a lazy reference to the bean reaches the pool", "ran on orders-1", "ran on " + worker.callSelf());
    }
}
