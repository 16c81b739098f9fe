package chapter31.experiments;

import chapter31.Experiment;
import chapter31.Lab;
import java.util.concurrent.CountDownLatch;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.convert.support.DefaultConversionService;
import org.springframework.core.task.TaskRejectedException;
import org.springframework.scheduling.concurrent.ThreadPoolTaskExecutor;

public class UnboundedQueue implements Experiment {
    @Configuration
    static class Config {
        @Bean
        ThreadPoolTaskExecutor orders() {
            var pool = new ThreadPoolTaskExecutor();
            pool.setCorePoolSize(1);
            pool.setMaxPoolSize(4);
            return pool;
        }

        @Bean
        ThreadPoolTaskExecutor bounded() {
            // fix
            var pool = new ThreadPoolTaskExecutor();
            pool.setCorePoolSize(1);
            pool.setMaxPoolSize(4);
            pool.setQueueCapacity(2);
            // end of fix
            return pool;
        }
    }

    /** Submits eight tasks that block, and says how many of them got no thread. */
    static String submitEight(ThreadPoolTaskExecutor pool, CountDownLatch release) {
        int refused = 0;
        for (int task = 0; task < 8; task++) {
            try {
                pool.execute(() -> Lab.await(release));
            } catch (TaskRejectedException full) {
                refused++;
            }
        }
        return pool.getQueueSize() + " queued, " + refused + " refused";
    }

    static String threads(ThreadPoolTaskExecutor pool) {
        return pool.getThreadPoolExecutor().getLargestPoolSize() + " of " + pool.getMaxPoolSize() + " threads";
    }

    @Override
    public void run(Lab lab) {
        var context = lab.start(Config.class);
        var release = lab.latch();

        var orders = context.getBean("orders", ThreadPoolTaskExecutor.class);
        lab.only("the queue is unbounded by default", "a capacity of 2147483647",
                "a capacity of " + orders.getThreadPoolExecutor().getQueue().remainingCapacity());
        lab.only("Spring does not convert the guide's Integer.MAX to a number", "the conversion throws ConversionFailedException",
                "the conversion throws " + Lab.outcome(() -> new DefaultConversionService().convert("Integer.MAX", int.class)));
        String backlog = submitEight(orders, release);
        lab.check("unbounded queue never reaches max", "1 of 4 threads", threads(orders));
        lab.check("unbounded queue refuses nothing while the backlog grows", "7 queued, 0 refused", backlog);

        var bounded = context.getBean("bounded", ThreadPoolTaskExecutor.class);
        backlog = submitEight(bounded, release);
        lab.fix("behind a bounded queue the pool grows, and then refuses",
                "4 of 4 threads, 2 queued, 2 refused", threads(bounded) + ", " + backlog);
    }
}
