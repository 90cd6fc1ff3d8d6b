import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import javax.sql.DataSource;
import org.apache.catalina.Context;
import org.apache.catalina.LifecycleException;
import org.apache.catalina.connector.Connector;
import org.apache.catalina.startup.Tomcat;

/** Serves free slots, charts and the day's list of patients. */
public final class Appointments extends HttpServlet {
    private static final long serialVersionUID = 1;
    private static final int PATIENTS_A_DAY = 70;
    private static final String DATABASE = setting("DATABASE", "");
    private static final DataSource POOL = DATABASE.isEmpty() ? null : openPool();
    private static final boolean SHARES_AUDIT_LOCK = setting("AUDIT_LOCK", "own").equals("shared");
    private static final Object AUDIT_LOCK = new Object();
    private static final byte[] SCANNED_PAGE = new byte[1024];
    private static final List<Patient> INDEX = loadIndex(Integer.parseInt(setting("PATIENTS", "0")));

    private record Patient(int id, byte[] summary) {}

    public static void main(String[] arguments) throws LifecycleException {
        System.setProperty("http.maxConnections", "200");
        Tomcat tomcat = new Tomcat();
        tomcat.setBaseDir("tomcat");
        tomcat.setPort(Integer.parseInt(setting("PORT", "8080")));
        Connector connector = tomcat.getConnector();
        connector.setProperty("address", "127.0.0.1");
        connector.setProperty("bindOnInit", "false");
        connector.setProperty("maxKeepAliveRequests", "-1");
        connector.setProperty("maxThreads", setting("THREADS", "200"));
        Context context = tomcat.addContext("", null);
        Tomcat.addServlet(context, "appointments", new Appointments()).addMapping("/");
        tomcat.start();
        tomcat.getServer().await();
    }

    @Override
    protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException, ServletException {
        try {
            Object body = switch (request.getRequestURI()) {
                case "/slots" -> slowQuery(Integer.parseInt(request.getParameter("ms")));
                case "/chart" -> chart(Integer.parseInt(request.getParameter("ms")));
                case "/cover" -> cover(Integer.parseInt(request.getParameter("kb")));
                case "/day" -> day();
                case "/day-at-once" -> dayAtOnce();
                case "/search" -> search();
                default -> throw new ServletException("no such page");
            };
            response.setContentType("text/plain");
            response.getWriter().println(body);
        } catch (SQLException | InterruptedException error) {
            throw new ServletException(error);
        }
    }

    private static String setting(String name, String fallback) {
        return System.getenv().getOrDefault(name, fallback);
    }

    private static DataSource openPool() {
        HikariConfig config = new HikariConfig();
        config.setJdbcUrl(DATABASE);
        config.setUsername("app");
        config.setPassword("app");
        config.setMaximumPoolSize(Integer.parseInt(setting("POOL", "10")));
        return new HikariDataSource(config);
    }

    private static List<Patient> loadIndex(int size) {
        List<Patient> patients = new ArrayList<>(size);
        for (int id = 0; id < size; id++) {
            patients.add(new Patient(id, new byte[32]));
        }
        return patients;
    }

    private static List<String> select(Connection connection, String sql, Object parameter) throws SQLException {
        try (PreparedStatement statement = connection.prepareStatement(sql)) {
            statement.setObject(1, parameter);
            List<String> values = new ArrayList<>();
            try (ResultSet rows = statement.executeQuery()) {
                while (rows.next()) {
                    values.add(rows.getString(1));
                }
            }
            return values;
        }
    }

    /** The sleep stands for a query that waits for storage. */
    private static List<String> slowQuery(int milliseconds) throws SQLException {
        String sql = DATABASE.startsWith("jdbc:postgresql") ? "SELECT pg_sleep(?)" : "SELECT SLEEP(?)";
        try (Connection connection = POOL.getConnection()) {
            return select(connection, sql, milliseconds / 1000.0);
        }
    }

    private static List<String> chart(int milliseconds) throws SQLException, InterruptedException {
        List<String> chart = slowQuery(milliseconds);
        synchronized (SHARES_AUDIT_LOCK ? AUDIT_LOCK : Thread.currentThread()) {
            // Stands for a write to the audit trail's storage.
            Thread.sleep(5);
        }
        return chart;
    }

    /** Asks the insurer, and returns the checksum of a scanned letter. */
    private static long cover(int kilobytes) throws IOException {
        try (InputStream answer = URI.create("http://" + setting("INSURER", "") + "/cover").toURL().openStream()) {
            answer.readAllBytes();
        }
        long sum = 1;
        for (int page = 0; page < kilobytes; page++) {
            for (byte value : SCANNED_PAGE) {
                sum = (sum ^ value) * 0x100000001b3L;
            }
        }
        return sum;
    }

    private static List<String> day() throws SQLException {
        List<String> names = new ArrayList<>();
        try (Connection connection = POOL.getConnection()) {
            for (String id : select(connection, "SELECT id FROM patients WHERE id <= ?", PATIENTS_A_DAY)) {
                names.addAll(select(connection, "SELECT name FROM patients WHERE id = ?", Integer.valueOf(id)));
            }
        }
        return names;
    }

    private static List<String> dayAtOnce() throws SQLException {
        try (Connection connection = POOL.getConnection()) {
            return select(connection, "SELECT name FROM patients WHERE id <= ?", PATIENTS_A_DAY);
        }
    }

    private static List<String> search() {
        int first = ThreadLocalRandom.current().nextInt(INDEX.size() - 4000);
        return INDEX.subList(first, first + 4000).stream()
                .map(patient -> "Patient " + patient.id() + ", with notes of " + patient.summary().length + " bytes")
                .filter(line -> line.contains("777"))
                .toList();
    }
}
