// Threads, garbage, compiled code, and the null checks that the JVM leaves to SIGSEGV.
import java.util.stream.IntStream;

public class Workers {
    static long work(int seed) {
        long sum = 0;
        for (int i = 0; i < 500_000; i++) {
            String text = i % 100_000 == 99_999 ? null : Integer.toString(i * seed);
            try {
                sum += text.hashCode();
            } catch (NullPointerException expected) {
                sum++;
            }
        }
        return sum;
    }

    public static void main(String[] arguments) {
        System.out.println(IntStream.range(1, 9).parallel().mapToLong(Workers::work).sum());
    }
}
