// The C++ wrapper: ownership, moves and exceptions.

#include "check.h"
#include <algorithm>
#include <hither/store.hpp>

using namespace std::literals;

namespace {

template <typename Work> bool throws(hither_status status, std::string_view text, Work work) {
  try {
    work();
  } catch (const hither::Error &error) {
    return error.status() == status && std::string_view(error.what()).find(text) != std::string_view::npos;
  }
  return false;
}

void values(const hither::Store &store) {
  store.put("a\0b"sv, "c\0d"sv, 10min);
  CHECK(store.get("a\0b"sv) == "c\0d"s && !store.get("a") && !store.wait_for("a", -1ms));
  CHECK(store.erase("a\0b"sv) && !store.contains("a\0b"sv));

  hither::Buffer buffer = store.create("buffer", 3);
  std::fill(buffer.begin(), buffer.end(), 'x');
  {
    const hither::View held = buffer.seal_ephemeral();
    CHECK(held.bytes() == "xxx" && store.wait("buffer").data() == held.data());
  }
  CHECK(!store.contains("buffer") && buffer.size() == 0);
  CHECK(throws(HITHER_INVALID, "buffer", [&] { buffer.seal(1s); }));
}

void replies(const hither::Store &store) {
  store.put_fields("hash", {{"one", "1"}, {"two", "2"}});
  const hither::Reply part = store.get_fields("hash", {"two", "three"}).field("two");
  CHECK(part.string() == "2" && store.erase_fields("hash", {"one"}) && store.get_fields("hash").field("one").is_nil());
  CHECK(throws(HITHER_INVALID, "not an integer", [&] { part.integer(); }));
  CHECK(throws(HITHER_INVALID, "no element", [&] { part[0]; }));

  const hither::Reply both =
      store.batch(hither::Batch().add({"ZINCRBY", "z", std::to_string(2.5), "m"}).add({"INCR", "z"}));
  CHECK(both.size() == 2 && both[0].number() == 2.5);
  CHECK(throws(HITHER_COMMAND_FAILED, "WRONGTYPE", [&] { both[1].integer(); }));
  CHECK(throws(HITHER_COMMAND_FAILED, "not found", [&] { store.fcall("nosuch", {"key"}, {"arg"}); }));
  CHECK(throws(HITHER_INVALID, "NUL", [&] { store.fcall("cut\0short"s); }));
}

void transactions(const hither::Store &store, const hither::Store &rival) {
  int attempts = 0;
  const auto seen = store.transaction([&](hither::Transaction &transaction) {
    auto value = std::make_unique<std::string>(transaction.get("contested").value_or("nothing"));
    if (++attempts == 1) {
      rival.put("contested", "rival's");
    }
    transaction.put("contested", "mine");
    return value;
  });
  CHECK(attempts == 2 && *seen == "rival's" && store.erase("contested"));

  CHECK(throws(7, "my own", [&] {
    store.transaction([](hither::Transaction &transaction) {
      transaction.put("unwritten", "x");
      throw hither::Error(7, "my own");
    });
  }));
  CHECK(!store.contains("unwritten"));
}

} // namespace

int main(int argc, char **argv) try {
  CHECK(argc == 4);
  CHECK(throws(HITHER_REFUSED, "refused", [&] { hither::Store::attach(argv[1]); }));
  auto store = hither::Store::attach(argv[1], "default", PASSWORD);
  auto remote = hither::Store::connect(argv[2]);
  values(store);
  replies(store);
  transactions(store, remote);
  transactions(remote, store);

  store.put("kept", "after its store");
  const hither::View view = store.wait("kept");
  store = std::move(remote);
  CHECK(view.bytes() == "after its store" && store.command({"PING"}).bytes() == "PONG");
} catch (const std::exception &error) {
  check_at(false, error.what(), __FILE__, __LINE__);
}
