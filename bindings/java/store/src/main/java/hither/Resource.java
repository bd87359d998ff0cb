package hither;

import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.function.LongConsumer;

/**
 * A native object, which is freed once it is closed and nobody holds it.
 *
 * <p>A holder counts itself and then looks whether it is closed. A closer says so and then looks at
 * the counts. So one of them sees the other, and whoever leaves last frees the object.
 */
final class Resource {
  /** Counts lie 128 bytes apart. */
  private static final int STRIDE = 32;

  private static final int STRIPES = 16;

  private final String name;
  private final long address;
  private final LongConsumer free;
  private final AtomicIntegerArray holders;
  private final AtomicBoolean isFreed = new AtomicBoolean();
  private volatile boolean isClosed;

  private Resource(String name, long address, LongConsumer free, int counts) {
    this.name = name;
    this.address = address;
    this.free = free;
    this.holders = new AtomicIntegerArray(counts);
  }

  /** One whose holds any thread may release. */
  static Resource of(String name, long address, LongConsumer free) {
    return new Resource(name, address, free, 1);
  }

  /** One that threads use without sharing a cache line. Each releases its own holds. */
  static Resource striped(String name, long address, LongConsumer free) {
    return new Resource(name, address, free, STRIPES * STRIDE);
  }

  /** The address, which stays valid until {@link #release}. */
  long acquire() {
    holders.getAndIncrement(stripe());
    if (isClosed) {
      release();
      throw new IllegalStateException("the " + name + " is closed");
    }
    return address;
  }

  void release() {
    holders.getAndDecrement(stripe());
    if (isClosed) {
      freeIfUnheld();
    }
  }

  void close() {
    isClosed = true;
    freeIfUnheld();
  }

  private int stripe() {
    return holders.length() == 1
        ? 0
        : ((int) Thread.currentThread().getId() & (STRIPES - 1)) * STRIDE;
  }

  private void freeIfUnheld() {
    for (int stripe = 0; stripe < holders.length(); stripe += STRIDE) {
      if (holders.get(stripe) != 0) {
        return;
      }
    }
    if (isFreed.compareAndSet(false, true)) {
      free.accept(address);
    }
  }
}
