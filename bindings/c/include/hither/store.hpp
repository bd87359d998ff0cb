// Hither for C++17: owners for the handles of store.h, and exceptions for its errors.

#ifndef HITHER_STORE_HPP
#define HITHER_STORE_HPP

#include <hither/store.h>

#include <chrono>
#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace hither {

// Any failure. status() is one of the negative statuses of store.h.
class Error : public std::runtime_error {
public:
  Error(hither_status status, const char *message) : std::runtime_error(message), status_(status) {}
  hither_status status() const noexcept { return status_; }

private:
  hither_status status_;
};

using Words = std::vector<std::string_view>;
using Fields = std::vector<std::pair<std::string_view, std::string_view>>;

namespace detail {

// Throws an error, and otherwise says whether there was a key.
inline bool check(hither_status status) {
  if (status < 0) {
    throw Error(status, hither_last_error());
  }
  return status == HITHER_OK;
}

inline hither_bytes bytes(std::string_view text) noexcept { return {text.data(), text.size()}; }
inline std::string_view text(hither_bytes bytes) noexcept {
  return {static_cast<const char *>(bytes.data), bytes.size};
}

inline std::vector<hither_bytes> each(const Words &words) {
  std::vector<hither_bytes> all;
  all.reserve(words.size());
  for (const std::string_view word : words) {
    all.push_back(bytes(word));
  }
  return all;
}

// A string that C would cut short is refused.
inline const char *terminated(const std::string &text) {
  if (text.find('\0') != std::string::npos) {
    throw Error(HITHER_INVALID, "a name, a path or a password holds a NUL");
  }
  return text.c_str();
}

struct Free {
  void operator()(hither_store *store) const noexcept { hither_close(store); }
  void operator()(hither_view *view) const noexcept { hither_view_free(view); }
  void operator()(hither_buffer *buffer) const noexcept { hither_buffer_free(buffer); }
  void operator()(hither_reply *reply) const noexcept { hither_reply_free(reply); }
};

template <typename Handle> using Owner = std::unique_ptr<Handle, Free>;

// The handle that a function leaves in its last argument. It is null if there was no key.
template <typename Handle, typename Function, typename... Arguments>
Owner<Handle> make(Function function, Arguments... arguments) {
  Handle *handle = nullptr;
  check(function(arguments..., &handle));
  return Owner<Handle>(handle);
}

} // namespace detail

// A value that stays as it is for as long as this object lives.
class View {
public:
  explicit View(detail::Owner<hither_view> view) noexcept : view_(std::move(view)) {}

  std::string_view bytes() const noexcept { return detail::text(hither_view_bytes(view_.get())); }
  const char *data() const noexcept { return bytes().data(); }
  std::size_t size() const noexcept { return bytes().size(); }
  const char *begin() const noexcept { return data(); }
  const char *end() const noexcept { return data() + size(); }

private:
  detail::Owner<hither_view> view_;
};

// Writable shared memory. It is empty once it is sealed, and is freed if it never is.
class Buffer {
public:
  explicit Buffer(detail::Owner<hither_buffer> buffer) noexcept : buffer_(std::move(buffer)) {}

  char *data() noexcept { return static_cast<char *>(hither_buffer_data(buffer_.get())); }
  std::size_t size() const noexcept { return hither_buffer_size(buffer_.get()); }
  char *begin() noexcept { return data(); }
  char *end() noexcept { return data() + size(); }

  View seal() { return View(detail::make<hither_view>(hither_seal, buffer_.release())); }
  View seal(std::chrono::milliseconds ttl) {
    return View(detail::make<hither_view>(hither_seal_expiring, buffer_.release(), ttl.count()));
  }
  [[nodiscard]] View seal_ephemeral() {
    return View(detail::make<hither_view>(hither_seal_ephemeral, buffer_.release()));
  }

private:
  detail::Owner<hither_buffer> buffer_;
};

// A reply or a part of one. A part keeps the whole alive. To read it as another type is an error.
class Reply {
public:
  explicit Reply(std::shared_ptr<const hither_reply> reply) noexcept : reply_(std::move(reply)) {}

  hither_type type() const noexcept { return hither_reply_type(reply_.get()); }
  bool is_nil() const noexcept { return type() == HITHER_REPLY_NIL; }
  std::size_t size() const noexcept { return hither_reply_count(reply_.get()); }

  // These last as long as any part of the reply.
  std::string_view bytes() const {
    return detail::text(hither_reply_bytes(as(HITHER_REPLY_STRING, HITHER_REPLY_ERROR, "the reply is not a string")));
  }
  std::string string() const { return std::string(bytes()); }
  std::int64_t integer() const {
    return hither_reply_integer(as(HITHER_REPLY_INTEGER, HITHER_REPLY_BOOLEAN, "the reply is not an integer"));
  }
  double number() const {
    return hither_reply_double(as(HITHER_REPLY_DOUBLE, HITHER_REPLY_INTEGER, "the reply is not a number"));
  }

  Reply operator[](std::size_t index) const {
    if (index >= size()) {
      throw Error(HITHER_INVALID, "the reply has no element at this index");
    }
    return Reply({reply_, hither_reply_element(reply_.get(), index)});
  }

  // The value under a name in a map, or nil.
  Reply field(std::string_view name) const {
    const hither_reply *map = as(HITHER_REPLY_MAP, HITHER_REPLY_MAP, "the reply is not a map");
    return Reply({reply_, hither_reply_field(map, detail::bytes(name))});
  }

private:
  const hither_reply *as(hither_type one, hither_type other, const char *complaint) const {
    if (type() == one || type() == other) {
      return reply_.get();
    }
    if (type() == HITHER_REPLY_ERROR) {
      throw Error(HITHER_COMMAND_FAILED, static_cast<const char *>(hither_reply_bytes(reply_.get()).data));
    }
    throw Error(HITHER_INVALID, complaint);
  }

  std::shared_ptr<const hither_reply> reply_;
};

// What a Store and a Transaction can both do.
class Operations {
public:
  Operations(const Operations &) = delete;
  Operations &operator=(const Operations &) = delete;

  // For the functions of store.h.
  hither_store *handle() const noexcept { return store_; }

  void put(std::string_view key, std::string_view value) const {
    detail::check(hither_put(store_, detail::bytes(key), detail::bytes(value)));
  }
  void put(std::string_view key, std::string_view value, std::chrono::milliseconds ttl) const {
    detail::check(hither_put_expiring(store_, detail::bytes(key), detail::bytes(value), ttl.count()));
  }
  std::optional<View> view(std::string_view key) const {
    auto found = detail::make<hither_view>(hither_get_view, store_, detail::bytes(key));
    return found ? std::optional<View>(std::move(found)) : std::nullopt;
  }
  std::optional<std::string> get(std::string_view key) const {
    const std::optional<View> found = view(key);
    return found ? std::optional<std::string>(found->bytes()) : std::nullopt;
  }
  bool contains(std::string_view key) const { return detail::check(hither_contains(store_, detail::bytes(key))); }
  bool erase(std::string_view key) const { return detail::check(hither_delete(store_, detail::bytes(key))); }

  void put_fields(std::string_view key, const Fields &fields) const {
    std::vector<hither_field> all;
    all.reserve(fields.size());
    for (const auto &[name, value] : fields) {
      all.push_back({detail::bytes(name), detail::bytes(value)});
    }
    detail::check(hither_put_fields(store_, detail::bytes(key), all.data(), all.size()));
  }
  Reply get_fields(std::string_view key, const Words &names = {}) const {
    return ask(hither_get_fields, detail::bytes(key), detail::each(names).data(), names.size());
  }
  bool erase_fields(std::string_view key, const Words &names) const {
    return detail::check(hither_delete_fields(store_, detail::bytes(key), detail::each(names).data(), names.size()));
  }

  Reply command(const Words &words) const { return ask(hither_command, detail::each(words).data(), words.size()); }

protected:
  explicit Operations(hither_store *store) noexcept : store_(store) {}
  ~Operations() = default;

  hither_store *exchange(hither_store *store) noexcept { return std::exchange(store_, store); }

  template <typename Function, typename... Arguments> Reply ask(Function function, Arguments... arguments) const {
    return Reply(detail::make<hither_reply>(function, store_, arguments...));
  }

private:
  hither_store *store_;
};

// One attempt at a transaction.
class Transaction final : public Operations {
  friend class Store;
  explicit Transaction(hither_store *store) noexcept : Operations(store) {}
};

// Commands that Store::batch runs together.
class Batch {
public:
  Batch &add(const Words &words) {
    commands_.emplace_back(words.begin(), words.end());
    return *this;
  }

private:
  friend class Store;
  std::vector<std::vector<std::string>> commands_;
};

// An attachment or a connection. Threads may share it.
class Store final : public Operations {
public:
  static Store attach(const std::string &socket, std::uint32_t keyspace = 0) {
    return Store(detail::make<hither_store>(hither_attach, detail::terminated(socket), nullptr, nullptr, keyspace));
  }
  static Store attach(const std::string &socket, const std::string &user, const std::string &password,
                      std::uint32_t keyspace = 0) {
    using detail::terminated;
    return Store(detail::make<hither_store>(hither_attach, terminated(socket), terminated(user), terminated(password),
                                            keyspace));
  }
  static Store connect(const std::string &url) {
    return Store(detail::make<hither_store>(hither_connect, detail::terminated(url)));
  }

  Store(Store &&other) noexcept : Operations(other.exchange(nullptr)) {}
  Store &operator=(Store &&other) noexcept {
    hither_close(exchange(other.exchange(nullptr)));
    return *this;
  }
  ~Store() { hither_close(handle()); }

  [[nodiscard]] Buffer create(std::string_view key, std::size_t size) const {
    return Buffer(detail::make<hither_buffer>(hither_create, handle(), detail::bytes(key), size));
  }

  View wait(std::string_view key) const {
    return View(detail::make<hither_view>(hither_wait, handle(), detail::bytes(key), HITHER_FOREVER));
  }
  // Nothing, if the key has not appeared in time.
  std::optional<View> wait_for(std::string_view key, std::chrono::milliseconds timeout) const {
    hither_view *found = nullptr;
    const hither_status status =
        hither_wait(handle(), detail::bytes(key), timeout.count() < 0 ? 0 : timeout.count(), &found);
    if (status == HITHER_TIMED_OUT) {
      return std::nullopt;
    }
    detail::check(status);
    return View(detail::Owner<hither_view>(found));
  }

  void sync() const { detail::check(hither_sync(handle())); }

  Reply batch(const Batch &batch) const {
    std::vector<std::vector<hither_bytes>> words;
    std::vector<hither_words> commands;
    words.reserve(batch.commands_.size());
    commands.reserve(batch.commands_.size());
    for (const auto &command : batch.commands_) {
      words.push_back(detail::each(Words(command.begin(), command.end())));
      commands.push_back({words.back().data(), command.size()});
    }
    return ask(hither_batch, commands.data(), commands.size());
  }

  Reply fcall(const std::string &name, const Words &keys = {}, const Words &args = {}) const {
    return ask(hither_fcall, detail::terminated(name), detail::each(keys).data(), keys.size(),
               detail::each(args).data(), args.size());
  }

  // Runs body(Transaction &) atomically, again after each conflict, and returns its last result. If that
  // attempt throws, nothing is written and the exception goes on to the caller.
  template <typename Body> auto transaction(Body &&body) const {
    using Result = std::decay_t<std::invoke_result_t<Body &, Transaction &>>;
    if constexpr (std::is_void_v<Result>) {
      run(body);
    } else {
      std::optional<Result> result;
      run([&](Transaction &attempt) { result.emplace(body(attempt)); });
      return Result(std::move(result).value());
    }
  }

private:
  explicit Store(detail::Owner<hither_store> store) noexcept : Operations(store.release()) {}

  template <typename Body> void run(Body &&body) const {
    struct Context {
      Body &body;
      std::exception_ptr thrown;
    } context{body, nullptr};
    const hither_body attempt = [](hither_store *store, void *opaque) noexcept -> hither_status {
      Context &running = *static_cast<Context *>(opaque);
      try {
        running.thrown = nullptr;
        Transaction inner(store);
        running.body(inner);
        return HITHER_OK;
      } catch (...) {
        running.thrown = std::current_exception();
        return HITHER_ABSENT;
      }
    };
    if (!detail::check(hither_transaction(handle(), attempt, &context))) {
      std::rethrow_exception(context.thrown);
    }
  }
};

} // namespace hither

#endif // HITHER_STORE_HPP
