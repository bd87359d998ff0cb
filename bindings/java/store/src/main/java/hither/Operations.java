package hither;

import static hither.Request.utf8;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.LongFunction;

/**
 * What a {@link Store} and a {@link Transaction} can both do. A key is a {@code byte[]}, or a
 * {@code String}, which stands for its UTF-8. A failure is a {@link HitherException}.
 */
public abstract sealed class Operations permits Store, Transaction {
  private static final byte[] HGETALL = utf8("HGETALL");
  private static final byte[] HMGET = utf8("HMGET");
  private static final byte[] HSET = utf8("HSET");
  private static final Duration LONGEST_TTL = Duration.ofMillis(Long.MAX_VALUE - 1);

  Operations() {}

  /** Runs {@code work} on the native handle. */
  abstract <T> T call(LongFunction<T> work);

  /** Sets a key to a copy of the value. */
  public final void put(byte[] key, byte[] value) {
    putRange(key, value, 0, value.length, 0);
  }

  /** The same, for a key that expires. */
  public final void put(byte[] key, byte[] value, Duration ttl) {
    putRange(key, value, 0, value.length, millis(ttl));
  }

  /** Sets a key to a copy of what remains in the buffer, whose position stays as it is. */
  public final void put(byte[] key, ByteBuffer value) {
    Objects.requireNonNull(key, "key");
    ByteBuffer rest = value.slice();
    if (rest.isDirect()) {
      call(
          store -> {
            Native.putDirect(store, key, rest, 0, rest.capacity(), 0);
            return null;
          });
    } else if (rest.hasArray()) {
      putRange(key, rest.array(), rest.arrayOffset(), rest.capacity(), 0);
    } else {
      put(key, ByteBuffer.allocate(rest.capacity()).put(rest).array());
    }
  }

  /** A copy of the key's value, or null. */
  public final byte[] get(byte[] key) {
    Objects.requireNonNull(key, "key");
    return call(store -> Native.get(store, key));
  }

  /** The key's value where it lies, or null. */
  public final View view(byte[] key) {
    Objects.requireNonNull(key, "key");
    long view = call(store -> Native.view(store, key));
    return view == 0 ? null : new View(view);
  }

  /** Whether the key exists. */
  public final boolean contains(byte[] key) {
    Objects.requireNonNull(key, "key");
    return call(store -> Native.contains(store, key));
  }

  /** Removes the key, and returns whether it existed. */
  public final boolean delete(byte[] key) {
    Objects.requireNonNull(key, "key");
    return call(store -> Native.delete(store, key));
  }

  /**
   * Sets fields of a hash to values of any type that a word may have, and returns how many are new.
   */
  public final long putFields(byte[] key, Map<String, ?> fields) {
    if (fields.isEmpty()) {
      return 0;
    }
    Request request = new Request(192).begin().add(HSET).add(key);
    fields.forEach((name, value) -> request.add(name).addAny(value));
    return run(request).checked().asLong();
  }

  /** Those of the named fields that exist, or all fields if none is named. */
  public final Fields getFields(byte[] key, String... names) {
    return new Fields(run(askFields(new Request(64), key, names)), names);
  }

  /** Removes fields, and returns how many of them existed. */
  public final long deleteFields(byte[] key, String... names) {
    Request request = new Request(64).command("HDEL", key);
    for (String name : names) {
      request.add(name);
    }
    return names.length == 0 ? 0 : run(request).checked().asLong();
  }

  /** The fields of several hashes at one moment, in the order of the keys. */
  public final List<Fields> getFieldsOfEach(Collection<?> keys, String... names) {
    Request request = new Request(64 * Math.min(keys.size(), 1024));
    int count = 0;
    for (Object key : keys) {
      askFields(request, key, names);
      count++;
    }
    Replies replies = runTogether(request);
    List<Fields> each = new ArrayList<>(count);
    for (int i = 0; i < count; i++) {
      each.add(new Fields(replies, names));
    }
    return each;
  }

  /**
   * Runs one command. A word is text, a number, a {@code byte[]} or what remains in a {@link
   * ByteBuffer}. An attachment runs only data commands.
   */
  public final Reply command(Object... words) {
    return run(new Request(128).command(words)).checked();
  }

  /** See {@link #put(byte[], byte[])}. */
  public final void put(String key, byte[] value) {
    put(utf8(key), value);
  }

  /** See {@link #put(byte[], byte[], Duration)}. */
  public final void put(String key, byte[] value, Duration ttl) {
    put(utf8(key), value, ttl);
  }

  /** See {@link #put(byte[], ByteBuffer)}. */
  public final void put(String key, ByteBuffer value) {
    put(utf8(key), value);
  }

  /** See {@link #get(byte[])}. */
  public final byte[] get(String key) {
    return get(utf8(key));
  }

  /** See {@link #view(byte[])}. */
  public final View view(String key) {
    return view(utf8(key));
  }

  /** See {@link #contains(byte[])}. */
  public final boolean contains(String key) {
    return contains(utf8(key));
  }

  /** See {@link #delete(byte[])}. */
  public final boolean delete(String key) {
    return delete(utf8(key));
  }

  /** See {@link #putFields(byte[], Map)}. */
  public final long putFields(String key, Map<String, ?> fields) {
    return putFields(utf8(key), fields);
  }

  /** See {@link #getFields(byte[], String...)}. */
  public final Fields getFields(String key, String... names) {
    return getFields(utf8(key), names);
  }

  /** See {@link #deleteFields(byte[], String...)}. */
  public final long deleteFields(String key, String... names) {
    return deleteFields(utf8(key), names);
  }

  /** Sets a key to the UTF-8 of a text. */
  public final void put(String key, String value) {
    put(key, utf8(value));
  }

  /** The key's value read as UTF-8, or null. */
  public final String getString(String key) {
    byte[] value = get(key);
    return value == null ? null : new String(value, StandardCharsets.UTF_8);
  }

  final Replies runTogether(Request request) {
    return new Replies(call(store -> Native.batch(store, request.bytes, request.length)));
  }

  /** Rounds up, since 0 stands for none. */
  static long millis(Duration ttl) {
    if (ttl.isNegative() || ttl.isZero()) {
      throw new IllegalArgumentException("a time to live must be positive, not " + ttl);
    }
    return ttl.compareTo(LONGEST_TTL) > 0 ? Long.MAX_VALUE : ttl.plusNanos(999_999).toMillis();
  }

  private Replies run(Request request) {
    return new Replies(call(store -> Native.command(store, request.bytes, request.length)));
  }

  private void putRange(byte[] key, byte[] value, int start, int length, long ttlMs) {
    Objects.requireNonNull(key, "key");
    call(
        store -> {
          Native.put(store, key, value, start, length, ttlMs);
          return null;
        });
  }

  private static Request askFields(Request request, Object key, String[] names) {
    request.begin().add(names.length == 0 ? HGETALL : HMGET).addAny(key);
    for (String name : names) {
      request.add(name);
    }
    return request;
  }
}
