package hither;

import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.LongUnaryOperator;

/**
 * A second mapping of a view or a buffer. It holds its owner's memory until it is revoked, and its
 * own addresses until no {@link ByteBuffer} points into them.
 */
final class Loan {
  private final Resource alias;
  private final Runnable giveBack;

  Loan(Resource owner, LongUnaryOperator map) {
    AtomicBoolean isGivenBack = new AtomicBoolean();
    Runnable once =
        () -> {
          if (isGivenBack.compareAndSet(false, true)) {
            owner.release();
          }
        };
    long address = owner.acquire();
    try {
      address = map.applyAsLong(address);
    } catch (RuntimeException | Error failure) {
      once.run();
      throw failure;
    }
    giveBack = once;
    alias =
        Collector.counted(
            "buffer",
            address,
            unused -> {
              Native.freeAlias(unused);
              once.run();
            });
    Collector.CLEANER.register(this, alias::close);
  }

  ByteBuffer window(long start, int length) {
    try {
      return Collector.holding(alias, address -> Native.aliasBuffer(address, start, length));
    } finally {
      Reference.reachabilityFence(this);
    }
  }

  /** If this fails, the owner's memory stays held. */
  void revoke() {
    long address = alias.acquire();
    try {
      Native.revoke(address);
    } finally {
      alias.release();
      Reference.reachabilityFence(this);
    }
    giveBack.run();
    alias.close();
  }
}
