package chapter31.experiments;

import chapter31.Experiment;
import chapter31.Lab;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.core.task.SimpleAsyncTaskExecutor;
import org.springframework.core.task.TaskRejectedException;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.scheduling.concurrent.ThreadPoolTaskExecutor;

public class Alternatives implements Experiment {
    static final int BURST = 5;

    @EnableAsync
    static class Client {
        @Async("calls")
        public void call(Burst burst) {
            burst.threads.add(Thread.currentThread());
            Lab.await(burst.answer);
            burst.finished.incrementAndGet();
        }
    }

    @EnableScheduling
    static class Timer {
        @Autowired private Burst burst;
        @Autowired private Client client;

        @Scheduled(fixedDelay = 1)
        void tick() {
            if (!burst.offered()) {
                burst.offer(client);
            }
        }
    }

    /** Five calls that wait for a remote service, and what became of them. */
    static class Burst {
        final CountDownLatch answer = new CountDownLatch(1);
        final Set<Thread> threads = ConcurrentHashMap.newKeySet();
        final AtomicInteger accepted = new AtomicInteger();
        final AtomicInteger refused = new AtomicInteger();
        final AtomicInteger finished = new AtomicInteger();

        void offer(Client client) {
            try {
                client.call(this);
                accepted.incrementAndGet();
            } catch (TaskRejectedException full) {
                refused.incrementAndGet();
                throw full;
            }
        }

        boolean offered() {
            return accepted.get() + refused.get() == BURST;
        }

        String counts(Executor executor) {
            int queued = executor instanceof ThreadPoolTaskExecutor pool ? pool.getQueueSize() : 0;
            Lab.until(() -> threads.size() + queued == accepted.get());
            long platform = threads.stream().filter(thread -> !thread.isVirtual()).count();
            return "%d running on %d platform threads, %d queued, %d refused".formatted(threads.size(), platform, queued, refused.get());
        }
    }

    static SimpleAsyncTaskExecutor threadPerTask(boolean virtual, int limit) {
        var executor = new SimpleAsyncTaskExecutor();
        executor.setVirtualThreads(virtual);
        executor.setConcurrencyLimit(limit);
        return executor;
    }

    // fix
    static SimpleAsyncTaskExecutor bounded() {
        var executor = new SimpleAsyncTaskExecutor();
        executor.setVirtualThreads(true);
        executor.setConcurrencyLimit(3);
        executor.setRejectTasksWhenLimitReached(true);
        return executor;
    }
    // end of fix

    @Override
    public void run(Lab lab) {
        lab.check("pool bounds its threads and queues the overflow", "2 running on 2 platform threads, 1 queued, 2 refused",
                burst(lab, Lab.pool(2, 2, 1)));
        String limited = burst(lab, threadPerTask(false, 3));
        String waits = "3 running on 3 platform threads, 0 queued, 0 refused; the caller blocks at the limit, and 5 finish";
        lab.check("thread per task spends a thread on each", waits, limited);
        lab.check("tokio tasks wait without threads of their own",
                "as virtual threads, 3 running on 0 platform threads, 0 queued, 0 refused; the caller blocks at the limit, and 5 finish",
                "as virtual threads, " + burst(lab, threadPerTask(true, 3)));
        lab.check("awaited admission delays the producer and loses nothing", "on SimpleAsyncTaskExecutor, " + waits,
                "on SimpleAsyncTaskExecutor, " + limited);

        var pool = Lab.pool(2, 2, 1);
        Burst timed = start(lab, pool, Client.class, Burst.class, Timer.class).getBean(Burst.class);
        Lab.until(timed::offered);
        lab.check("timer keeps firing into a full pool", "2 running on 2 platform threads, 1 queued, 2 refused", timed.counts(pool));
        timed.answer.countDown();

        lab.only("SimpleAsyncTaskExecutor has no limit by default", "5 running on 5 platform threads, 0 queued, 0 refused",
                burst(lab, new SimpleAsyncTaskExecutor()));
        var virtual = new SimpleAsyncTaskExecutor();
        virtual.setVirtualThreads(true);
        lab.only("virtual threads have no limit by default", "5 running on 0 platform threads, 0 queued, 0 refused", burst(lab, virtual));
        lab.fix("a limit that rejects bounds the work and does not block the caller",
                "3 running on 0 platform threads, 0 queued, 2 refused", burst(lab, bounded()));
    }

    private static String burst(Lab lab, Executor executor) {
        Client client = start(lab, executor, Client.class).getBean(Client.class);
        var burst = new Burst();
        Thread caller = Thread.ofPlatform().start(() -> {
            while (!burst.offered()) {
                try {
                    burst.offer(client);
                } catch (TaskRejectedException counted) {
                    // The caller goes on to its next call.
                }
            }
        });
        Lab.until(() -> burst.offered() || blockedAtLimit(caller));
        boolean blocked = !burst.offered();
        String counts = burst.counts(executor);
        burst.answer.countDown();
        Lab.until(() -> burst.offered() && burst.finished.get() == burst.accepted.get());
        return blocked ? counts + "; the caller blocks at the limit, and " + burst.finished + " finish" : counts;
    }

    private static boolean blockedAtLimit(Thread caller) {
        var methods = Stream.of(caller.getStackTrace()).map(StackTraceElement::getMethodName).toList();
        return methods.containsAll(List.of("onLimitReached", "await"));
    }

    private static AnnotationConfigApplicationContext start(Lab lab, Executor executor, Class<?>... beans) {
        var context = lab.closeLater(new AnnotationConfigApplicationContext());
        context.registerBean("calls", Executor.class, () -> executor);
        context.register(beans);
        context.refresh();
        return context;
    }
}
