import java.io.File;
import org.apache.jmeter.JMeter;
import org.apache.jmeter.control.ReplaceableController;
import org.apache.jmeter.engine.StandardJMeterEngine;
import org.apache.jmeter.gui.tree.JMeterTreeModel;
import org.apache.jmeter.gui.tree.JMeterTreeNode;
import org.apache.jmeter.reporters.ResultCollector;
import org.apache.jmeter.samplers.SampleEvent;
import org.apache.jmeter.samplers.SampleResult;
import org.apache.jmeter.save.SaveService;
import org.apache.jmeter.services.FileServer;
import org.apache.jmeter.util.JMeterUtils;
import org.apache.jorphan.collections.HashTree;
import org.apache.jorphan.collections.SearchByClass;

/**
 * Runs several plans in one JVM, which takes longer to start than they take to run. The arguments are JMeter's folder,
 * and then each plan with the port of its server. It prints the plan, label, outcome and milliseconds of each sample.
 */
public class RunPlans {
    public static class Printer extends ResultCollector {
        @Override
        public void sampleOccurred(SampleEvent event) {
            SampleResult sample = event.getResult();
            System.out.printf(
                    "%s\t%s\t%b\t%d%n", getName(), sample.getSampleLabel(), sample.isSuccessful(), sample.getTime());
        }
    }

    /** Module and Include Controllers are replaced by what they name, as on JMeter's command line. */
    @SuppressWarnings("deprecation")
    private static HashTree load(File file) throws Exception {
        HashTree tree = SaveService.loadTree(file);
        JMeterTreeModel model = new JMeterTreeModel(new Object());
        JMeterTreeNode root = (JMeterTreeNode) model.getRoot();
        model.addSubTree(tree, root);
        SearchByClass<ReplaceableController> search = new SearchByClass<>(ReplaceableController.class);
        tree.traverse(search);
        search.getSearchResults().forEach(controller -> controller.resolveReplacementSubTree(root));
        return JMeter.convertSubTree(tree, true);
    }

    public static void main(String[] args) throws Exception {
        JMeterUtils.setJMeterHome(args[0]);
        JMeterUtils.loadJMeterProperties(args[0] + "/bin/jmeter.properties");
        JMeterUtils.initLocale();
        for (int i = 1; i < args.length; i += 2) {
            File file = new File(args[i]);
            JMeterUtils.setProperty("port", args[i + 1]);
            FileServer.getFileServer().setBaseForScript(file);
            HashTree tree = load(file);
            Printer printer = new Printer();
            printer.setName(args[i]);
            tree.add(tree.getArray()[0], printer);
            StandardJMeterEngine engine = new StandardJMeterEngine();
            engine.configure(tree);
            engine.run();
        }
        System.exit(0);
    }
}
