#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include <tapegp/engine/backend.hpp>

namespace tapegp {

/// Owns tensors. After `rewind`, the same requests get the same addresses and allocate nothing.
class Arena {
 public:
  /// The tensors made while it lives end with it.
  class Scope {
   public:
    explicit Scope(Arena& arena) : arena_(arena), mark_(arena.history_.size()) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { arena_.rewind_to(mark_); }

    Tensor allocate(Shape shape, DType dtype) { return arena_.allocate(shape, dtype); }
    Tensor zeros(Shape shape, DType dtype) { return arena_.zeros(shape, dtype); }

   private:
    Arena& arena_;
    std::size_t mark_;
  };

  explicit Arena(Backend& backend) : backend_(&backend) {}

  [[nodiscard]] Backend& backend() const { return *backend_; }

  /// A dense tensor with unspecified contents.
  Tensor allocate(Shape shape, DType dtype);
  /// A column-major tensor whose columns start on cache lines, and are not a large power of two apart, which
  /// would make them compete for the same few lines.
  Tensor allocate_padded(Shape shape, DType dtype);
  Tensor zeros(Shape shape, DType dtype);
  /// A tensor of the given values: column by column, then matrix by matrix.
  Tensor copy_of(std::span<const double> values, Shape shape, DType dtype);

  /// Ends the life of every tensor, and keeps the memory for the next ones.
  void rewind() { rewind_to(0); }
  [[nodiscard]] Index reserved_bytes() const;

 private:
  struct Release {
    Backend* backend;
    void operator()(std::byte* memory) const { backend->release(memory); }
  };
  struct Block {
    std::unique_ptr<std::byte, Release> memory;
    Index size;
    Index used;
  };

  struct Grant {
    std::size_t block;
    Index bytes;
  };

  void rewind_to(std::size_t mark);

  Backend* backend_;
  std::vector<Block> blocks_;
  std::vector<Grant> history_;
};

/// Throws DeviceError, naming `purpose` and `advice`, if the backend lacks that much memory.
void require_memory(Backend& backend, double bytes, std::string_view purpose, std::string_view advice);

/// Fills a dense tensor of any dtype from the host.
void write(Backend& backend, const Tensor& tensor, std::span<const double> values);
/// Fills a dense i64 tensor from the host.
void write_indices(Backend& backend, const Tensor& tensor, std::span<const Index> values);
/// A tensor's values: column by column, then matrix by matrix. Waits for the device.
std::vector<double> read(Backend& backend, const Tensor& tensor);

}  // namespace tapegp
