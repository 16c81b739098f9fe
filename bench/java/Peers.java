import com.sun.management.OperatingSystemMXBean;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.function.LongFunction;

/**
 * The scenarios of src/scenarios.rs on the JDK's pools.
 *
 * <p>Arguments: POOL SCENARIO WORKERS QUEUE. Each line of input runs one round on a fresh pool, and is
 * answered with the wall and processor nanoseconds for a task.
 */
public class Peers {
    static final long WARM_UP_NS = 20_000_000, ROUND_NS = 200_000_000;
    static final int BATCH = 256, OUTSTANDING = 1024;
    static final OperatingSystemMXBean SYSTEM = ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class);
    static final ThreadLocal<Map<String, String>> CONTEXT = ThreadLocal.withInitial(() -> Map.of("request", "31"));
    static final AtomicLongArray WAITS = new AtomicLongArray(66), RUNS = new AtomicLongArray(66);
    static volatile Object sink;

    record Sample(double wallNs, double cpuNs) {}

    /** Counts tasks that have no handle, on a cache line of its own. */
    static final class Done {
        final AtomicLongArray padded = new AtomicLongArray(32);

        Runnable task() { return () -> padded.getAndIncrement(16); }

        long reach(long count) {
            long done;
            while ((done = padded.get(16)) < count) Thread.yield();
            return done;
        }
    }

    public static void main(String[] args) throws Exception {
        String name = args[0], scenario = args[1];
        int workers = Integer.parseInt(args[2]);
        int queue = args[3].equals("unbounded") ? Integer.MAX_VALUE - workers : Integer.parseInt(args[3]);
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        while (input.readLine() != null) {
            Sample sample;
            // A ThreadPoolExecutor cannot wait for room, so there a semaphore is the bound.
            try (ExecutorService pool = pool(name, workers, scenario.equals("BackPressure") ? Integer.MAX_VALUE : queue)) {
                sample = run(scenario, pool, workers, queue);
            }
            System.out.println(sample.wallNs + " " + sample.cpuNs);
        }
    }

    static ExecutorService pool(String name, int workers, int queue) {
        if (name.equals("jdk-forkjoin")) return new ForkJoinPool(workers);
        return new ThreadPoolExecutor(workers, workers, 60, TimeUnit.SECONDS, new LinkedBlockingQueue<>(queue),
                name.equals("jdk-tpe") ? new ThreadPoolExecutor.AbortPolicy() : new ThreadPoolExecutor.DiscardPolicy());
    }

    static Sample run(String scenario, ExecutorService pool, int workers, int queue) throws Exception {
        long[] target = {31};
        return switch (scenario) {
            case "Detached1" -> detached(pool, 1);
            case "Detached4" -> detached(pool, 4);
            case "Handles" -> handles(pool, n -> () -> n);
            case "WithContext" -> handles(pool, n -> withContext(() -> n));
            case "WithTimings" -> handles(pool, n -> withTimings(() -> n));
            case "SharedTarget" -> handles(pool, n -> () -> target[0] + n);
            case "LargeResult" -> handles(pool, n -> () -> filled(512, n));
            case "LargeCapture" -> handles(pool, n -> {
                long[] words = filled(16, n);
                return () -> sum(words);
            });
            case "Cpu" -> {
                long steps = stepsIn10Us();
                yield handles(pool, n -> () -> burn(steps));
            }
            case "RoundTripJoin" -> roundTrips(pool);
            case "Refusal" -> withEveryWorkerHeld(pool, workers, () -> refusals(pool, queue));
            case "BackPressure" -> backPressure(pool, new Semaphore(workers + queue));
            case "Backlog" -> timed(() -> {
                Done done = new Done();
                withEveryWorkerHeld(pool, workers, () -> {
                    for (int i = 0; i < 10_000_000; i++) pool.execute(done.task());
                    return null;
                });
                return done.reach(10_000_000);
            });
            default -> throw new IllegalArgumentException("the JDK has no scenario " + scenario);
        };
    }

    static Sample timed(Callable<Long> work) throws Exception {
        long wall = System.nanoTime(), cpu = SYSTEM.getProcessCpuTime();
        double tasks = work.call();
        return new Sample((System.nanoTime() - wall) / tasks, (SYSTEM.getProcessCpuTime() - cpu) / tasks);
    }

    static long during(long nanos, Callable<Long> batch) throws Exception {
        long tasks = 0;
        for (long began = System.nanoTime(); System.nanoTime() - began < nanos; ) tasks += batch.call();
        return tasks;
    }

    static Sample repeat(Callable<Long> batch) throws Exception {
        during(WARM_UP_NS, batch);
        return timed(() -> during(ROUND_NS, batch));
    }

    static Sample handles(ExecutorService pool, LongFunction<Callable<?>> task) throws Exception {
        Future<?>[] handles = new Future<?>[BATCH];
        return repeat(() -> {
            for (int n = 0; n < BATCH; n++) handles[n] = pool.submit(task.apply(n));
            Object last = null;
            for (Future<?> handle : handles) {
                last = handle.get();
                if (last instanceof long[] words) last = sum(words);
            }
            sink = last;
            return (long) BATCH;
        });
    }

    static Sample roundTrips(ExecutorService pool) throws Exception {
        List<Long> latencies = new ArrayList<>();
        Sample sample = repeat(() -> {
            for (int n = 0; n < BATCH; n++) {
                long began = System.nanoTime();
                sink = pool.submit(() -> began).get();
                latencies.add(System.nanoTime() - began);
            }
            return (long) BATCH;
        });
        latencies.sort(null);
        return new Sample(latencies.get(latencies.size() / 2), sample.cpuNs);
    }

    static Sample detached(ExecutorService pool, int producers) throws Exception {
        long tasks = 200_000, window = OUTSTANDING / producers;
        Runnable produce = () -> {
            Done done = new Done();
            for (long sent = 0, seen = 0; sent < tasks / producers; sent++) {
                if (sent - seen >= window) seen = done.reach(sent - window + 1);
                pool.execute(done.task());
            }
            done.reach(tasks / producers);
        };
        return repeat(() -> {
            List<Thread> threads = new ArrayList<>();
            for (int i = 0; i < producers; i++) threads.add(Thread.ofPlatform().start(produce));
            for (Thread thread : threads) thread.join();
            return tasks;
        });
    }

    static Sample refusals(ExecutorService pool, int queue) throws Exception {
        for (int i = 0; i < queue; i++) pool.execute(() -> {});
        return repeat(() -> {
            for (int i = 0; i < 4096; i++) {
                try {
                    pool.execute(() -> {});
                } catch (RejectedExecutionException refused) {
                    sink = refused;
                }
            }
            return 4096L;
        });
    }

    static Sample backPressure(ExecutorService pool, Semaphore room) throws Exception {
        return repeat(() -> {
            Done done = new Done();
            for (int i = 0; i < 8192; i++) {
                room.acquire();
                Runnable task = done.task();
                pool.execute(() -> {
                    task.run();
                    room.release();
                });
            }
            return done.reach(8192);
        });
    }

    static <T> T withEveryWorkerHeld(ExecutorService pool, int workers, Callable<T> act) throws Exception {
        Phaser phases = new Phaser(workers + 1);
        for (int i = 0; i < workers; i++) {
            pool.execute(() -> {
                phases.arriveAndAwaitAdvance();
                phases.arriveAndAwaitAdvance();
            });
        }
        phases.arriveAndAwaitAdvance();
        T result = act.call();
        phases.arriveAndAwaitAdvance();
        return result;
    }

    /** What a decorator for a logging context does: copy, install, restore. */
    static <T> Callable<T> withContext(Callable<T> task) {
        Map<String, String> captured = new HashMap<>(CONTEXT.get());
        return () -> {
            Map<String, String> previous = CONTEXT.get();
            CONTEXT.set(captured);
            try {
                return task.call();
            } finally {
                CONTEXT.set(previous);
            }
        };
    }

    /** The least that wait and run histograms need: three clock readings, two buckets and two sums. */
    static <T> Callable<T> withTimings(Callable<T> task) {
        long submitted = System.nanoTime();
        return () -> {
            long started = System.nanoTime();
            observe(WAITS, started - submitted);
            try {
                return task.call();
            } finally {
                observe(RUNS, System.nanoTime() - started);
            }
        };
    }

    static void observe(AtomicLongArray histogram, long nanos) {
        histogram.getAndIncrement(Long.numberOfLeadingZeros(nanos));
        histogram.getAndAdd(65, nanos);
    }

    static long sum(long[] words) {
        long sum = 0;
        for (long word : words) sum += word;
        return sum;
    }

    static long[] filled(int length, long value) {
        long[] words = new long[length];
        Arrays.fill(words, value);
        return words;
    }

    static long burn(long steps) {
        long state = 1;
        for (long step = 0; step < steps; step++) state = (state ^ state >>> 7) * 0x9e3779b97f4a7c15L;
        return state;
    }

    static long stepsIn10Us() {
        long[] nanos = new long[99];
        for (int i = 0; i < nanos.length; i++) {
            long began = System.nanoTime();
            sink = burn(100_000);
            nanos[i] = System.nanoTime() - began;
        }
        Arrays.sort(nanos);
        return 10_000L * 100_000 / nanos[nanos.length / 2];
    }
}
