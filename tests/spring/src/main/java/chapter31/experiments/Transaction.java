package chapter31.experiments;

import chapter31.Experiment;
import chapter31.Lab;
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
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.transaction.support.TransactionTemplate;

public class Transaction implements Experiment {
    @Configuration
    @EnableAsync
    @EnableTransactionManagement
    static class Config {
        @Bean
        ThreadPoolTaskExecutor orders() {
            return Lab.pool(1, 1, 1);
        }
    }

    static class Worker {
        @Autowired private JdbcTemplate jdbc;

        @Async("orders")
        public CompletableFuture<String> transaction() {
            return CompletableFuture.completedFuture(describe(jdbc));
        }

        @Async("orders")
        public CompletableFuture<Integer> boundResources() {
            return CompletableFuture.completedFuture(TransactionSynchronizationManager.getResourceMap().size());
        }

        // fix
        // This begins a transaction on the worker. It commits apart from the caller's.
        @Async("orders")
        @Transactional
        public CompletableFuture<String> ownTransaction() {
            return CompletableFuture.completedFuture(describe(jdbc));
        }
        // end of fix
    }

    /** Asks both Spring and the server. Two statements get the same transaction id only inside one. */
    static String describe(JdbcTemplate jdbc) {
        boolean active = TransactionSynchronizationManager.isActualTransactionActive();
        String id = "select txid_current()";
        boolean shared = jdbc.queryForObject(id, Long.class).equals(jdbc.queryForObject(id, Long.class));
        return (active ? "a transaction is active" : "no transaction is active")
                + (shared ? ", and two statements share it" : ", and each statement commits alone");
    }

    @Override
    public void run(Lab lab) {
        var source = lab.dataSource(2, 60_000);
        var context = lab.start(source, Config.class, Worker.class);
        Worker worker = context.getBean(Worker.class);
        var connections = source.getHikariPoolMXBean();
        String inTransaction = "a transaction is active, and two statements share it";

        int before = connections.getActiveConnections();
        int during = context.getBean(TransactionTemplate.class).execute(status -> {
            lab.check("caller real JDBC transaction active",
                    inTransaction, describe(context.getBean(JdbcTemplate.class)));
            lab.check("transaction absent on worker",
                    "no transaction is active, and each statement commits alone", worker.transaction().join());
            lab.only("the connection is bound to the caller's thread alone",
                    "1 bound on the caller, 0 on the worker",
                    TransactionSynchronizationManager.getResourceMap().size() + " bound on the caller, "
                            + worker.boundResources().join() + " on the worker");
            lab.fix("@Transactional gives the task a transaction of its own",
                    inTransaction, worker.ownTransaction().join());
            return connections.getActiveConnections();
        });
        lab.check("JDBC lease returned", "connections in use: 0 before, 1 during, 0 after",
                "connections in use: " + before + " before, " + during + " during, "
                        + connections.getActiveConnections() + " after");
    }
}
