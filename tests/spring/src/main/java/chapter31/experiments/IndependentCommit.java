package chapter31.experiments;

import chapter31.Experiment;
import chapter31.Lab;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.scheduling.concurrent.ThreadPoolTaskExecutor;
import org.springframework.transaction.annotation.EnableTransactionManagement;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.event.TransactionalEventListener;
import org.springframework.transaction.support.TransactionTemplate;

public class IndependentCommit implements Experiment {
    @Configuration
    @EnableAsync
    @EnableTransactionManagement
    static class Config {
        @Bean
        ThreadPoolTaskExecutor workers() {
            return Lab.pool(1, 1, 2);
        }
    }

    record OrderPlaced(String tag) {}

    static class Worker {
        @Autowired private JdbcTemplate jdbc;

        @Async("workers")
        @Transactional
        public CompletableFuture<Integer> writeAndLook() {
            jdbc.update("insert into lab_rows values ('worker')");
            return CompletableFuture.completedFuture(count(jdbc, "caller"));
        }

        // fix
        // Publish an event in place of the call. The task is submitted only if the caller commits.
        @Async("workers")
        @TransactionalEventListener
        public void followUp(OrderPlaced order) {
            jdbc.update("insert into follow_ups values (?, ?)", order.tag(), count(jdbc, order.tag()));
        }
        // end of fix
    }

    static int count(JdbcTemplate jdbc, String tag) {
        return jdbc.queryForObject("select count(*) from lab_rows where tag = ?", Integer.class, tag);
    }

    @Override
    public void run(Lab lab) {
        var context = lab.start(lab.dataSource(2, 60_000), Config.class, Worker.class);
        Worker worker = context.getBean(Worker.class);
        var transaction = context.getBean(TransactionTemplate.class);
        var jdbc = context.getBean(JdbcTemplate.class);
        jdbc.execute("create table lab_rows (tag text); create table follow_ups (tag text, rows_seen int)");

        transaction.executeWithoutResult(status -> {
            jdbc.update("insert into lab_rows values ('caller')");
            lab.check("worker cannot see caller's uncommitted row",
                    "the worker sees 0 rows", "the worker sees " + worker.writeAndLook().join() + " rows");
            status.setRollbackOnly();
        });
        lab.check("worker commit survives caller rollback", "0 rows of the caller's remain, and 1 of the worker's",
                count(jdbc, "caller") + " rows of the caller's remain, and "
                        + count(jdbc, "worker") + " of the worker's");

        for (String tag : List.of("rolled-back", "committed")) {
            transaction.executeWithoutResult(status -> {
                jdbc.update("insert into lab_rows values (?)", tag);
                // fix
                context.publishEvent(new OrderPlaced(tag));
                // end of fix
                if (tag.equals("rolled-back")) {
                    status.setRollbackOnly();
                }
            });
        }
        Lab.drain(context.getBean(ThreadPoolTaskExecutor.class));
        var followUps = jdbc.query("select tag, rows_seen from follow_ups",
                (row, number) -> "the " + row.getString(1) + " order, and saw " + row.getInt(2) + " row");
        lab.fix("a transactional listener runs only after a commit, and sees the caller's row",
                "ran for the committed order, and saw 1 row", "ran for " + String.join("; ", followUps));
    }
}
