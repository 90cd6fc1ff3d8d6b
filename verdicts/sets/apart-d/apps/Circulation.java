import com.zaxxer.hikari.HikariDataSource;
import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import org.apache.catalina.LifecycleException;
import org.apache.catalina.connector.Connector;
import org.apache.catalina.startup.Tomcat;

/** The circulation desk's server, on Tomcat and HikariCP. System properties configure it. */
public final class Circulation extends HttpServlet {
    private static final long serialVersionUID = 1;
    private static final boolean MARIADB = "mariadb".equals(System.getProperty("store"));
    private static final HikariDataSource POOL = new HikariDataSource();
    private static final Object LEDGER = new Object();
    private static final byte[][] CATALOGUE = new byte[Integer.getInteger("records", 0)][112];

    @Override
    protected void doGet(HttpServletRequest request, HttpServletResponse response)
            throws IOException, ServletException {
        try {
            switch (request.getPathInfo()) {
                case "/loans" -> query(request);
                case "/loans-in-turn" -> {
                    synchronized (LEDGER) {
                        query(request);
                    }
                }
                case "/export" -> response.setIntHeader("Records", export().length);
                default -> response.setStatus(404);
            }
        } catch (SQLException error) {
            throw new ServletException(error);
        }
        response.getWriter().println("done");
    }

    /** The sleep stands for a query that waits for storage. */
    private static void query(HttpServletRequest request) throws SQLException {
        double seconds = Integer.parseInt(request.getParameter("ms")) * (0.8 + 0.4 * Math.random()) / 1000;
        try (Connection connection = POOL.getConnection(); Statement statement = connection.createStatement()) {
            statement.execute((MARIADB ? "SELECT SLEEP(" : "SELECT pg_sleep(") + seconds + ")");
        }
    }

    private static byte[][] export() {
        byte[][] pages = new byte[512][];
        for (int page = 0; page < pages.length; page++) {
            pages[page] = java.util.Arrays.copyOf(CATALOGUE[page], 2048);
        }
        return pages;
    }

    public static void main(String[] arguments) throws LifecycleException, SQLException {
        if (System.getProperty("store") != null) {
            POOL.setJdbcUrl("jdbc:" + System.getProperty("store") + "://127.0.0.1/app");
            POOL.setUsername("app");
            POOL.setPassword("app");
            POOL.setMaximumPoolSize(Integer.getInteger("pool", 10));
            POOL.getConnection().close();
        }
        Tomcat tomcat = new Tomcat();
        Connector connector = tomcat.getConnector();
        connector.setPort(8080);
        connector.setProperty("maxThreads", System.getProperty("threads", "200"));
        connector.setProperty("maxKeepAliveRequests", "-1");
        Tomcat.addServlet(tomcat.addContext("", null), "circulation", new Circulation()).addMapping("/*");
        tomcat.start();
        tomcat.getServer().await();
    }
}
