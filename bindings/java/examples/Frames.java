import hither.Buffer;
import hither.Store;
import hither.View;
import java.nio.FloatBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;

class Frames {
  public static void main(String[] args) throws InterruptedException {
    try (Store store = Store.attach(Path.of(args[0]))) {
      try (Buffer frame = store.create("frame", 3 * Float.BYTES)) {
        frame.data().asFloatBuffer().put(new float[] {1, 2, 3});
        frame.seal();
      }

      // Another process would read it in the same way, with no copy.
      try (View view = store.waitFor("frame", Duration.ofSeconds(10))) {
        FloatBuffer frame = view.buffer().asFloatBuffer();
        System.out.println("The last number is " + frame.get(2));
      }

      store.putFields("camera", Map.of("place", "the door", "frames", 0));
      long count =
          store.transaction(
              transaction -> {
                transaction.delete("frame");
                return transaction.command("HINCRBY", "camera", "frames", 1).asLong();
              });
      System.out.println(count + " from " + store.getFields("camera").getString("place"));
    }
  }
}
