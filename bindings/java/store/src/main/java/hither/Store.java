package hither;

import static hither.Request.utf8;

import hither.HitherException.Kind;
import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.function.LongFunction;
import java.util.function.LongPredicate;

/** A tenant's keys, in shared memory or behind a connection. Threads may share it. */
public final class Store extends Operations implements AutoCloseable {
  /** How often a wait looks up to see whether it is interrupted or the store is closed. */
  private static final long LONGEST_SLEEP_NS = TimeUnit.MILLISECONDS.toNanos(100);

  private final Resource handle;
  private final Cleaner.Cleanable closing;

  private Store(long address) {
    handle = Resource.striped("store", address, Native::freeStore);
    closing = Collector.CLEANER.register(this, handle::close);
  }

  /** Attaches to the server on this Unix socket, as the operator of a server without a password. */
  public static Store attach(Path socket) {
    return attach(socket, null, null, 0);
  }

  /**
   * Attaches to one of a tenant's numbered keyspaces. The user may be null for "default", and the
   * password too if the server has none.
   */
  public static Store attach(Path socket, String user, String password, int keyspace) {
    byte[] name = user == null ? null : utf8(user);
    byte[] secret = password == null ? null : utf8(password);
    return new Store(Native.attach(utf8(socket.toString()), name, secret, keyspace));
  }

  /**
   * Connects to a redis://, rediss:// or unix:// URL, which also holds the login and any options.
   */
  public static Store connect(String url) {
    return new Store(Native.connect(utf8(url)));
  }

  /** A buffer that becomes the key's value when it is sealed. It needs an attachment. */
  public Buffer create(byte[] key, long size) {
    Objects.requireNonNull(key, "key");
    if (size < 0) {
      throw new IllegalArgumentException("a size cannot be " + size);
    }
    return new Buffer(call(store -> Native.create(store, key, size)), size);
  }

  /** See {@link #create(byte[], long)}. */
  public Buffer create(String key, long size) {
    return create(utf8(key), size);
  }

  /**
   * Sleeps until the key exists, whoever writes it, and returns its value. The timeout may be null.
   */
  public View waitFor(byte[] key, Duration timeout) throws InterruptedException {
    Objects.requireNonNull(key, "key");
    long timeoutNs =
        timeout == null ? Long.MAX_VALUE : Math.max(0, TimeUnit.NANOSECONDS.convert(timeout));
    long started = System.nanoTime();
    while (!Thread.interrupted()) {
      long leftNs = Math.max(0, timeoutNs - (System.nanoTime() - started));
      long view = call(store -> Native.waitFor(store, key, Math.min(leftNs, LONGEST_SLEEP_NS)));
      if (view != 0) {
        return new View(view);
      }
      if (leftNs <= LONGEST_SLEEP_NS) {
        throw new HitherException(Kind.TIMED_OUT, "the key did not appear within " + timeout);
      }
    }
    throw new InterruptedException();
  }

  /** See {@link #waitFor(byte[], Duration)}. */
  public View waitFor(String key, Duration timeout) throws InterruptedException {
    return waitFor(utf8(key), timeout);
  }

  /**
   * Runs commands atomically, as MULTI and EXEC do, and returns their replies. One that fails has a
   * reply of type {@link Reply.Type#ERROR}, and the others still take effect.
   */
  public List<Reply> batch(Batch batch) {
    return runTogether(batch.request()).elements(Reply.Type.ARRAY, batch.size()).asList();
  }

  /**
   * Calls a function, as FCALL does. Keys and arguments are words, as {@link #command} takes them.
   */
  public Reply fcall(String name, List<?> keys, List<?> args) {
    Object[] keyWords = keys.toArray();
    Request inputs = new Request(128).command(keyWords);
    args.forEach(inputs::addAny);
    byte[] function = utf8(name);
    return new Replies(
            call(
                store ->
                    Native.fcall(store, function, inputs.bytes, inputs.length, keyWords.length)))
        .checked();
  }

  /**
   * Runs the body atomically, again after each conflict, and returns its last result. If that
   * attempt throws, nothing is written and the exception goes on to the caller.
   */
  public <T, E extends Exception> T transaction(Transaction.Body<T, E> body) throws E {
    Attempts<T, E> attempts = new Attempts<>(Objects.requireNonNull(body, "body"));
    call(store -> Native.transaction(store, attempts));
    return attempts.outcome();
  }

  /**
   * Waits until the writes so far are on the server's disk. It fails if the server has no --dir.
   */
  public void sync() {
    call(
        store -> {
          Native.sync(store);
          return null;
        });
  }

  /**
   * Ends the attachment or the connection once the operations that are under way have returned.
   * Waits end with {@link IllegalStateException}. Views and buffers stay valid.
   */
  @Override
  public void close() {
    closing.clean();
  }

  @Override
  <T> T call(LongFunction<T> work) {
    long address = handle.acquire();
    try {
      return work.apply(address);
    } catch (HitherException failure) {
      // Such a failure has written nothing, and garbage may be what holds the space.
      if (failure.kind() != Kind.OUT_OF_MEMORY || !Collector.collect()) {
        throw failure;
      }
      return work.apply(address);
    } finally {
      handle.release();
      Reference.reachabilityFence(this);
    }
  }

  /** Keeps the last attempt's outcome, since only the store knows which attempt is the last. */
  private static final class Attempts<T, E extends Exception> implements LongPredicate {
    private final Transaction.Body<T, E> body;
    private T result;
    private Exception thrown;

    Attempts(Transaction.Body<T, E> body) {
      this.body = body;
    }

    @Override
    public boolean test(long address) {
      Transaction transaction = new Transaction(address);
      try {
        thrown = null;
        result = body.run(transaction);
      } catch (Exception failure) {
        thrown = failure;
      } finally {
        transaction.end();
      }
      return thrown == null;
    }

    @SuppressWarnings("unchecked") // The body throws only E and unchecked exceptions.
    T outcome() throws E {
      if (thrown != null) {
        throw (E) thrown;
      }
      return result;
    }
  }
}
