package hither;

import static hither.Server.fails;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import hither.HitherException.Kind;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/**
 * The library beside the JVM's own signal handlers and threads, and as a user's program meets it.
 */
class ProcessTest {
  private final Server server = new Server("256mb");

  @AfterEach
  void stop() throws IOException {
    server.close();
  }

  private static int recurse() {
    return recurse() + 1;
  }

  /** The example library, from where Cargo last built it. */
  private static byte[] basics() throws IOException {
    Path builds = Path.of(System.getProperty("hither.target"), "build");
    try (Stream<Path> found =
        Files.find(builds, 4, (path, file) -> path.endsWith("out/basics.wasm"))) {
      return Files.readAllBytes(
          found.max(Comparator.comparing(path -> path.toFile().lastModified())).orElseThrow());
    }
  }

  @Test
  void functionsRunAndTheJvmKeepsItsSignals() throws IOException {
    try (Store remote = server.connect();
        Store store = server.attach()) {
      remote.command("FUNCTION", "LOAD", basics());
      store.command("MSET", "from", 10, "to", 0);
      for (Store caller : List.of(store, remote)) {
        assertTrue(caller.fcall("transfer", List.of("from", "to"), List.of(3)).asBoolean());
        fails(
            Kind.COMMAND_FAILED, "trapped", () -> caller.fcall("fail", List.of("key"), List.of()));
        assertFalse(store.contains("key"));
      }
      // The JVM finds both of these by a segmentation fault, which now reaches the sandbox's
      // handler first.
      assertThrows(StackOverflowError.class, ProcessTest::recurse);
      String[] nothing = new String[1];
      assertThrows(NullPointerException.class, () -> nothing[0].length());
      assertEquals("6", store.fcall("get1", List.of("to"), List.of()).asString());
    }
  }

  @Test
  void failuresNameTheirCause() throws IOException {
    fails(Kind.UNREACHABLE, "nowhere", () -> Store.attach(server.socket.resolveSibling("nowhere")));
    fails(Kind.REFUSED, "WRONGPASS", () -> Store.attach(server.socket, "nobody", "wrong", 0));
    fails(Kind.INVALID, "0 to 15", () -> Store.attach(server.socket, null, null, -1));
    fails(Kind.INVALID, "redis://", () -> Store.connect("nonsense"));
    try (Store store = server.attach()) {
      server.close();
      fails(Kind.SERVER_GONE, "gone", () -> store.put("key", "x"));
    }
  }

  @Test
  void theExampleRunsFromTheJarAlone() throws Exception {
    Path example = Path.of("../examples/Frames.java");
    String output =
        Server.java(
            "-Xcheck:jni",
            "-cp",
            System.getProperty("hither.jar"),
            example.toString(),
            server.socket.toString());
    assertEquals("The last number is 3.0\n1 from the door\n", output);
    assertTrue(
        Files.readString(Path.of("../../../docs/java.md")).contains(Files.readString(example)));
  }
}
