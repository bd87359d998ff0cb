package hither;

import static hither.Server.collectUntil;
import static hither.Server.fails;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import hither.HitherException.Kind;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.LongBuffer;
import java.nio.ReadOnlyBufferException;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** No order of closing and collecting lets a ByteBuffer reach memory that is not its own. */
class MemoryTest {
  private static final int MEBIBYTE = 1 << 20;

  private final Server server = new Server("64mb");
  private final Store store = server.attach();

  @AfterEach
  void stop() throws IOException {
    store.close();
    server.close();
  }

  private static byte[] filled(int size, int with) {
    byte[] bytes = new byte[size];
    Arrays.fill(bytes, (byte) with);
    return bytes;
  }

  /** Deletes the key, and has other values take whatever is free. */
  private void churn(String key, int size) {
    store.delete(key);
    for (int i = 0; i < 200; i++) {
      store.put("other", filled(size, 9));
    }
  }

  @Test
  void aSliceOutlivesItsViewItsStoreAndTheServer() throws Exception {
    store.put("key", filled(MEBIBYTE, 1));
    LongBuffer part;
    try (View view = store.view("key")) {
      assertTrue(view.buffer().isDirect());
      assertThrows(ReadOnlyBufferException.class, () -> view.buffer().put((byte) 0));
      assertThrows(IndexOutOfBoundsException.class, () -> view.buffer(MEBIBYTE, 1));
      assertThrows(IndexOutOfBoundsException.class, () -> view.toByteArray(-1, 1));
      part = view.buffer().duplicate().slice(8, 800).asLongBuffer().slice();
    }
    Collector.collect();
    churn("key", MEBIBYTE);
    store.close();
    server.close();
    Collector.collect();
    assertEquals(0x0101010101010101L, part.get(99));
  }

  @Test
  void closingOrCollectingLetsGo() throws Exception {
    store.put("key", "value");
    View view = store.view("key");
    assertEquals(1, server.pins());
    view.close();
    view.close();
    assertEquals(0, server.pins());
    assertThrows(IllegalStateException.class, view::buffer);
    assertThrows(IllegalStateException.class, view::revocableBuffer);

    store.view("key");
    store.view("key").buffer();
    store.view("key").revocableBuffer();
    store.create("forgotten", 10).data();
    collectUntil(() -> server.pins() == 0);
  }

  @Test
  void aRevocableBufferLastsUntilItsViewIsClosed() {
    store.put("key", filled(100, 1));
    ByteBuffer orphan = store.view("key").revocableBuffer(50, 50).slice();
    View view = store.view("key");
    ByteBuffer slice = view.revocableBuffer().slice(1, 2);
    assertEquals(1, slice.get(1));
    view.close();
    Collector.collect();
    assertEquals(1, server.pins());
    churn("key", 100);
    assertEquals(0, slice.get(1));
    assertEquals(ByteBuffer.wrap(filled(50, 1)), orphan);
  }

  @Test
  void writesAfterSealingGoNowhere() throws Exception {
    Buffer buffer = store.create("key", MEBIBYTE);
    ByteBuffer slice = buffer.data().put(filled(MEBIBYTE, 1)).slice(0, 8);
    CountDownLatch writing = new CountDownLatch(1);
    FutureTask<Object> writer =
        StoreTest.inThread(
            () -> {
              for (long i = 0; !store.contains("stop"); i++) {
                slice.putLong(0, i);
                writing.countDown();
              }
              return slice.putLong(0, -1);
            });
    writing.await();
    assertFalse(store.contains("key"));
    buffer.seal();
    byte[] sealed = store.get("key");
    store.put("stop", "");
    writer.get();
    assertArrayEquals(sealed, store.get("key"));
    assertEquals(1, sealed[MEBIBYTE - 1]);
    assertThrows(IllegalStateException.class, buffer::data);
    assertThrows(IllegalStateException.class, buffer::seal);
  }

  @Test
  void buffersExpireVanishOrAreDropped() throws Exception {
    Buffer empty = store.create("empty", 0);
    assertEquals(0, empty.data().capacity());
    empty.seal(Duration.ofHours(1));
    assertTrue(store.command("TTL", "empty").asLong() > 0);
    try (View view = store.view("empty")) {
      assertEquals(0, view.revocableBuffer().capacity());
    }
    try (View view = store.create("held", 10).sealEphemeral()) {
      assertEquals(10, view.revocableBuffer().capacity());
      assertTrue(store.contains("held"));
    }
    store.create("dropped", 10).close();
    assertFalse(store.contains("held") || store.contains("dropped"));
    assertEquals(0, server.pins());
    fails(Kind.OUT_OF_MEMORY, "out of memory", () -> store.create("huge", Long.MAX_VALUE));
  }

  @Test
  void garbageDoesNotFillTheStore() {
    byte[] value = new byte[8 * MEBIBYTE];
    for (int i = 0; i < 30; i++) {
      value[0] = (byte) i;
      store.put("key", value);
      try (View view = store.view("key")) {
        assertEquals(i, view.buffer().get());
      }
    }
    store.put("key", "x");
    for (int i = 0; i < 100_000; i++) {
      assertEquals('x', store.view("key").buffer().get());
    }
  }

  @Test
  void valuesMayBeLargerThanABuffer() throws IOException {
    long size = (1L << 31) + 10;
    try (Server large = new Server("3gb");
        Store roomy = large.attach();
        Buffer buffer = roomy.create("key", size)) {
      assertThrows(IllegalStateException.class, buffer::data);
      buffer.data(size - 8, 8).putLong(42);
      buffer.seal();
      fails(Kind.INVALID, "through a view", () -> roomy.get("key"));
      try (View view = roomy.view("key")) {
        assertEquals(42, view.revocableBuffer(size - 8, 8).getLong());
        assertEquals(42, view.toByteArray(size - 1, 1)[0]);
      }
    }
  }

  @Test
  void closingRacesWithUse() throws Exception {
    store.put("key", "x");
    for (int round = 0; round < 30; round++) {
      Store doomed = server.attach();
      CountDownLatch using = new CountDownLatch(2);
      Callable<Object> use =
          () -> {
            while (true) {
              try (View view = doomed.view("key")) {
                assertEquals('x', view.toByteArray()[0]);
              }
              using.countDown();
            }
          };
      List<FutureTask<Object>> users = List.of(StoreTest.inThread(use), StoreTest.inThread(use));
      using.await();
      doomed.close();
      for (FutureTask<Object> user : users) {
        assertEquals(
            "the store is closed",
            assertThrows(ExecutionException.class, user::get).getCause().getMessage());
      }
    }
    collectUntil(
        () -> {
          try (Store remote = server.connect()) {
            return remote
                .command("INFO", "attach")
                .asString()
                .lines()
                .anyMatch("attached_clients:1"::equals);
          }
        });
  }
}
