// Logs through both of LTTng's agents for Java, with two application contexts.
import java.util.logging.Level;
import org.lttng.ust.agent.context.ContextInfoManager;

public class Logs {
    static volatile int order;

    public static void main(String[] arguments) throws Exception {
        ContextInfoManager.getInstance().registerContextInfoRetriever(
            "shop", key -> key.equals("user") ? (Object) "ada" : key.equals("order") ? order : null);

        java.util.logging.Logger jul = java.util.logging.Logger.getLogger("shop.cart");
        java.util.logging.Handler handler = new org.lttng.ust.agent.jul.LttngLogHandler();
        jul.setLevel(Level.ALL);
        jul.setUseParentHandlers(false);
        jul.addHandler(handler);
        order = 1;
        jul.fine("jul fine");
        order = 2;
        jul.severe("jul severe");
        handler.close();

        org.apache.log4j.Logger log4j = org.apache.log4j.Logger.getLogger("shop.pay");
        org.apache.log4j.Appender appender = new org.lttng.ust.agent.log4j.LttngLogAppender();
        log4j.setLevel(org.apache.log4j.Level.ALL);
        log4j.addAppender(appender);
        log4j.debug("log4j debug");
        log4j.error("log4j error");
        appender.close();
    }
}
