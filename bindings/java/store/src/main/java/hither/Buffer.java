package hither;

import java.lang.ref.Cleaner;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Objects;

/**
 * Writable shared memory, aligned to a page, that nobody sees until it is sealed. It starts with
 * whatever the tenant last kept there. Sealing closes it, whether or not that succeeds.
 */
public final class Buffer implements AutoCloseable {
  private final Resource memory;
  private final Cleaner.Cleanable closing;
  private final long size;
  private Loan loan;

  Buffer(long address, long size) {
    this.size = size;
    memory = Collector.counted("buffer", address, Native::freeBuffer);
    closing = Collector.CLEANER.register(this, memory::close);
  }

  /** Its size in bytes. */
  public long size() {
    return size;
  }

  /**
   * The memory, as a direct buffer. Once this is sealed or closed, that one and its slices are cut
   * off from the store: they start as zeroes again, and nobody sees what is written to them.
   */
  public ByteBuffer data() {
    return data(0, View.wholeLength(size));
  }

  /** The same for a part of the memory, which may be larger than a {@link ByteBuffer} can be. */
  public synchronized ByteBuffer data(long start, int length) {
    Objects.checkFromIndexSize(start, length, size);
    if (loan == null) {
      loan = new Loan(memory, Native::bufferAlias);
    }
    return loan.window(start, length);
  }

  /** Makes it the value of its key. */
  public void seal() {
    publish(0, false).close();
  }

  /** The same, for a key that expires. */
  public void seal(Duration ttl) {
    publish(Operations.millis(ttl), false).close();
  }

  /** The same, for a key that goes with the last view of this value. It returns the first. */
  public View sealEphemeral() {
    return publish(0, true);
  }

  /** Frees the memory, unless it is sealed. Closing again does nothing. */
  @Override
  public synchronized void close() {
    revoke();
    closing.clean();
  }

  private synchronized View publish(long ttlMs, boolean isEphemeral) {
    revoke();
    long address = memory.acquire();
    try {
      return new View(Native.seal(address, ttlMs, isEphemeral));
    } finally {
      memory.release();
      closing.clean();
    }
  }

  private void revoke() {
    if (loan != null) {
      loan.revoke();
      loan = null;
    }
  }
}
