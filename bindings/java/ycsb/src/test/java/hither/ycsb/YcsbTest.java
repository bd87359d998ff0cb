package hither.ycsb;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import hither.Server;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.Vector;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import site.ycsb.ByteIterator;
import site.ycsb.DB;
import site.ycsb.Status;
import site.ycsb.StringByteIterator;

class YcsbTest {
  private final Server server = new Server("256mb");

  @AfterEach
  void stop() throws IOException {
    server.close();
  }

  private String ycsb(String phase, String workload) throws Exception {
    String report =
        Server.java(
            "-jar",
            System.getProperty("hither.jar"),
            phase,
            "-db",
            HitherClient.class.getName(),
            "-threads",
            "2",
            "-P",
            "workloads/" + workload + ".properties",
            "-p",
            "hither.socket=" + server.socket,
            "-p",
            "recordcount=500",
            "-p",
            "operationcount=1000",
            "-p",
            "dataintegrity=true");
    assertFalse(report.replace("Return=OK", "").contains("Return="), report);
    return report;
  }

  @Test
  void ycsbItselfRunsEveryWorkloadAndVerifiesWhatItReads() throws Exception {
    assertTrue(ycsb("-load", "a").contains("[INSERT], Return=OK, 500"));
    for (String expected :
        List.of("a UPDATE", "b VERIFY", "c VERIFY", "d INSERT", "e SCAN", "f UPDATE")) {
      String report = ycsb("-t", expected.substring(0, 1));
      assertTrue(report.contains("[" + expected.substring(2) + "], Return=OK"), report);
    }
  }

  /** Hither's socket speaks Valkey's protocol, so both bindings can be held to the same answers. */
  @Test
  void bothBindingsKeepTheSameContract() throws Exception {
    for (DB db : List.of(new HitherClient(), new ValkeyClient())) {
      String table = db.getClass().getSimpleName();
      db.getProperties()
          .putAll(
              Map.of(
                  "hither.socket",
                  server.socket.toString(),
                  "valkey.socket",
                  server.socket.toString()));
      db.init();
      for (String key : List.of("d", "a", "c", "b", "e")) {
        assertEquals(Status.OK, db.insert(table, key, values(Map.of("key", key, "more", "old"))));
      }
      assertEquals(Status.OK, db.update(table, "b", values(Map.of("more", "new"))));
      assertEquals(Status.OK, db.delete(table, "c"));
      assertEquals(Status.NOT_FOUND, db.delete(table, "c"));
      assertEquals(Status.NOT_FOUND, db.read(table, "c", null, new HashMap<>()));

      Map<String, ByteIterator> row = new HashMap<>();
      assertEquals(Status.OK, db.read(table, "b", Set.of("more", "none"), row));
      assertEquals(Map.of("more", "new"), StringByteIterator.getStringMap(row));
      Vector<HashMap<String, ByteIterator>> rows = new Vector<>();
      assertEquals(Status.OK, db.scan(table, "b", 2, null, rows));
      assertEquals(
          List.of(Map.of("key", "b", "more", "new"), Map.of("key", "d", "more", "old")),
          rows.stream().map(StringByteIterator::getStringMap).toList());
      db.cleanup();
    }
  }

  private static Map<String, ByteIterator> values(Map<String, String> texts) {
    return StringByteIterator.getByteIteratorMap(texts);
  }
}
