package chapter31.experiments;

import chapter31.Experiment;
import chapter31.Lab;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.task.TaskRejectedException;
import org.springframework.scheduling.concurrent.ThreadPoolTaskExecutor;

public class Growth implements Experiment {
    @Configuration
    static class Config {
        @Bean
        ThreadPoolTaskExecutor orders() {
            return Lab.pool(2, 4, 2);
        }

        @Bean
        ThreadPoolTaskExecutor threadsFirst() {
            var pool = Lab.pool(2, 4, 2);
            // fix
            // To use every thread before the queue, make them all core threads, and let those expire.
            pool.setCorePoolSize(pool.getMaxPoolSize());
            pool.setAllowCoreThreadTimeOut(true);
            // end of fix
            return pool;
        }
    }

    /** Submits seven tasks that block, and says where each one went. */
    static String submitSeven(ThreadPoolTaskExecutor pool, Set<Integer> started, CountDownLatch release) {
        var places = new ArrayList<String>();
        for (int number : List.of(1, 2, 3, 4, 5, 6, 7)) {
            int threadsBefore = pool.getPoolSize();
            try {
                pool.execute(() -> {
                    started.add(number);
                    Lab.await(release);
                });
                places.add(pool.getPoolSize() > threadsBefore ? "thread" : "queued");
            } catch (TaskRejectedException full) {
                places.add("refused");
            }
        }
        Lab.until(() -> started.size() == pool.getPoolSize());
        return String.join(", ", places);
    }

    /** Lets the tasks end, and then makes the keep-alive so short that it elapses with no sleep. */
    static String shrink(ThreadPoolTaskExecutor pool, CountDownLatch release, int fewest) {
        int before = pool.getPoolSize();
        release.countDown();
        Lab.until(() -> pool.getThreadPoolExecutor().getCompletedTaskCount() == 6);
        pool.getThreadPoolExecutor().setKeepAliveTime(1, TimeUnit.NANOSECONDS);
        Lab.until(() -> pool.getPoolSize() <= fewest);
        return before + " threads, then " + pool.getPoolSize();
    }

    @Override
    public void run(Lab lab) {
        var context = lab.start(Config.class);
        var orders = context.getBean("orders", ThreadPoolTaskExecutor.class);
        Set<Integer> started = ConcurrentHashMap.newKeySet();
        var release = lab.latch();

        lab.check("pool grows only once its queue is full",
                "thread, thread, queued, queued, thread, thread, refused", submitSeven(orders, started, release));
        lab.check("extra thread runs the newcomer ahead of the queue",
                "tasks [1, 2, 5, 6] are running", "tasks " + started.stream().sorted().toList() + " are running");
        lab.check("idle threads expire down to the core size", "4 threads, then 2", shrink(orders, release, 2));

        var threadsFirst = context.getBean("threadsFirst", ThreadPoolTaskExecutor.class);
        release = lab.latch();
        lab.fix("with core equal to max, threads come before the queue",
                "thread, thread, thread, thread, queued, queued, refused",
                submitSeven(threadsFirst, ConcurrentHashMap.newKeySet(), release));
        lab.fix("with allowCoreThreadTimeOut, core threads expire too",
                "4 threads, then 0", shrink(threadsFirst, release, 0));
    }
}
