import java.io.FileReader;
import weka.classifiers.trees.Id3;
import weka.core.Instances;

/** Prints the seconds that each of several builds of Weka's Id3 takes, and then its leaves. */
public class TimeId3 {
    public static void main(String[] arguments) throws Exception {
        Instances rows = new Instances(new FileReader(arguments[0]));
        rows.setClassIndex(rows.numAttributes() - 1);
        Id3 tree = new Id3();
        for (int build = 0; build < Integer.parseInt(arguments[1]); build++) {
            long began = System.nanoTime();
            tree.buildClassifier(rows);
            System.out.println((System.nanoTime() - began) / 1e9);
        }
        System.out.println(tree.toString().lines().filter(
            line -> line.contains(": ") && !line.endsWith(": null")).count());
    }
}
