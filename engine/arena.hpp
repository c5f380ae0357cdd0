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
  explicit Arena(Backend& backend) : backend_(&backend) {}

  [[nodiscard]] Backend& backend() const { return *backend_; }

  /// A dense tensor with unspecified contents.
  Tensor allocate(Shape shape, DType dtype);
  Tensor zeros(Shape shape, DType dtype);
  /// A tensor of the given values: column by column, then matrix by matrix.
  Tensor copy_of(std::span<const double> values, Shape shape, DType dtype);

  /// Ends the life of every tensor, and keeps the memory for the next ones.
  void rewind();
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

  Backend* backend_;
  std::vector<Block> blocks_;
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
