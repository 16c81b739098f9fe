package chapter31;

/** One of the lab's experiments, on real Spring. Its name is that of its class, in kebab case. */
public interface Experiment {
    void run(Lab lab) throws Exception;
}
