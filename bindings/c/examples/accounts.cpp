#include <hither/store.hpp>
#include <iostream>

int main(int argc, char **argv) try {
  const auto store = hither::Store::attach(argc > 1 ? argv[1] : "/tmp/hither.sock");
  store.put_fields("account:1", {{"name", "Ada"}, {"balance", "100"}});

  const auto left = store.transaction([](hither::Transaction &transaction) {
    const auto balance = transaction.command({"HINCRBY", "account:1", "balance", "-30"}).integer();
    if (balance < 0) {
      throw std::runtime_error("too little money"); // Nothing is written.
    }
    transaction.command({"RPUSH", "payments", "30"});
    return balance;
  });
  std::cout << store.get_fields("account:1").field("name").bytes() << " has " << left << " left\n";
} catch (const std::exception &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
