import com.zaxxer.hikari.HikariDataSource;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import javax.servlet.ServletException;
import javax.servlet.http.HttpServletRequest;
import javax.servlet.http.HttpServletResponse;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.server.handler.AbstractHandler;
import org.eclipse.jetty.util.thread.QueuedThreadPool;

/** The shop's invoices and prices, on Jetty. System properties choose its faults. */
public final class Billing extends AbstractHandler {
    private final Map<Integer, String> customers = new HashMap<>();
    private final HikariDataSource ledger = new HikariDataSource();
    private final Object invoiceBook = new Object();
    private final ReadWriteLock priceList = new ReentrantReadWriteLock();

    private Billing() {
        for (int id = 0; id < Integer.getInteger("customers", 0); id++) {
            customers.put(id, "customer-" + id);
        }
        ledger.setJdbcUrl(System.getProperty("ledger.url"));
        ledger.setUsername("app");
        ledger.setPassword("app");
        ledger.setMaximumPoolSize(Integer.getInteger("ledger.pool", 10));
    }

    @Override
    public void handle(String path, Request base, HttpServletRequest request, HttpServletResponse response)
            throws IOException, ServletException {
        try {
            String body = switch (path) {
                case "/invoice" -> invoice();
                case "/refund" -> callPartner() + sign();
                case "/balance" -> balance();
                case "/mailing" -> mailing();
                case "/price" -> price();
                default -> null;
            };
            if (body != null) {
                response.getWriter().println(body);
                base.setHandled(true);
            }
        } catch (SQLException | NoSuchAlgorithmException e) {
            throw new ServletException(e);
        }
    }

    private static String callPartner() throws IOException {
        try (InputStream body = URI.create(System.getenv("PARTNER_URL")).toURL().openStream()) {
            return new String(body.readAllBytes(), StandardCharsets.UTF_8);
        }
    }

    private static String sign() throws NoSuchAlgorithmException {
        byte[] document = new byte[1024];
        MessageDigest digest = MessageDigest.getInstance("SHA-512");
        for (int page = Integer.getInteger("document.kb", 1); page > 0; page--) {
            digest.update(document);
        }
        return Integer.toString(digest.digest()[0]);
    }

    private String invoice() throws IOException, NoSuchAlgorithmException {
        String signature = sign();
        synchronized (Boolean.getBoolean("invoices.in.order") ? invoiceBook : new Object()) {
            return callPartner() + signature;
        }
    }

    private String balance() throws SQLException {
        try (Connection connection = ledger.getConnection();
                Statement statement = connection.createStatement();
                ResultSet rows = statement.executeQuery("SELECT balance(7)")) {
            rows.next();
            return rows.getString(1);
        }
    }

    private String mailing() {
        List<String> letters = new ArrayList<>();
        int first = ThreadLocalRandom.current().nextInt(customers.size() - 1500);
        for (int id = first; id < first + 1500; id++) {
            letters.add("Dear " + customers.get(id) + ", the programme for the coming season is out.");
        }
        return Integer.toString(String.join("\n", letters).length());
    }

    private String price() throws SQLException {
        priceList.readLock().lock();
        try {
            return balance();
        } finally {
            priceList.readLock().unlock();
        }
    }

    private void reloadPrices() {
        boolean inPlace = Boolean.getBoolean("prices.reload.in.place");
        ReadWriteLock list = inPlace ? priceList : new ReentrantReadWriteLock();
        list.writeLock().lock();
        try {
            callPartner();
        } catch (IOException e) {
            System.err.println("The prices were not reloaded: " + e);
        } finally {
            list.writeLock().unlock();
        }
    }

    public static void main(String[] arguments) throws Exception {
        Billing billing = new Billing();
        Integer pause = Integer.getInteger("prices.reload.ms");
        if (pause != null) {
            Executors.newSingleThreadScheduledExecutor()
                    .scheduleWithFixedDelay(billing::reloadPrices, pause, pause, TimeUnit.MILLISECONDS);
        }
        Server server = new Server(new QueuedThreadPool(Integer.getInteger("threads", 200), 4));
        ServerConnector connector = new ServerConnector(server, 1, 1);
        connector.setHost("127.0.0.1");
        connector.setPort(Integer.getInteger("port", 8080));
        connector.setAcceptQueueSize(1024);
        server.addConnector(connector);
        server.setHandler(billing);
        server.start();
    }
}
