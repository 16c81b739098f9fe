package chapter31;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.commons.logging.impl.NoOpLog;
import org.springframework.beans.DirectFieldAccessor;

/** Records the warnings of one Spring component. The experiments run with logging off. */
@SuppressWarnings("serial")
public final class Warnings extends NoOpLog {
    private final List<String> messages = new CopyOnWriteArrayList<>();

    private Warnings() {}

    /** Replaces the component's logger. The list grows as the component warns. */
    public static List<String> of(Object component) {
        var warnings = new Warnings();
        new DirectFieldAccessor(component).setPropertyValue("logger", warnings);
        return warnings.messages;
    }

    @Override
    public boolean isWarnEnabled() {
        return true;
    }

    @Override
    public void warn(Object message) {
        messages.add(String.valueOf(message));
    }
}
