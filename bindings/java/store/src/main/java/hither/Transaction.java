package hither;

import java.util.function.LongFunction;

/**
 * One attempt at a {@link Store#transaction}. It is for the body's thread, until the body returns.
 */
public final class Transaction extends Operations {
  /** What a transaction does. It may run more than once, so it should have no other effects. */
  @FunctionalInterface
  public interface Body<T, E extends Exception> {
    /** Returning commits, and throwing writes nothing. */
    T run(Transaction transaction) throws E;
  }

  private final Thread thread = Thread.currentThread();
  private long address;

  Transaction(long address) {
    this.address = address;
  }

  void end() {
    address = 0;
  }

  @Override
  <T> T call(LongFunction<T> work) {
    if (Thread.currentThread() != thread) {
      throw new IllegalStateException("a transaction belongs to the thread that runs its body");
    }
    if (address == 0) {
      throw new IllegalStateException("the transaction has ended");
    }
    return work.apply(address);
  }
}
