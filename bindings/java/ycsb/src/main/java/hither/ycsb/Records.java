package hither.ycsb;

import java.util.Set;
import site.ycsb.DB;
import site.ycsb.DBException;
import site.ycsb.Status;

/**
 * The layout that both bindings use. A record is the hash {@code TABLE:KEY}. The sorted set {@code
 * TABLE} holds those names, all with the score 0, and so in the order that scans need.
 */
abstract class Records extends DB {
  private static final String[] ALL = {};

  private boolean hasComplained;

  static String record(String table, String key) {
    return table + ":" + key;
  }

  /** No names stand for all fields. */
  static String[] names(Set<String> fields) {
    return fields == null ? ALL : fields.toArray(ALL);
  }

  String required(String property) throws DBException {
    String value = getProperties().getProperty(property);
    if (value == null) {
      throw new DBException("give the server's Unix socket with -p " + property + "=PATH");
    }
    return value;
  }

  /** YCSB counts errors, but would end with status 0 at an exception. */
  Status failed(RuntimeException failure) {
    if (!hasComplained) {
      hasComplained = true;
      System.err.println("An operation failed: " + failure);
    }
    return Status.ERROR;
  }
}
