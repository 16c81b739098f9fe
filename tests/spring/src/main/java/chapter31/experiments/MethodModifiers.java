package chapter31.experiments;

import chapter31.Experiment;
import chapter31.Lab;
import java.util.concurrent.CompletableFuture;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.scheduling.concurrent.ThreadPoolTaskExecutor;

/**
 * {@code @Async} does nothing on a private, final or static method, and a final class stops the start-up.
 *
 * <p>A class proxy is a subclass that overrides each method to submit it. It can override a public, protected
 * or package method, and no other. A private or final method runs on the caller, and on the proxy object
 * itself, whose fields were never set. A final class can have no subclass at all.
 */
public class MethodModifiers implements Experiment {
    @Configuration
    @EnableAsync
    static class Config {
        @Bean
        ThreadPoolTaskExecutor orders() {
            return Lab.pool(1, 1, 1);
        }
    }

    static class Worker {
        private String field = "set";

        @Async
        private CompletableFuture<String> privateMethod() {
            return ran(" with its field " + field);
        }

        @Async
        public final CompletableFuture<String> finalMethod() {
            return ran(" with its field " + field);
        }

        @Async
        public static CompletableFuture<String> staticMethod() {
            return ran("");
        }

        @Async
        protected CompletableFuture<String> protectedMethod() {
            return ran("");
        }

        @Async
        CompletableFuture<String> packageMethod() {
            return ran("");
        }

        // fix
        @Async
        public CompletableFuture<String> publicMethod() {
            return ran(" with its field " + field);
        }
        // end of fix
    }

    static final class FinalWorker {
        @Async
        public void work() {}
    }

    static CompletableFuture<String> ran(String detail) {
        return CompletableFuture.completedFuture("ran on " + Lab.threadName() + detail);
    }

    @Override
    public void run(Lab lab) {
        Worker worker = lab.start(Config.class, Worker.class).getBean(Worker.class);
        lab.only("a private method stays on the caller", "ran on main with its field null", worker.privateMethod().join());
        lab.only("a final method stays on the caller", "ran on main with its field null", worker.finalMethod().join());
        lab.only("a static method stays on the caller", "ran on main", Worker.staticMethod().join());
        lab.only("a protected method reaches the pool", "ran on orders-1", worker.protectedMethod().join());
        lab.only("a package method reaches the pool", "ran on orders-1", worker.packageMethod().join());
        lab.only("a final class stops the start-up",
                "IllegalArgumentException: Cannot subclass final class " + FinalWorker.class.getName(),
                Lab.rootCause(() -> lab.start(Config.class, FinalWorker.class)));
        lab.fix("a public method that is not final reaches the pool",
                "ran on orders-1 with its field set", worker.publicMethod().join());
    }
}
