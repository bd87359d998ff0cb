package hither;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Objects;

/** Commands in the form that the native library reads: counts and lengths, then bytes. */
final class Request {
  private static final VarHandle NUMBER =
      MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.LITTLE_ENDIAN);
  private static final int MOST_BYTES = Integer.MAX_VALUE - 8;

  byte[] bytes;
  int length;

  /** Where the count of the last command's words is. */
  private int countAt;

  Request(int expectedBytes) {
    bytes = new byte[expectedBytes];
  }

  /** Starts another command. */
  Request begin() {
    reserve(0);
    countAt = length;
    NUMBER.set(bytes, countAt, 0);
    length += Integer.BYTES;
    return this;
  }

  Request add(byte[] word) {
    int start = place(word.length);
    System.arraycopy(word, 0, bytes, start, word.length);
    return this;
  }

  Request add(String word) {
    return add(utf8(word));
  }

  Request addAny(Object word) {
    if (word instanceof String text) {
      return add(text);
    } else if (word instanceof byte[] array) {
      return add(array);
    } else if (word instanceof ByteBuffer buffer) {
      int count = buffer.remaining();
      int start = place(count);
      buffer.get(buffer.position(), bytes, start, count);
      return this;
    } else if (word instanceof BigDecimal number) {
      return add(number.toPlainString());
    } else if (word instanceof Number || word instanceof CharSequence) {
      return add(word.toString());
    }
    String type = Objects.requireNonNull(word, "a word is null").getClass().getName();
    throw new IllegalArgumentException(
        "a word must be text, a number, a byte[] or a ByteBuffer, not a " + type);
  }

  /** Adds a whole command, or nothing if one of its words is refused. */
  Request command(Object... words) {
    int before = length;
    try {
      begin();
      for (Object word : words) {
        addAny(word);
      }
      return this;
    } catch (RuntimeException refusal) {
      length = before;
      throw refusal;
    }
  }

  /**
   * Refuses half a surrogate pair, which the JDK would turn into a question mark, and so into
   * another key.
   */
  static byte[] utf8(String text) {
    for (int i = 0; i < text.length(); i++) {
      if (Character.isSurrogate(text.charAt(i))
          && Character.isBmpCodePoint(text.codePointAt(i++))) {
        throw new IllegalArgumentException(
            "the text has half a surrogate pair at index " + (i - 1));
      }
    }
    return text.getBytes(StandardCharsets.UTF_8);
  }

  /** Adds a word of this size, and returns where its bytes belong. */
  private int place(int wordBytes) {
    reserve(wordBytes);
    NUMBER.set(bytes, countAt, (int) NUMBER.get(bytes, countAt) + 1);
    NUMBER.set(bytes, length, wordBytes);
    length += Integer.BYTES + wordBytes;
    return length - wordBytes;
  }

  private void reserve(int wordBytes) {
    long needed = (long) length + Integer.BYTES + wordBytes;
    if (needed > bytes.length) {
      if (needed > MOST_BYTES) {
        throw new IllegalArgumentException("a command or a batch takes more than 2 GiB");
      }
      bytes = Arrays.copyOf(bytes, (int) Math.min(MOST_BYTES, Math.max(needed, 2L * bytes.length)));
    }
  }
}
