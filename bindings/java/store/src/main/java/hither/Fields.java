package hither;

import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;

/** A copy of fields of one hash, all in one array. Their names are read as UTF-8. */
public final class Fields {
  /** Sees one field, whose value is a range of {@code array}. */
  @FunctionalInterface
  public interface Visitor {
    /** The array may be kept. It holds other values too, so do not change it. */
    void visit(String name, byte[] array, int start, int length);
  }

  private final byte[] bytes;
  private final String[] names;

  /** The start and the length of each value. */
  private final int[] spans;

  private final int size;

  /** Reads the reply to HMGET of these names, or to HGETALL if there are none. */
  Fields(Replies replies, String[] wanted) {
    int count = replies.count();
    int found = 0;
    bytes = replies.bytes;
    names = new String[count];
    spans = new int[2 * count];
    for (int i = 0; i < count; i++) {
      if (wanted.length == 0) {
        replies.span(spans, 2 * found);
        names[found] = Names.decode(bytes, spans[2 * found], spans[2 * found + 1]);
      } else {
        names[found] = wanted[i];
      }
      found += replies.span(spans, 2 * found) ? 1 : 0;
    }
    size = found;
  }

  /** How many there are. */
  public int size() {
    return size;
  }

  /** Whether there are none, as for a key that does not exist. */
  public boolean isEmpty() {
    return size == 0;
  }

  /** A copy of one field's value, or null. It looks at each name in turn. */
  public byte[] get(String name) {
    int index = Arrays.asList(names).subList(0, size).indexOf(name);
    return index < 0 ? null : value(index);
  }

  /** The same, read as UTF-8. */
  public String getString(String name) {
    byte[] value = get(name);
    return value == null ? null : new String(value, StandardCharsets.UTF_8);
  }

  /** Shows {@code visitor} each field, and copies nothing. */
  public void forEach(Visitor visitor) {
    for (int i = 0; i < size; i++) {
      visitor.visit(names[i], bytes, spans[2 * i], spans[2 * i + 1]);
    }
  }

  /** A copy of them all, in order. */
  public Map<String, byte[]> toMap() {
    Map<String, byte[]> map = new LinkedHashMap<>();
    for (int i = 0; i < size; i++) {
      map.put(names[i], value(i));
    }
    return map;
  }

  private byte[] value(int index) {
    return Arrays.copyOfRange(bytes, spans[2 * index], spans[2 * index] + spans[2 * index + 1]);
  }
}
