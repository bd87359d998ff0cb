package hither;

import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/**
 * The names of fields that were read lately. Most hashes share their names, and a string that is
 * used again costs no decoding, no allocation and no hashing.
 */
final class Names {
  private static final int LONGEST_BYTES = 64;

  private record Name(byte[] bytes, String text) {}

  /** Threads race for its places, which is harmless since the fields of a record are final. */
  private static final Name[] RECENT = new Name[1024];

  private Names() {}

  static String decode(byte[] bytes, int start, int length) {
    if (length > LONGEST_BYTES) {
      return new String(bytes, start, length, StandardCharsets.UTF_8);
    }
    int end = start + length;
    int hash = 0;
    for (int i = start; i < end; i++) {
      hash = 31 * hash + bytes[i];
    }
    int place = hash & (RECENT.length - 1);
    Name name = RECENT[place];
    if (name == null || !Arrays.equals(name.bytes, 0, name.bytes.length, bytes, start, end)) {
      byte[] own = Arrays.copyOfRange(bytes, start, end);
      name = new Name(own, new String(own, StandardCharsets.UTF_8));
      RECENT[place] = name;
    }
    return name.text;
  }
}
