package chapter31.experiments;

import chapter31.Experiment;
import chapter31.Lab;
import jakarta.annotation.PostConstruct;
import java.util.concurrent.CompletableFuture;
import org.springframework.aop.config.AopConfigUtils;
import org.springframework.aop.framework.AopContext;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.aop.framework.ProxyConfig;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.beans.factory.support.BeanDefinitionRegistry;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.context.annotation.ImportBeanDefinitionRegistrar;
import org.springframework.context.annotation.Lazy;
import org.springframework.core.type.AnnotationMetadata;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.scheduling.concurrent.ThreadPoolTaskExecutor;

public class UnproxiedCalls implements Experiment {
    @Configuration
    @EnableAsync
    @Import(ExposeProxy.class)
    static class Config {
        @Bean
        ThreadPoolTaskExecutor mail() {
            return Lab.pool(1, 1, 1);
        }
    }

    /** Sets the flag as {@code @EnableAspectJAutoProxy(exposeProxy = true)} does, but needs no AspectJ. */
    static class ExposeProxy implements ImportBeanDefinitionRegistrar {
        @Override
        public void registerBeanDefinitions(AnnotationMetadata metadata, BeanDefinitionRegistry registry) {
            AopConfigUtils.registerAutoProxyCreatorIfNecessary(registry);
            AopConfigUtils.forceAutoProxyCreatorToExposeProxy(registry);
        }
    }

    static class Mailer {
        @Autowired @Lazy private Mailer self;
        private final CompletableFuture<String> fromConstructor = this.send();
        private CompletableFuture<String> fromPostConstruct;

        @PostConstruct
        void welcome() {
            fromPostConstruct = this.send();
        }

        @Async("mail")
        public CompletableFuture<String> send() {
            return CompletableFuture.completedFuture("ran on " + Lab.threadName());
        }

        public CompletableFuture<String> resend() {
            return self.send();
        }

        public CompletableFuture<String> resendThroughAopContext() {
            return ((Mailer) AopContext.currentProxy()).send();
        }
    }

    // fix
    // Another bean is given the proxy, even while the context starts.
    static class Checkout {
        @Autowired private Mailer mailer;
        private CompletableFuture<String> welcome;

        @PostConstruct
        void start() {
            welcome = mailer.send();
        }

        CompletableFuture<String> complete() {
            return mailer.send();
        }
    }
    // end of fix

    @Override
    public void run(Lab lab) {
        var context = lab.start(Config.class, Mailer.class, Checkout.class);
        Mailer proxy = context.getBean(Mailer.class);
        Mailer target = (Mailer) AopProxyUtils.getSingletonTarget(proxy);
        Checkout checkout = context.getBean(Checkout.class);

        // Calls that miss the proxy.
        lab.check("call during construction stays on the caller", "ran on main", target.fromConstructor.join());
        lab.only("a call on this in @PostConstruct stays on the caller", "ran on main", target.fromPostConstruct.join());
        lab.check("call on the raw target stays on the caller", "ran on main", target.send().join());

        // The two cures, and one that is none.
        lab.check("call through the type's own proxy is submitted", "ran on mail-1", proxy.resend().join());
        lab.check("call from another type through the proxy is submitted", "ran on mail-1", checkout.complete().join());
        var creator = context.getBean(AopConfigUtils.AUTO_PROXY_CREATOR_BEAN_NAME, ProxyConfig.class);
        lab.only("exposeProxy does not reach a bean that is proxied only for @Async",
                "with exposeProxy = true, AopContext.currentProxy() throws IllegalStateException",
                "with exposeProxy = " + creator.isExposeProxy() + ", AopContext.currentProxy() throws "
                        + Lab.outcome(proxy::resendThroughAopContext));

        lab.fix("a call from another bean's @PostConstruct is submitted", "ran on mail-1", checkout.welcome.join());
    }
}
