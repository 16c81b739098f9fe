package chapter31;

import java.util.Locale;

/** Runs the experiments whose classes are named, and prints their evidence. */
public final class Main {
    private Main() {}

    public static void main(String[] classNames) {
        int status = 0;
        for (String className : classNames) {
            String name = className.replaceAll("(?<=.)(?=[A-Z])", "-").toLowerCase(Locale.ROOT);
            try (Lab lab = new Lab(name)) {
                Class<?> type = Class.forName("chapter31.experiments." + className);
                ((Experiment) type.getConstructor().newInstance()).run(lab);
            } catch (Throwable failure) {
                System.err.println(name + " did not finish");
                failure.printStackTrace();
                status = 1;
            }
        }
        // Some experiments leave threads behind on purpose.
        System.exit(status);
    }
}
