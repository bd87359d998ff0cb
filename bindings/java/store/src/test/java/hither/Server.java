package hither;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.function.Executable;

/** A private server on a Unix socket, and what else the tests share. */
public final class Server implements AutoCloseable {
  /** Where it listens. */
  public final Path socket;

  private final Process process;

  /** Starts one with this much memory, and any more flags. It ends by itself if the tests crash. */
  public Server(String memory, String... flags) {
    try {
      socket = Files.createTempDirectory("hither").resolve("socket");
      String program = Path.of(System.getProperty("hither.target"), "hither").toString();
      List<String> words = new ArrayList<>(List.of("timeout", "900", program, "serve"));
      words.addAll(List.of("--port", "0", "--memory", memory, "--socket", socket.toString()));
      words.addAll(List.of(flags));
      process = new ProcessBuilder(words).redirectErrorStream(true).start();
      BufferedReader output = process.inputReader();
      assertTrue(
          output.lines().anyMatch(line -> line.contains("is ready")), "the server did not start");
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }

  /** Attaches as the operator. */
  public Store attach() {
    return Store.attach(socket);
  }

  Store connect() {
    return Store.connect("unix://" + socket);
  }

  Store open(String way) {
    return way.equals("attach") ? attach() : connect();
  }

  /** How many views and buffers the server counts for attached processes. */
  long pins() {
    try (Store store = connect()) {
      return store
          .command("INFO", "attach")
          .asString()
          .lines()
          .filter(line -> line.contains("pins="))
          .mapToLong(line -> Long.parseLong(line.replaceAll(".*,pins=(\\d+).*", "$1")))
          .sum();
    }
  }

  @Override
  public void close() throws IOException {
    process.destroy();
    process.onExit().join();
    Files.deleteIfExists(socket);
    Files.deleteIfExists(socket.getParent());
  }

  /** Runs another JVM, which must succeed, and returns all that it printed. */
  public static String java(String... arguments) throws IOException, InterruptedException {
    List<String> command = new ArrayList<>(List.of(arguments));
    command.addAll(
        0,
        List.of(
            Path.of(System.getProperty("java.home"), "bin", "java").toString(),
            "-XX:TieredStopAtLevel=1"));
    Process jvm = new ProcessBuilder(command).redirectErrorStream(true).start();
    String output = new String(jvm.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
    assertEquals(0, jvm.waitFor(), output);
    return output;
  }

  static void fails(HitherException.Kind kind, String text, Executable work) {
    HitherException failure = assertThrows(HitherException.class, work);
    assertEquals(kind, failure.kind(), failure.getMessage());
    assertTrue(failure.getMessage().contains(text), failure.getMessage());
  }

  static void collectUntil(BooleanSupplier condition) throws InterruptedException {
    for (int i = 0; !condition.getAsBoolean(); i++) {
      assertTrue(i < 1000, "collections do not bring it about");
      System.gc();
      Thread.sleep(20);
    }
  }
}
