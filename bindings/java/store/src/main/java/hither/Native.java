package hither;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.function.LongPredicate;

/**
 * The native library. It trusts its callers: every address is held through a {@link Resource} for
 * the whole call, every range is checked first, and only a login may be null.
 */
final class Native {
  static {
    Loader.load();
  }

  private Native() {}

  static native long attach(byte[] socket, byte[] user, byte[] password, int keyspace);

  static native long connect(byte[] url);

  static native void freeStore(long store);

  static native void put(long store, byte[] key, byte[] value, int start, int length, long ttlMs);

  static native void putDirect(
      long store, byte[] key, ByteBuffer value, int start, int length, long ttlMs);

  static native byte[] get(long store, byte[] key);

  static native boolean contains(long store, byte[] key);

  static native boolean delete(long store, byte[] key);

  static native void sync(long store);

  static native boolean transaction(long store, LongPredicate body);

  static native byte[] command(long store, byte[] request, int length);

  static native byte[] batch(long store, byte[] request, int length);

  static native byte[] fcall(long store, byte[] name, byte[] inputs, int length, int keyCount);

  /** Returns 0 if there is no such key. */
  static native long view(long store, byte[] key);

  /** Returns 0 at the timeout. */
  static native long waitFor(long store, byte[] key, long timeoutNs);

  static native long viewSize(long view);

  static native byte[] viewCopy(long view, long start, int length);

  static native ByteBuffer viewBuffer(long view, long start, int length);

  static native long viewAlias(long view);

  static native void freeView(long view);

  static native long create(long store, byte[] key, long size);

  static native long bufferAlias(long buffer);

  static native long seal(long buffer, long ttlMs, boolean isEphemeral);

  static native void freeBuffer(long buffer);

  static native ByteBuffer aliasBuffer(long alias, long start, int length);

  static native void revoke(long alias);

  static native void freeAlias(long alias);

  /** The native library calls this to throw. */
  private static void fail(int kind, byte[] message) {
    String text = new String(message, StandardCharsets.UTF_8);
    throw new HitherException(HitherException.Kind.values()[kind], text);
  }

  /** The native library calls this for each attempt at a transaction. */
  private static boolean attempt(LongPredicate body, long transaction) {
    return body.test(transaction);
  }
}
