package hither;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;

/** Finds the native library. */
final class Loader {
  private static final String ADVICE =
      "; or set the property hither.library to a libhither_java.so";

  private Loader() {}

  static void load() {
    String chosen = System.getProperty("hither.library");
    if (chosen != null) {
      System.load(Path.of(chosen).toAbsolutePath().toString());
      return;
    }
    String platform =
        System.getProperty("os.name").toLowerCase(Locale.ROOT)
            + "-"
            + System.getProperty("os.arch");
    try (InputStream library = Loader.class.getResourceAsStream(platform + "/libhither_java.so")) {
      if (library == null) {
        throw new UnsatisfiedLinkError(
            "this jar of Hither is not for " + platform + "; build it here" + ADVICE);
      }
      loadCopy(library);
    } catch (IOException cause) {
      throw failure(cause);
    }
  }

  /** Only this user can open the copy, which is gone again as soon as it is mapped. */
  private static void loadCopy(InputStream library) throws IOException {
    Path copy = Files.createTempFile("libhither_java", ".so");
    try {
      try (OutputStream output = Files.newOutputStream(copy)) {
        library.transferTo(output);
      }
      System.load(copy.toAbsolutePath().toString());
    } catch (UnsatisfiedLinkError cause) {
      throw failure(cause);
    } finally {
      Files.delete(copy);
    }
  }

  private static UnsatisfiedLinkError failure(Throwable cause) {
    String advice = "; check that java.io.tmpdir may be written to and executed from" + ADVICE;
    return new UnsatisfiedLinkError("cannot load Hither's native library (" + cause + ")" + advice);
  }
}
