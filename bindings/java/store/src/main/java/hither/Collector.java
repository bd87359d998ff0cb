package hither;

import java.lang.ref.Cleaner;
import java.nio.ByteBuffer;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.LongConsumer;
import java.util.function.LongFunction;

/**
 * Ties native memory to the garbage collector, which cannot see how much of the store its garbage
 * holds. So, like the JDK's own direct buffers, this asks for a collection when the store runs
 * short.
 */
final class Collector {
  static final Cleaner CLEANER = Cleaner.create();

  /** A quarter of what a tenant may have, since its other processes need views too. */
  private static final int CROWD = 16_384;

  private static final long LONGEST_WAIT_MS = 1000;
  private static final long PAUSE_MS = 2;

  /** Views, buffers and aliases that have not been freed. */
  private static final AtomicInteger LIVE = new AtomicInteger();

  private static volatile int nextCollection = CROWD;

  private Collector() {}

  /** A resource that counts as holding something scarce. */
  static Resource counted(String name, long address, LongConsumer free) {
    if (LIVE.incrementAndGet() >= nextCollection) {
      thinCrowd();
    }
    return Resource.of(
        name,
        address,
        freed -> {
          free.accept(freed);
          LIVE.decrementAndGet();
        });
  }

  /**
   * Makes a direct buffer that holds {@code memory} while it is reachable. Its slices, duplicates
   * and typed views all keep it reachable, through the JDK's own field for that purpose.
   */
  static ByteBuffer holding(Resource memory, LongFunction<ByteBuffer> make) {
    long address = memory.acquire();
    try {
      ByteBuffer buffer = make.apply(address);
      CLEANER.register(buffer, memory::release);
      return buffer;
    } catch (RuntimeException | Error failure) {
      memory.release();
      throw failure;
    }
  }

  /** Frees what only garbage holds. It returns false if nothing was held at all. */
  static boolean collect() {
    if (LIVE.get() == 0) {
      return false;
    }
    CountDownLatch marker = new CountDownLatch(1);
    CLEANER.register(new Object(), marker::countDown);
    System.gc();
    try {
      marker.await(LONGEST_WAIT_MS, TimeUnit.MILLISECONDS);
      // The cleaner has started, but works in no particular order. Wait while it makes progress.
      for (int before = Integer.MAX_VALUE; LIVE.get() < before; Thread.sleep(PAUSE_MS)) {
        before = LIVE.get();
      }
    } catch (InterruptedException interruption) {
      Thread.currentThread().interrupt();
    }
    return true;
  }

  private static synchronized void thinCrowd() {
    if (LIVE.get() >= nextCollection) {
      collect();
      nextCollection = LIVE.get() + CROWD;
    }
  }
}
