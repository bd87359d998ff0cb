package hither;

import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * What a command or a function gives. It is an immutable copy. To read it as a type that it does
 * not have throws {@link IllegalStateException}, or {@link HitherException} if it is an error.
 */
public final class Reply {
  /** The types of reply. */
  public enum Type {
    /** Nothing. */
    NIL,
    /** Any bytes, or a status such as OK. */
    STRING,
    /** A {@code long}. */
    INTEGER,
    /** A {@code double}. */
    DOUBLE,
    /** True or false. */
    BOOLEAN,
    /** Elements in order. */
    ARRAY,
    /** Elements in no particular order. */
    SET,
    /** Names and values. */
    MAP,
    /** An error inside another reply. */
    ERROR
  }

  static final Reply NIL = of(Type.NIL, 0);

  private final Type type;

  /** A number, a double's bits, or where a string starts. */
  private final long number;

  private final byte[] bytes;
  private final int length;
  private final List<Reply> elements;

  private Reply(Type type, long number, byte[] bytes, int length, List<Reply> elements) {
    this.type = type;
    this.number = number;
    this.bytes = bytes;
    this.length = length;
    this.elements = elements;
  }

  static Reply of(Type type, long number) {
    return new Reply(type, number, null, 0, null);
  }

  static Reply of(Type type, byte[] bytes, int start, int length) {
    return new Reply(type, start, bytes, length, null);
  }

  static Reply of(Type type, List<Reply> elements) {
    return new Reply(type, 0, null, 0, elements);
  }

  /** Its type. */
  public Type type() {
    return type;
  }

  /** Whether it is nil. */
  public boolean isNil() {
    return type == Type.NIL;
  }

  /** The bytes of a string or an error, or null for nil. */
  public byte[] asBytes() {
    expect(bytes != null || isNil(), "a string");
    return isNil() ? null : Arrays.copyOfRange(bytes, (int) number, (int) number + length);
  }

  /** The same, read as UTF-8. */
  public String asString() {
    expect(bytes != null || isNil(), "a string");
    return isNil() ? null : new String(bytes, (int) number, length, StandardCharsets.UTF_8);
  }

  /** The value of an integer. */
  public long asLong() {
    expect(type == Type.INTEGER, "an integer");
    return number;
  }

  /** The value of a double, or the nearest to that of an integer. */
  public double asDouble() {
    return type == Type.DOUBLE ? Double.longBitsToDouble(number) : asLong();
  }

  /** The value of a boolean, or whether an integer is not 0. */
  public boolean asBoolean() {
    expect(type == Type.BOOLEAN || type == Type.INTEGER, "a boolean");
    return number != 0;
  }

  /** The elements of an array or a set, or a map's names and values in turn. */
  public List<Reply> asList() {
    expect(elements != null, "a list");
    return elements;
  }

  /** A map whose names are text, in order. */
  public Map<String, Reply> asMap() {
    expect(type == Type.MAP, "a map");
    Map<String, Reply> map = new LinkedHashMap<>();
    for (int i = 0; i < elements.size(); i += 2) {
      map.put(elements.get(i).asString(), elements.get(i + 1));
    }
    return map;
  }

  /** Shows it to people. */
  @Override
  public String toString() {
    return switch (type) {
      case NIL -> "nil";
      case STRING, ERROR -> asString();
      case INTEGER -> Long.toString(number);
      case DOUBLE -> Double.toString(asDouble());
      case BOOLEAN -> Boolean.toString(asBoolean());
      case ARRAY, SET, MAP -> elements.toString();
    };
  }

  private void expect(boolean isRight, String wanted) {
    if (!isRight) {
      throw type == Type.ERROR
          ? HitherException.ofReply(asString())
          : new IllegalStateException("the reply is of type " + type + ", not " + wanted);
    }
  }
}
