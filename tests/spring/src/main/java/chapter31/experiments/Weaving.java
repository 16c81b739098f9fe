package chapter31.experiments;

import chapter31.Experiment;
import chapter31.Lab;
import java.util.concurrent.CompletableFuture;
import org.springframework.context.annotation.AdviceMode;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.DependsOn;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.scheduling.concurrent.ThreadPoolTaskExecutor;

/** Compiled by AspectJ's compiler, which weaves in Spring's AnnotationAsyncExecutionAspect. */
public class Weaving implements Experiment {
    @Configuration
    @EnableAsync(mode = AdviceMode.ASPECTJ)
    static class Config {
        @Bean
        ThreadPoolTaskExecutor mail() {
            return Lab.pool(1, 1, 1);
        }
    }

    static class Mailer {
        @Async
        public CompletableFuture<String> send() {
            return CompletableFuture.completedFuture("ran on " + Lab.threadName());
        }

        @Async
        private CompletableFuture<String> archive() {
            return CompletableFuture.completedFuture("ran on " + Lab.threadName());
        }

        public String callThis() {
            return this.send().join();
        }

        public String callPrivate() {
            return this.archive().join();
        }
    }

    static class Reporter {
        @Async("reports")
        public void report() {}
    }

    // fix
    @DependsOn("reports")
    static class CheckedReporter {
        @Async("reports")
        public void report() {}
    }
    // end of fix

    @Override
    public void run(Lab lab) {
        lab.only("with no context, a method that names no executor stays on the caller", "ran on main", new Mailer().send().join());

        var context = lab.start(Config.class, Mailer.class);
        Mailer mailer = context.getBean(Mailer.class);
        lab.check("woven self invocation is submitted", "ran on mail-1", mailer.callThis());
        lab.check("woven private method is submitted", "ran on mail-1", mailer.callPrivate());
        lab.check("woven object needs no proxy", "made with new, ran on mail-1", "made with new, " + new Mailer().send().join());

        lab.check("unknown executor fails before the woven object exists", "BeanCreationException", Lab.outcome(() -> {
            Reporter reporter = lab.start(Config.class, Reporter.class).getBean(Reporter.class);
            return "the context starts, and the first call gives " + Lab.outcome(() -> {
                reporter.report();
                return "no error";
            });
        }));
        lab.fix("with @DependsOn, an unknown executor stops the start", "start-up throws BeanCreationException",
                "start-up throws " + Lab.outcome(() -> lab.start(Config.class, CheckedReporter.class)));
    }
}
