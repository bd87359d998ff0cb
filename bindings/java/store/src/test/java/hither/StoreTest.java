package hither;

import static hither.Server.fails;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import hither.HitherException.Kind;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

/** What an attachment and a connection do alike. */
@ParameterizedClass
@ValueSource(strings = {"attach", "connect"})
class StoreTest {
  private final Server server = new Server("256mb");
  private final Store store;
  private final String way;

  StoreTest(String way) {
    this.way = way;
    store = server.open(way);
  }

  @AfterEach
  void stop() throws IOException {
    store.close();
    server.close();
  }

  static <T> FutureTask<T> inThread(Callable<T> work) {
    FutureTask<T> task = new FutureTask<>(work);
    new Thread(task).start();
    return task;
  }

  @Test
  void syncNeedsADisk(@TempDir Path directory) throws IOException {
    assertThrows(HitherException.class, store::sync);
    try (Server durable = new Server("64mb", "--dir", directory.toString(), "--fsync", "never");
        Store kept = durable.open(way)) {
      kept.put("key", "value");
      kept.sync();
      try (Store asker = durable.connect()) {
        asker.get("key");
        assertEquals(1, asker.command("WAITAOF", 0, 0, 0).asList().get(0).asLong());
      }
    }
  }

  @Test
  void namesThatHashAlikeStayApart() {
    Set<String> names = Set.of("Aa", "BB", "", "é", "n".repeat(65));
    names.forEach(name -> store.putFields("key", Map.of(name, name)));
    for (int round = 0; round < 2; round++) {
      Fields fields = store.getFields("key");
      assertEquals(names, fields.toMap().keySet());
      names.forEach(name -> assertEquals(name, fields.getString(name)));
    }
  }

  @Test
  void valuesOfAnySizeComeBack() {
    for (int size : new int[] {0, 1, 256, 257, 20_000, (1 << 20) - 1, 3 << 20}) {
      byte[] value = new byte[size];
      new Random(size).nextBytes(value);
      store.put("key", value, Duration.ofHours(1));
      assertArrayEquals(value, store.get("key"));
      assertArrayEquals(value, store.command("GET", "key").asBytes());
      assertTrue(store.command("TTL", "key").asLong() > 0);
      assertTrue(store.delete("key"));
    }
    assertFalse(store.delete("key") || store.contains("key"));
    assertNull(store.get("key"));
    assertNull(store.view("key"));
    store.put("longest", new byte[1], Duration.ofSeconds(Long.MAX_VALUE));
    store.put("shortest", new byte[1], Duration.ofNanos(1));
    assertTrue(store.contains("longest"));
    assertThrows(
        IllegalArgumentException.class, () -> store.put("key", new byte[1], Duration.ZERO));
  }

  @Test
  void buffersAndTextArePutAsTheyAre() {
    ByteBuffer heap = ByteBuffer.wrap(new byte[] {1, 2, 3, 4}).position(1).limit(3);
    ByteBuffer direct =
        ByteBuffer.allocateDirect(4).put(new byte[] {1, 2, 3, 4}).position(1).limit(3);
    for (ByteBuffer buffer :
        List.of(heap, heap.asReadOnlyBuffer(), direct, direct.asReadOnlyBuffer())) {
      store.put("key", buffer);
      store.command("APPEND", "key", buffer);
      assertArrayEquals(new byte[] {2, 3, 2, 3}, store.get("key"));
      assertEquals(1, buffer.position());
    }
    store.put("\0\uD83D\uDE00", "é");
    assertArrayEquals(new byte[] {-61, -87}, store.get(new byte[] {0, -16, -97, -104, -128}));
    assertThrows(IllegalArgumentException.class, () -> store.get("\uD83D"));
    assertThrows(IllegalArgumentException.class, () -> store.command("GET", "a\uDE00b"));
    assertThrows(IllegalArgumentException.class, () -> store.command("GET", new int[1]));
    assertThrows(NullPointerException.class, () -> store.get((byte[]) null));
    assertThrows(NullPointerException.class, () -> store.command("GET", null));
  }

  @Test
  void fieldsAreThoseOfHashes() {
    assertEquals(3, store.putFields("a", Map.of("näme", "Ada", "born", 1815, "", new byte[0])));
    assertEquals(Set.of("näme", "born", ""), store.getFields("a").toMap().keySet());
    Fields some = store.getFields("a", "born", "none", "näme");
    assertEquals(List.of("born", "näme"), List.copyOf(some.toMap().keySet()));
    assertEquals("1815", some.getString("born"));
    assertNull(some.get("none"));
    assertEquals(1, store.deleteFields("a", "born", "none"));
    assertEquals(
        List.of(0, 2),
        store.getFieldsOfEach(List.of("b", "a")).stream().map(Fields::size).toList());
    assertEquals(List.of(), store.getFieldsOfEach(List.of()));
    assertEquals("Ada", store.command("HGETALL", "a").asMap().get("näme").asString());

    store.put("text", "x");
    fails(Kind.COMMAND_FAILED, "WRONGTYPE", () -> store.get("a"));
    fails(Kind.COMMAND_FAILED, "WRONGTYPE", () -> store.getFields("text"));
    fails(Kind.COMMAND_FAILED, "WRONGTYPE", () -> store.getFieldsOfEach(List.of("a", "text")));
  }

  @Test
  void similarNamesOfFieldsStayApart() {
    for (int i = 0; i < 3000; i++) {
      store.putFields("hash", Map.of("f" + i, "f" + i));
    }
    Fields all = store.getFields("hash");
    assertEquals(3000, all.toMap().size());
    all.forEach(
        (name, array, start, length) ->
            assertArrayEquals(
                Request.utf8(name), Arrays.copyOfRange(array, start, start + length)));
  }

  @Test
  void repliesKeepTheirTypes() {
    assertEquals(Long.MIN_VALUE, store.command("INCRBY", "least", Long.MIN_VALUE).asLong());
    assertEquals(1000, store.command("INCRBY", "decimal", new BigDecimal("1E+3")).asLong());
    assertEquals(
        Double.NEGATIVE_INFINITY,
        store.command("ZINCRBY", "z", Double.NEGATIVE_INFINITY, "m").asDouble());
    assertTrue(store.command("BLPOP", "empty", 0.01).isNil());
    assertEquals(0, store.command("PUBLISH", "news", "x").asLong());
    assertThrows(IllegalStateException.class, () -> store.command("GET", "least").asLong());
    fails(Kind.COMMAND_FAILED, "unknown command", () -> store.command("NOSUCH"));
    fails(Kind.INVALID, "at least its name", store::command);
    fails(Kind.INVALID, "", () -> store.command("SELECT", 1));

    Batch batch = new Batch().add("SADD", "set", "x").add("INCR", "set");
    assertThrows(IllegalArgumentException.class, () -> batch.add("DEL", "set", new Object()));
    List<Reply> replies = store.batch(batch.add("SMEMBERS", "set"));
    assertEquals(
        List.of(Reply.Type.INTEGER, Reply.Type.ERROR, Reply.Type.SET),
        replies.stream().map(Reply::type).toList());
    fails(Kind.COMMAND_FAILED, "WRONGTYPE", replies.get(1)::asLong);
  }

  @Test
  void transactionsLoseNoUpdate() throws Exception {
    store.put("count", "0");
    Callable<Object> count =
        () -> {
          for (int i = 0; i < 100; i++) {
            store.transaction(
                it -> {
                  it.put("count", Integer.toString(Integer.parseInt(it.getString("count")) + 1));
                  return null;
                });
          }
          return null;
        };
    for (FutureTask<Object> task : List.of(inThread(count), inThread(count), inThread(count))) {
      task.get();
    }
    assertEquals("300", store.transaction(it -> it.getString("count")));
  }

  @Test
  void aBodyThatThrowsWritesNothing() {
    assertThrows(
        IOException.class,
        () ->
            store.transaction(
                it -> {
                  it.put("key", "x");
                  throw new IOException();
                }));
    assertThrows(
        StackOverflowError.class,
        () ->
            store.transaction(
                it -> {
                  it.put("key", "x");
                  throw new StackOverflowError();
                }));
    assertFalse(store.contains("key"));
  }

  @Test
  void aTransactionStaysInItsBody() {
    Transaction escaped =
        store.transaction(
            it -> {
              fails(Kind.INVALID, "inside its own transaction", () -> store.put("key", "x"));
              Throwable elsewhere =
                  assertThrows(ExecutionException.class, inThread(() -> it.get("key"))::get);
              assertInstanceOf(IllegalStateException.class, elsewhere.getCause());
              store.close();
              it.put("key", "written after the close");
              return it;
            });
    assertThrows(IllegalStateException.class, () -> escaped.get("key"));
    assertThrows(IllegalStateException.class, () -> store.get("key"));
    try (Store other = server.attach()) {
      assertTrue(other.contains("key"));
    }
  }

  @Test
  void waitsEndInEachWay() throws Exception {
    fails(Kind.TIMED_OUT, "PT0.15S", () -> store.waitFor("key", Duration.ofMillis(150)));
    fails(Kind.TIMED_OUT, "", () -> store.waitFor("key", Duration.ofDays(-1)));
    FutureTask<View> woken =
        inThread(() -> store.waitFor("key", Duration.ofSeconds(Long.MAX_VALUE)));
    FutureTask<View> closed = inThread(() -> store.waitFor("never", null));
    FutureTask<View> interrupted = new FutureTask<>(() -> store.waitFor("never", null));
    Thread thread = new Thread(interrupted);
    thread.start();

    store.put("key", "x");
    assertEquals('x', woken.get().revocableBuffer().get());
    thread.interrupt();
    assertInstanceOf(
        InterruptedException.class,
        assertThrows(ExecutionException.class, interrupted::get).getCause());
    store.close();
    assertInstanceOf(
        IllegalStateException.class,
        assertThrows(ExecutionException.class, closed::get).getCause());
  }
}
