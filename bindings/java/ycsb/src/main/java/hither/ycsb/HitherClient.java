package hither.ycsb;

import hither.Batch;
import hither.Fields;
import hither.HitherException;
import hither.Reply;
import hither.Store;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.Vector;
import java.util.concurrent.ConcurrentHashMap;
import site.ycsb.ByteArrayByteIterator;
import site.ycsb.ByteIterator;
import site.ycsb.DBException;
import site.ycsb.Status;

/** YCSB on an attachment. Its properties are hither.socket, hither.user and hither.password. */
public final class HitherClient extends Records {
  /** Threads with the same login share one attachment, which ends with the process. */
  private static final Map<List<String>, Store> STORES = new ConcurrentHashMap<>();

  private Store store;

  @Override
  public void init() throws DBException {
    String socket = required("hither.socket");
    String user = getProperties().getProperty("hither.user");
    String password = getProperties().getProperty("hither.password");
    try {
      store =
          STORES.computeIfAbsent(
              Arrays.asList(socket, user, password),
              login -> Store.attach(Path.of(socket), user, password, 0));
    } catch (HitherException failure) {
      throw new DBException(failure.getMessage(), failure);
    }
  }

  @Override
  public Status read(
      String table, String key, Set<String> fields, Map<String, ByteIterator> result) {
    try {
      Fields found = store.getFields(record(table, key), names(fields));
      copy(found, result);
      return found.isEmpty() ? Status.NOT_FOUND : Status.OK;
    } catch (HitherException failure) {
      return failed(failure);
    }
  }

  @Override
  public Status scan(
      String table,
      String start,
      int count,
      Set<String> fields,
      Vector<HashMap<String, ByteIterator>> result) {
    try {
      Reply range =
          store.command(
              "ZRANGE", table, "[" + record(table, start), "+", "BYLEX", "LIMIT", 0, count);
      List<byte[]> keys = new ArrayList<>(range.asList().size());
      range.asList().forEach(key -> keys.add(key.asBytes()));
      for (Fields found : store.getFieldsOfEach(keys, names(fields))) {
        HashMap<String, ByteIterator> row = new HashMap<>();
        copy(found, row);
        result.add(row);
      }
      return keys.isEmpty() ? Status.NOT_FOUND : Status.OK;
    } catch (HitherException failure) {
      return failed(failure);
    }
  }

  @Override
  public Status update(String table, String key, Map<String, ByteIterator> values) {
    try {
      store.command(hset(record(table, key), values));
      return Status.OK;
    } catch (HitherException failure) {
      return failed(failure);
    }
  }

  @Override
  public Status insert(String table, String key, Map<String, ByteIterator> values) {
    String record = record(table, key);
    try {
      store
          .batch(new Batch().add(hset(record, values)).add("ZADD", table, 0, record))
          .forEach(Reply::asLong);
      return Status.OK;
    } catch (HitherException failure) {
      return failed(failure);
    }
  }

  @Override
  public Status delete(String table, String key) {
    String record = record(table, key);
    try {
      List<Reply> replies = store.batch(new Batch().add("DEL", record).add("ZREM", table, record));
      return replies.get(0).asLong() + replies.get(1).asLong() > 0 ? Status.OK : Status.NOT_FOUND;
    } catch (HitherException failure) {
      return failed(failure);
    }
  }

  private static Object[] hset(String record, Map<String, ByteIterator> values) {
    Object[] words = new Object[2 + 2 * values.size()];
    int count = 0;
    words[count++] = "HSET";
    words[count++] = record;
    for (Map.Entry<String, ByteIterator> field : values.entrySet()) {
      words[count++] = field.getKey();
      words[count++] = field.getValue().toArray();
    }
    return words;
  }

  private static void copy(Fields fields, Map<String, ByteIterator> row) {
    fields.forEach(
        (name, array, start, length) ->
            row.put(name, new ByteArrayByteIterator(array, start, length)));
  }
}
