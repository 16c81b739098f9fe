package chapter31;

import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.apache.catalina.LifecycleException;
import org.apache.catalina.startup.Tomcat;
import org.apache.tomcat.util.threads.ThreadPoolExecutor;
import org.springframework.util.FileSystemUtils;
import org.springframework.web.context.support.AnnotationConfigWebApplicationContext;
import org.springframework.web.servlet.DispatcherServlet;

/** Spring MVC in a Tomcat on the loopback address, with one request thread, and a client for it. */
public final class Web implements AutoCloseable {
    /** Kept in a field, because a logger that is collected forgets its level. */
    private static final Logger TOMCAT_LOG = Logger.getLogger("org.apache");

    private final Path directory = Files.createTempDirectory("chapter31-tomcat");
    private final Tomcat tomcat = new Tomcat();
    private final AnnotationConfigWebApplicationContext context = new AnnotationConfigWebApplicationContext();
    private final HttpClient client =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).proxy(HttpClient.Builder.NO_PROXY).build();

    public Web(Class<?>... classes) throws IOException, LifecycleException {
        TOMCAT_LOG.setLevel(Level.SEVERE);
        context.register(classes);
        tomcat.setBaseDir(directory.toString());
        // Tomcat keeps its first directory in this property, and a later Tomcat would create it again.
        System.setProperty("catalina.home", directory.toString());
        tomcat.setSilent(true);
        tomcat.setPort(0);
        tomcat.getConnector().setProperty("address", "127.0.0.1");
        tomcat.getConnector().setProperty("minSpareThreads", "1");
        tomcat.getConnector().setProperty("maxThreads", "1");
        var application = tomcat.addContext("", null);
        var servlet = Tomcat.addServlet(application, "spring", new DispatcherServlet(context));
        servlet.setAsyncSupported(true);
        servlet.setLoadOnStartup(1);
        servlet.addMapping("/");
        tomcat.start();
    }

    public <T> T bean(Class<T> type) {
        return context.getBean(type);
    }

    /** Sends a request. The future has the body of its response. */
    public CompletableFuture<String> get(String path) {
        URI address = URI.create("http://127.0.0.1:" + tomcat.getConnector().getLocalPort() + path);
        var request = HttpRequest.newBuilder(address).timeout(Duration.ofMinutes(1)).build();
        return client.sendAsync(request, HttpResponse.BodyHandlers.ofString()).thenApply(response -> {
            if (response.statusCode() != 200) {
                throw new IllegalStateException(path + " answered " + response.statusCode());
            }
            return response.body();
        });
    }

    /** The requests that have arrived and wait for the request thread. */
    public int waitingRequests() {
        return requestThreads().getQueue().size();
    }

    /** A client can have its response before the request has ended. Once this holds too, it has. */
    public boolean isIdle() {
        return requestThreads().getActiveCount() == 0;
    }

    private ThreadPoolExecutor requestThreads() {
        return (ThreadPoolExecutor) tomcat.getConnector().getProtocolHandler().getExecutor();
    }

    @Override
    public void close() throws IOException, LifecycleException {
        client.shutdownNow();
        context.close();
        tomcat.stop();
        tomcat.destroy();
        FileSystemUtils.deleteRecursively(directory);
    }
}
