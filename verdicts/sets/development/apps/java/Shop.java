import com.zaxxer.hikari.HikariDataSource;
import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import org.apache.catalina.LifecycleException;
import org.apache.catalina.startup.Tomcat;

/**
 * A small store on Tomcat, HikariCP and MariaDB.
 *
 * <p>In a query, ms is how long the slow part takes, and kb is CPU work: kilobytes to hash. The system properties are
 * threads, pool, and cached: the number of objects that stay on the heap.
 */
@SuppressWarnings("serial")
public final class Shop extends HttpServlet {
    private final HikariDataSource database = new HikariDataSource();
    private final List<byte[]> cache = objects(Integer.getInteger("cached", 0));
    private final byte[] page = new byte[1 << 20];

    private Shop() {
        database.setJdbcUrl("jdbc:mariadb://127.0.0.1/app?user=app&password=app");
        database.setMaximumPoolSize(Integer.getInteger("pool", 32));
    }

    public static void main(String[] arguments) throws LifecycleException {
        Tomcat tomcat = new Tomcat();
        tomcat.setPort(Integer.parseInt(System.getenv("PORT")));
        tomcat.getConnector().setProperty("address", "127.0.0.1");
        tomcat.getConnector().setProperty("bindOnInit", "false");
        tomcat.getConnector().setProperty("maxThreads", System.getProperty("threads", "200"));
        Tomcat.addServlet(tomcat.addContext("", null), "shop", new Shop()).addMapping("/*");
        tomcat.start();
        tomcat.getServer().await();
    }

    @Override
    protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException, ServletException {
        int ms = number(request, "ms");
        try {
            switch (request.getPathInfo()) {
                case "/quote" -> quote(ms);
                case "/audit" -> audit(ms);
                case "/audit-synchronized" -> {
                    synchronized (this) {
                        audit(ms);
                    }
                }
                case "/offer" -> {
                    try (Connection connection = database.getConnection()) {
                        findProduct(connection);
                    }
                    quote(ms);
                }
                case "/offer-holding" -> {
                    try (Connection connection = database.getConnection()) {
                        findProduct(connection);
                        quote(ms);
                    }
                }
                case "/reserve" -> reserve(1 + ThreadLocalRandom.current().nextInt(number(request, "products")), ms);
                case "/catalog" -> response.setIntHeader("Products", cache.size() + objects(10_000).size());
                default -> response.setStatus(HttpServletResponse.SC_NOT_FOUND);
            }
            MessageDigest digest = MessageDigest.getInstance("MD5");
            digest.update(page, 0, number(request, "kb") << 10);
            response.getWriter().println(HexFormat.of().formatHex(digest.digest()));
        } catch (InterruptedException | NoSuchAlgorithmException | SQLException error) {
            throw new ServletException(error);
        }
    }

    private static int number(HttpServletRequest request, String name) {
        String text = request.getParameter(name);
        return text == null ? 0 : Integer.parseInt(text);
    }

    private static List<byte[]> objects(int count) {
        List<byte[]> objects = new ArrayList<>(count);
        while (objects.size() < count) {
            objects.add(new byte[64]);
        }
        return objects;
    }

    private static void quote(int ms) throws IOException {
        try (InputStream body = URI.create(System.getenv("PRICING") + "/?ms=" + ms).toURL().openStream()) {
            body.readAllBytes();
        }
    }

    /** Stands for a write to a slow device. */
    private static void audit(int ms) throws InterruptedException {
        Thread.sleep(ms);
    }

    private static void findProduct(Connection connection) throws SQLException {
        try (PreparedStatement query = connection.prepareStatement("SELECT name FROM products WHERE id = 1")) {
            query.execute();
        }
    }

    private void reserve(int product, int ms) throws InterruptedException, SQLException {
        try (Connection connection = database.getConnection();
                PreparedStatement update =
                        connection.prepareStatement("UPDATE products SET stock = stock - 1 WHERE id = ?")) {
            connection.setAutoCommit(false);
            update.setInt(1, product);
            update.executeUpdate();
            audit(ms);
            connection.commit();
        }
    }
}
