package hither;

import java.lang.ref.Cleaner;
import java.nio.ByteBuffer;
import java.util.Objects;

/**
 * A value that stays as it is, whatever happens to its key, its store or the server. It lies in
 * read-only shared memory, but is a copy on a connection and in a transaction.
 *
 * <p>Any thread may use or close it. No order of closing lets a buffer reach freed memory.
 */
public final class View implements AutoCloseable {
  private final Resource memory;
  private final Cleaner.Cleanable closing;
  private final long size;
  private Loan loan;

  View(long address) {
    size = Native.viewSize(address);
    memory = Collector.counted("view", address, Native::freeView);
    closing = Collector.CLEANER.register(this, memory::close);
  }

  /** The value's size in bytes. */
  public long size() {
    return size;
  }

  /** A copy of the value. */
  public byte[] toByteArray() {
    return toByteArray(0, wholeLength(size));
  }

  /** A copy of a part of the value. */
  public synchronized byte[] toByteArray(long start, int length) {
    Objects.checkFromIndexSize(start, length, size);
    long address = memory.acquire();
    try {
      return Native.viewCopy(address, start, length);
    } finally {
      memory.release();
    }
  }

  /**
   * The value as a direct, read-only buffer. That and its slices keep the value for as long as they
   * are reachable, also after {@link #close}, so it is the garbage collector that lets it go.
   */
  public ByteBuffer buffer() {
    return buffer(0, wholeLength(size));
  }

  /** The same for a part of the value, which may be larger than a buffer can be. */
  public synchronized ByteBuffer buffer(long start, int length) {
    Objects.checkFromIndexSize(start, length, size);
    return Collector.holding(memory, address -> Native.viewBuffer(address, start, length))
        .asReadOnlyBuffer();
  }

  /**
   * The value as a direct, read-only buffer that reads as zeroes after {@link #close}, which lets
   * the value go at once. It costs some system calls, so it suits large and ephemeral values.
   */
  public ByteBuffer revocableBuffer() {
    return revocableBuffer(0, wholeLength(size));
  }

  /** The same for a part of the value. */
  public synchronized ByteBuffer revocableBuffer(long start, int length) {
    Objects.checkFromIndexSize(start, length, size);
    if (loan == null) {
      loan = new Loan(memory, Native::viewAlias);
    }
    return loan.window(start, length).asReadOnlyBuffer();
  }

  /** Lets the value go, unless a {@link #buffer} is reachable. Closing again does nothing. */
  @Override
  public synchronized void close() {
    if (loan != null) {
      loan.revoke();
      loan = null;
    }
    closing.clean();
  }

  static int wholeLength(long size) {
    if (size > Integer.MAX_VALUE) {
      throw new IllegalStateException(
          size + " bytes are too many for one piece; give a start and a length");
    }
    return (int) size;
  }
}
