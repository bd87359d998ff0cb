package hither;

/** An operation failed. It has written nothing, unless its kind says otherwise. */
public final class HitherException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** What went wrong. Later versions may add kinds. */
  public enum Kind {
    /** An argument cannot be used, or this kind of store cannot do that. */
    INVALID,
    /** No server answers, and nothing was sent. */
    UNREACHABLE,
    /** The server refused the login or the attachment. */
    REFUSED,
    /** The server of this attachment has stopped. Views stay readable. */
    SERVER_GONE,
    /** The tenant is full, or has too many views and buffers. */
    OUT_OF_MEMORY,
    /** The key did not appear in time. */
    TIMED_OUT,
    /** A command or a function failed. The message is its error reply. */
    COMMAND_FAILED,
    /** Another attached process has held the writer lock for seconds. */
    BUSY,
    /** The request was cut off, and may or may not have taken effect. */
    OUTCOME_UNKNOWN,
    /** The tenant's memory has been overwritten. */
    CORRUPT,
    /** This attempt at a transaction cannot go on. Let it pass, and the body is run again. */
    RETRY,
    /** A system call failed. */
    SYSTEM,
    /** A bug in Hither. */
    INTERNAL
  }

  private final Kind kind;

  HitherException(Kind kind, String message) {
    super(message);
    this.kind = kind;
  }

  static HitherException ofReply(String text) {
    return new HitherException(
        text.startsWith("OOM ") ? Kind.OUT_OF_MEMORY : Kind.COMMAND_FAILED, text);
  }

  /** What went wrong. */
  public Kind kind() {
    return kind;
  }
}
