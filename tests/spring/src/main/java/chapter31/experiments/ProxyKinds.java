package chapter31.experiments;

import chapter31.Experiment;
import chapter31.Lab;
import java.util.concurrent.CompletableFuture;
import org.springframework.aop.support.AopUtils;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.scheduling.concurrent.ThreadPoolTaskExecutor;

/**
 * A bean with an interface gets a proxy that is not of the bean's class, so it cannot be injected by that class.
 *
 * <p>{@code @EnableAsync} makes a JDK proxy if the bean implements an interface, and a CGLIB subclass if it
 * does not. A JDK proxy has the interfaces' methods and no others, so nobody can call an {@code @Async} method
 * that is in no interface. {@code proxyTargetClass = true} asks for the subclass in both cases.
 */
public class ProxyKinds implements Experiment {
    @Configuration
    @EnableAsync
    static class Defaults {}

    // fix
    @Configuration
    @EnableAsync(proxyTargetClass = true)
    static class ClassProxies {}
    // end of fix

    static class Pool {
        @Bean
        ThreadPoolTaskExecutor orders() {
            return Lab.pool(1, 1, 1);
        }
    }

    interface Sender {
        CompletableFuture<String> send();
    }

    static class Mailer implements Sender {
        @Async
        @Override
        public CompletableFuture<String> send() {
            return CompletableFuture.completedFuture("ran on " + Lab.threadName());
        }

        @Async
        public CompletableFuture<String> resend() {
            return send();
        }
    }

    static class Printer {
        @Async
        public CompletableFuture<String> print() {
            return CompletableFuture.completedFuture("ran on " + Lab.threadName());
        }
    }

    record Checkout(Mailer mailer) {}

    static String kind(Object bean) {
        return AopUtils.isJdkDynamicProxy(bean) ? "a JDK proxy" : AopUtils.isCglibProxy(bean) ? "a CGLIB proxy" : "no proxy";
    }

    @Override
    public void run(Lab lab) {
        var context = lab.start(Defaults.class, Pool.class, Mailer.class, Printer.class);
        Sender sender = context.getBean(Sender.class);
        Printer printer = context.getBean(Printer.class);
        lab.only("a bean with an interface gets an interface proxy",
                "a JDK proxy, ran on orders-1", kind(sender) + ", " + sender.send().join());
        lab.only("a bean with no interface gets a class proxy",
                "a CGLIB proxy, ran on orders-1", kind(printer) + ", " + printer.print().join());
        lab.only("a method in no interface cannot be called on an interface proxy",
                "ClassCastException", Lab.outcome(() -> ((Mailer) sender).resend()));
        String failure = Lab.rootCause(() -> lab.start(Defaults.class, Pool.class, Mailer.class, Checkout.class));
        lab.only("injecting an interface proxy by its class stops the start-up",
                "BeanNotOfRequiredTypeException", failure.split(":")[0]);

        Mailer mailer = lab.start(ClassProxies.class, Pool.class, Mailer.class, Checkout.class).getBean(Checkout.class).mailer();
        lab.fix("a class proxy is injected by class, and has the method that is in no interface",
                "a CGLIB proxy, ran on orders-1", kind(mailer) + ", " + mailer.resend().join());
    }
}
