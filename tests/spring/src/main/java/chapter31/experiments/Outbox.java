package chapter31.experiments;

import chapter31.Experiment;
import chapter31.Lab;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.scheduling.concurrent.ThreadPoolTaskExecutor;
import org.springframework.transaction.annotation.EnableTransactionManagement;
import org.springframework.transaction.annotation.Propagation;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.event.TransactionalEventListener;
import org.springframework.transaction.support.TransactionTemplate;

/** Spring Framework has no outbox. The checks use the nearest thing: an asynchronous listener, after the commit. */
public class Outbox implements Experiment {
    @Configuration
    @EnableAsync
    @EnableTransactionManagement
    static class Config {
        @Bean
        ThreadPoolTaskExecutor workers() {
            return Lab.pool(1, 1, 2);
        }
    }

    record Message(long id, String topic) {}

    /** Stands for the other system. */
    static class Receiver {
        final List<Message> received = new CopyOnWriteArrayList<>();

        void receive(Message message) {
            received.add(message);
        }

        String deliveries(String topic) {
            return received.stream().filter(message -> message.topic().equals(topic)).count() + " delivered";
        }
    }

    static class Listener {
        @Autowired private Receiver receiver;

        @Async("workers")
        @TransactionalEventListener
        public void on(Message message) {
            receiver.receive(message);
        }
    }

    // fix
    static class Relay {
        static final String TABLE = "create table outbox (id bigserial primary key, topic text not null)";

        @Autowired private JdbcTemplate jdbc;
        @Autowired private Receiver receiver;

        /** The message is a row, so it commits or rolls back with its caller. */
        @Transactional(propagation = Propagation.MANDATORY)
        public long enqueue(String topic) {
            return jdbc.queryForObject("insert into outbox (topic) values (?) returning id", Long.class, topic);
        }

        /** Call this on a schedule. A message can arrive twice, so the receiver must check its id. */
        @Transactional
        public boolean deliverOne() {
            var messages = jdbc.query("select id, topic from outbox order by id limit 1 for update skip locked",
                    (row, number) -> new Message(row.getLong("id"), row.getString("topic")));
            for (Message message : messages) {
                receiver.receive(message);
                jdbc.update("delete from outbox where id = ?", message.id());
            }
            return !messages.isEmpty();
        }
    }
    // end of fix

    @Override
    public void run(Lab lab) throws Exception {
        var source = lab.dataSource(2, 60_000);
        var context = lab.start(source, Config.class, Receiver.class, Listener.class, Relay.class);
        var jdbc = context.getBean(JdbcTemplate.class);
        jdbc.execute(Relay.TABLE);

        send(context, "undone", false);
        send(context, "placed", true);
        Lab.drain(context.getBean(ThreadPoolTaskExecutor.class));
        Receiver receiver = context.getBean(Receiver.class);
        String by = " by an @Async @TransactionalEventListener";
        lab.check("rolled-back message is never sent", "0 delivered" + by, receiver.deliveries("undone") + by);
        lab.check("committed message is delivered", "1 delivered" + by, receiver.deliveries("placed") + by);

        receiver.received.clear();
        while (context.getBean(Relay.class).deliverOne()) {}
        lab.fix("an outbox table sends only what was committed", "rolled back: 0 delivered; committed: 1 delivered",
                "rolled back: " + receiver.deliveries("undone") + "; committed: " + receiver.deliveries("placed"));

        // Another process is killed while it delivers a third message, and a new context takes over.
        String schema = jdbc.queryForObject("select current_schema()", String.class);
        String interrupted = killMidDelivery(lab, source.getJdbcUrl() + "&currentSchema=" + schema);
        var successor = lab.start(source, Config.class, Receiver.class, Listener.class, Relay.class);
        Lab.drain(successor.getBean(ThreadPoolTaskExecutor.class));
        receiver = successor.getBean(Receiver.class);
        lab.check("killed relay's message is redelivered under the same id", "1 delivered" + by + " after a restart",
                receiver.deliveries("interrupted") + by + " after a restart");

        // The server releases the row's lock when it notices that the connection has gone.
        Lab.until(successor.getBean(Relay.class)::deliverOne);
        boolean same = receiver.received.getFirst().toString().equals(interrupted);
        lab.fix("an outbox table survives the kill", "1 delivered after a restart, under the same id",
                receiver.deliveries("interrupted") + " after a restart, under "
                        + (same ? "the same" : "another") + " id");
    }

    /** Sends one message both ways, as an event and as a row. */
    static void send(ApplicationContext context, String topic, boolean commit) {
        context.getBean(TransactionTemplate.class).executeWithoutResult(status -> {
            context.publishEvent(new Message(context.getBean(Relay.class).enqueue(topic), topic));
            if (!commit) {
                status.setRollbackOnly();
            }
        });
    }

    /** Returns the message that the listener and the relay were both delivering. */
    static String killMidDelivery(Lab lab, String url) throws IOException, InterruptedException {
        String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
        String classPath = System.getProperty("java.class.path");
        Process process = new ProcessBuilder(java, "-cp", classPath, Victim.class.getName(), url)
                .redirectError(ProcessBuilder.Redirect.INHERIT).start();
        lab.closeLater(process::destroyForcibly);
        String first = process.inputReader().readLine();
        if (first == null || !first.equals(process.inputReader().readLine())) {
            throw new AssertionError("the process did not begin both deliveries");
        }
        process.destroyForcibly().waitFor();
        return first;
    }

    /** The process that is killed. Its deliveries say that they have begun, and do not end. */
    static class Victim extends Receiver {
        @Override
        void receive(Message message) {
            System.out.println(message);
            Lab.await(new CountDownLatch(1));
        }

        public static void main(String[] arguments) {
            var source = new DriverManagerDataSource(arguments[0]);
            source.setPassword(Lab.password());
            try (var context = Lab.context(source, Config.class, Victim.class, Listener.class, Relay.class)) {
                send(context, "interrupted", true);
                context.getBean(Relay.class).deliverOne();
            }
        }
    }
}
