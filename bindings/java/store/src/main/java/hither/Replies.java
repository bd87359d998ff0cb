package hither;

import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** Reads the RESP3 that the native library has written, which is always well formed. */
final class Replies {
  final byte[] bytes;
  private int position;

  Replies(byte[] bytes) {
    this.bytes = bytes;
  }

  /** The next reply. An error reply is thrown. */
  Reply checked() {
    throwIfError();
    return next();
  }

  Reply next() {
    byte sigil = bytes[position++];
    return switch (sigil) {
      case '$' -> string((int) number(), 0);
      case '=' -> string((int) number(), "txt:".length());
      case ':' -> Reply.of(Reply.Type.INTEGER, number());
      case '*' -> elements(Reply.Type.ARRAY, (int) number());
      case '~' -> elements(Reply.Type.SET, (int) number());
      case '%' -> elements(Reply.Type.MAP, 2 * (int) number());
      default -> line(sigil);
    };
  }

  Reply elements(Reply.Type type, int count) {
    List<Reply> elements = new ArrayList<>(count);
    for (int i = 0; i < count; i++) {
      elements.add(next());
    }
    return Reply.of(type, Collections.unmodifiableList(elements));
  }

  /** The number in the header of an array or a map. An error reply is thrown. */
  int count() {
    throwIfError();
    position++;
    return (int) number();
  }

  /** Skips a string, whose start and length it leaves in {@code spans}, or else a nil. */
  boolean span(int[] spans, int index) {
    if (bytes[position++] == '_') {
      position += 2;
      return false;
    }
    int length = (int) number();
    spans[index] = position;
    spans[index + 1] = length;
    position += length + 2;
    return true;
  }

  private void throwIfError() {
    if (bytes[position] == '-') {
      throw HitherException.ofReply(next().asString());
    }
  }

  private Reply string(int length, int prefixBytes) {
    int start = position;
    position += length + 2;
    return Reply.of(Reply.Type.STRING, bytes, start + prefixBytes, length - prefixBytes);
  }

  private Reply line(byte sigil) {
    int start = position;
    while (bytes[position] != '\r') {
      position++;
    }
    int length = position - start;
    position += 2;
    return switch (sigil) {
      case '_' -> Reply.NIL;
      case '#' -> Reply.of(Reply.Type.BOOLEAN, bytes[start] == 't' ? 1 : 0);
      case ',' -> real(new String(bytes, start, length, StandardCharsets.US_ASCII));
      case '-' -> Reply.of(Reply.Type.ERROR, bytes, start, length);
      default -> Reply.of(Reply.Type.STRING, bytes, start, length);
    };
  }

  private static Reply real(String text) {
    double number = Double.parseDouble(text.replace("inf", "Infinity").replace("nan", "NaN"));
    return Reply.of(Reply.Type.DOUBLE, Double.doubleToLongBits(number));
  }

  private long number() {
    int at = position;
    boolean isNegative = bytes[at] == '-';
    long number = 0;
    for (at += isNegative ? 1 : 0; bytes[at] != '\r'; at++) {
      number = number * 10 + (bytes[at] - '0');
    }
    position = at + 2;
    return isNegative ? -number : number;
  }
}
