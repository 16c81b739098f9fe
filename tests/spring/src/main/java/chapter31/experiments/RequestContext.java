package chapter31.experiments;

import chapter31.Experiment;
import chapter31.Lab;
import chapter31.Web;
import jakarta.servlet.http.HttpServletRequest;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.function.Function;
import java.util.function.Supplier;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.scheduling.concurrent.ThreadPoolTaskExecutor;
import org.springframework.security.authentication.UsernamePasswordAuthenticationToken;
import org.springframework.security.concurrent.DelegatingSecurityContextRunnable;
import org.springframework.security.core.Authentication;
import org.springframework.security.core.context.SecurityContextHolder;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.context.request.RequestAttributes;
import org.springframework.web.context.request.RequestContextHolder;

/**
 * Neither the request nor the signed-in user follows an {@code @Async} call, and a copied request expires.
 *
 * <p>{@code RequestContextHolder} and {@code SecurityContextHolder} are thread-locals. A decorator can hand the
 * request's attributes to the worker, but they are a view of the live request, and stop working when it ends.
 * An inheritable thread-local is copied once, when the worker starts, so later tasks run as the first user.
 * Pass the request's values as arguments, and let Spring Security wrap each task.
 */
public class RequestContext implements Experiment {
    @Configuration
    @EnableAsync
    static class Config {
        @Bean
        ThreadPoolTaskExecutor plain() {
            return Lab.pool(1, 1, 10);
        }

        @Bean
        ThreadPoolTaskExecutor copying() {
            var pool = Lab.pool(1, 1, 10);
            pool.setTaskDecorator(task -> {
                RequestAttributes request = RequestContextHolder.currentRequestAttributes();
                return () -> {
                    RequestContextHolder.setRequestAttributes(request);
                    task.run();
                    RequestContextHolder.resetRequestAttributes();
                };
            });
            return pool;
        }

        // fix
        @Bean
        ThreadPoolTaskExecutor secured() {
            var pool = Lab.pool(1, 1, 10);
            pool.setTaskDecorator(DelegatingSecurityContextRunnable::new);
            return pool;
        }
        // end of fix

        @Bean
        CountDownLatch requestEnded() {
            return new CountDownLatch(1);
        }
    }

    static class Worker {
        @Autowired private CountDownLatch requestEnded;

        @Async("plain")
        public CompletableFuture<String> plain(Supplier<String> read) {
            return CompletableFuture.completedFuture(read.get());
        }

        @Async("copying")
        public CompletableFuture<String> copying(Supplier<String> read) {
            return CompletableFuture.completedFuture(read.get());
        }

        @Async("copying")
        public CompletableFuture<String> readLate() {
            Lab.await(requestEnded);
            return CompletableFuture.completedFuture(tenant());
        }

        @Async("plain")
        public CompletableFuture<String> audit(String tenant) {
            Lab.await(requestEnded);
            return CompletableFuture.completedFuture("the tenant is " + tenant);
        }

        @Async("secured")
        public CompletableFuture<String> secured(Supplier<String> read) {
            return CompletableFuture.completedFuture(read.get());
        }
    }

    @RestController
    static class Shop {
        @Autowired private Worker worker;
        volatile CompletableFuture<String> lost, during, after, passed;

        @GetMapping("/order")
        String order(HttpServletRequest request) {
            request.setAttribute("tenant", "acme");
            lost = worker.plain(RequestContext::tenant);
            during = worker.copying(RequestContext::tenant);
            during.join();
            after = worker.readLate();
            // fix
            // Read the value on the request thread, and give the task that value.
            String tenant = (String) request.getAttribute("tenant");
            passed = worker.audit(tenant);
            // end of fix
            return "accepted";
        }
    }

    static String tenant() {
        return "the tenant is " + RequestContextHolder.currentRequestAttributes().getAttribute("tenant", RequestAttributes.SCOPE_REQUEST);
    }

    static String user() {
        Authentication user = SecurityContextHolder.getContext().getAuthentication();
        return user == null ? "no authentication" : "ran as " + user.getName();
    }

    static void signIn(String name) {
        var context = SecurityContextHolder.createEmptyContext();
        context.setAuthentication(UsernamePasswordAuthenticationToken.authenticated(name, null, List.of()));
        SecurityContextHolder.setContext(context);
    }

    static String aliceThenBob(Function<Supplier<String>, CompletableFuture<String>> method) {
        signIn("alice");
        String first = method.apply(RequestContext::user).join();
        signIn("bob");
        return "alice's task: " + first + "; bob's task: " + method.apply(RequestContext::user).join();
    }

    @Override
    public void run(Lab lab) throws Exception {
        Web web = lab.closeLater(new Web(Config.class, Worker.class, Shop.class));
        Worker worker = web.bean(Worker.class);
        Shop shop = web.bean(Shop.class);
        web.get("/order").join();
        Lab.until(web::isIdle);
        web.bean(CountDownLatch.class).countDown();
        String noRequest = "IllegalStateException: No thread-bound request found";
        lab.only("the worker has no request", noRequest, Lab.rootCause(shop.lost::join).split(": Are you")[0]);
        lab.only("copied attributes work while the request lasts", "the tenant is acme", shop.during.join());
        lab.only("copied attributes fail once the request has ended",
                "IllegalStateException: Cannot ask for request attribute - request is not active anymore!", Lab.rootCause(shop.after::join));
        lab.only("the copying decorator throws on a caller that is outside a request",
                noRequest, Lab.rootCause(() -> worker.copying(RequestContext::user)).split(": Are you")[0]);
        lab.fix("a value that is read beforehand outlives the request", "the tenant is acme", shop.passed.join());

        lab.only("the worker has no signed-in user",
                "alice's task: no authentication; bob's task: no authentication", aliceThenBob(worker::plain));
        lab.fix("Spring Security's wrapper runs each task as its own user",
                "alice's task: ran as alice; bob's task: ran as bob", aliceThenBob(worker::secured));

        SecurityContextHolder.setStrategyName(SecurityContextHolder.MODE_INHERITABLETHREADLOCAL);
        lab.closeLater(() -> SecurityContextHolder.setStrategyName(SecurityContextHolder.MODE_THREADLOCAL));
        Worker inheriting = lab.start(Config.class, Worker.class).getBean(Worker.class);
        lab.only("MODE_INHERITABLETHREADLOCAL runs a later task as the first user",
                "alice's task: ran as alice; bob's task: ran as alice", aliceThenBob(inheriting::plain));
    }
}
