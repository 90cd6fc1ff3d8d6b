import com.zaxxer.hikari.HikariDataSource;
import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import org.apache.catalina.Context;
import org.apache.catalina.LifecycleException;
import org.apache.catalina.startup.Tomcat;

/** A warehouse service on embedded Tomcat and HikariCP, set up by system properties. */
public final class Warehouse extends HttpServlet {
    private static final long serialVersionUID = 1;
    private static final HikariDataSource DATABASE = new HikariDataSource();
    private static final Object RATES_LOCK = new Object();
    private static final byte[][] CATALOG = new byte[Integer.getInteger("catalog", 1000)][];

    public static void main(String[] arguments) throws LifecycleException {
        Arrays.setAll(CATALOG, index -> new byte[48]);
        DATABASE.setJdbcUrl(System.getProperty("database"));
        DATABASE.setUsername("app");
        DATABASE.setPassword("app");
        DATABASE.setMaximumPoolSize(Integer.getInteger("pool", 10));

        Tomcat tomcat = new Tomcat();
        tomcat.setBaseDir(arguments[0]);
        tomcat.setPort(Integer.getInteger("port", 8080));
        tomcat.getConnector().setProperty("address", "127.0.0.1");
        tomcat.getConnector().setProperty("maxThreads", System.getProperty("threads", "200"));
        tomcat.getConnector().setProperty("maxKeepAliveRequests", "-1");
        Context context = tomcat.addContext("", null);
        Tomcat.addServlet(context, "warehouse", new Warehouse()).addMapping("/");
        tomcat.start();
        tomcat.getServer().await();
    }

    @Override
    protected void doGet(HttpServletRequest request, HttpServletResponse response)
            throws IOException, ServletException {
        try {
            response.getWriter().println(switch (request.getServletPath()) {
                case "/rates" -> rates() + cheapestRoute();
                case "/report" -> select("SELECT SLEEP(0.018 + RAND() * 0.008)");
                case "/reserve" -> reserve(Integer.parseInt(request.getParameter("products")));
                case "/track" -> askPartner(120);
                case "/search" -> search(1500);
                case "/stock" -> select("SELECT units FROM stock WHERE id = 7") + search(300);
                default -> throw new ServletException("no such route");
            });
        } catch (SQLException error) {
            throw new ServletException(error);
        }
    }

    private static String rates() throws SQLException {
        String query = "SELECT 1.08, pg_sleep(0.005)";
        if (!Boolean.getBoolean("synchronized")) {
            return select(query);
        }
        synchronized (RATES_LOCK) {
            return select(query);
        }
    }

    private static int cheapestRoute() {
        int[] costs = new int[20_000];
        Arrays.setAll(costs, index -> ThreadLocalRandom.current().nextInt());
        Arrays.sort(costs);
        return costs[0];
    }

    private static String reserve(int products) throws IOException, SQLException {
        try (Connection connection = DATABASE.getConnection();
                PreparedStatement update =
                        connection.prepareStatement("UPDATE stock SET units = units - 1 WHERE id = ?")) {
            connection.setAutoCommit(false);
            update.setInt(1, 1 + ThreadLocalRandom.current().nextInt(products));
            update.executeUpdate();
            String confirmation = askPartner(7);
            connection.commit();
            return confirmation;
        }
    }

    private static String search(int candidates) {
        List<String> hits = new ArrayList<>();
        for (int rank = 0; rank < candidates; rank++) {
            byte[] product = CATALOG[ThreadLocalRandom.current().nextInt(CATALOG.length)];
            hits.add(rank + ":" + new String(product, StandardCharsets.ISO_8859_1));
        }
        return String.join(",", hits).length() + " bytes";
    }

    private static String select(String query) throws SQLException {
        try (Connection connection = DATABASE.getConnection();
                PreparedStatement statement = connection.prepareStatement(query);
                ResultSet rows = statement.executeQuery()) {
            rows.next();
            return rows.getString(1);
        }
    }

    private static String askPartner(int milliseconds) throws IOException {
        try (InputStream body = URI.create("http://127.0.0.1:9100/?ms=" + milliseconds).toURL().openStream()) {
            return new String(body.readAllBytes(), StandardCharsets.UTF_8);
        }
    }
}
