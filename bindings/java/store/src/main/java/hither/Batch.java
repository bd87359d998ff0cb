package hither;

/** Commands that {@link Store#batch} runs together. It is for one thread at a time. */
public final class Batch {
  private final Request request = new Request(256);
  private int size;

  /** An empty batch. */
  public Batch() {}

  /** Adds a command, with words as {@link Operations#command} takes them. */
  public Batch add(Object... words) {
    request.command(words);
    size++;
    return this;
  }

  /** How many commands it holds. */
  public int size() {
    return size;
  }

  Request request() {
    return request;
  }
}
