#include <algorithm>

#include <tapegp/engine/arena.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/engine/vectors.hpp>

namespace tapegp {
namespace {

constexpr Index alignment = 256;
constexpr Index smallest_block = Index{64} << 10;
constexpr Index largest_shared_block = Index{8} << 20;

template <class T>
void upload_all(Backend& backend, const Tensor& tensor, std::span<const T> values) {
  require(tensor.dense() && size_of(tensor.dtype()) == sizeof(T), "only a dense tensor can be written");
  require(std::ssize(values) == tensor.size(), "{} values do not fill a tensor of {}", values.size(),
          tensor.shape());
  if (!values.empty()) backend.upload(tensor.data(), values.data(), tensor.bytes());
}

}  // namespace

Tensor Arena::allocate(Shape shape, DType dtype) {
  require(shape.rows >= 0 && shape.cols >= 0 && shape.batch >= 0, "a tensor cannot have the shape {}", shape);
  const double bytes_unrounded = static_cast<double>(shape.rows) * static_cast<double>(shape.cols) *
                                 static_cast<double>(shape.batch) * static_cast<double>(size_of(dtype));
  require<DeviceError>(bytes_unrounded < 0x1p53, "a tensor of {} would not fit in any memory", shape);
  const Index bytes = round_up(static_cast<Index>(bytes_unrounded), alignment);

  auto block = std::ranges::find_if(blocks_, [&](const Block& b) { return b.size - b.used >= bytes; });
  if (block == blocks_.end()) {
    const Index size = std::max(bytes, std::clamp(reserved_bytes(), smallest_block, largest_shared_block));
    require_memory(*backend_, static_cast<double>(size), "a tensor", "use fewer rows at a time");
    block = blocks_.insert(block, {{static_cast<std::byte*>(backend_->allocate(size)), {backend_}}, size, 0});
  }
  std::byte* data = block->memory.get() + block->used;
  history_.push_back({static_cast<std::size_t>(block - blocks_.begin()), bytes});
  block->used += bytes;
  return {data, dtype, shape};
}

Tensor Arena::allocate_padded(Shape shape, DType dtype) {
  if (shape.cols <= 1 || shape.rows < 64) return allocate(shape, dtype);
  const Index line = 64 / size_of(dtype);
  const Index lines = ceil_div(shape.rows, line);
  return allocate({(lines % 16 == 0 ? lines + 1 : lines) * line, shape.cols, shape.batch}, dtype)
      .row_range(0, shape.rows);
}

Tensor Arena::zeros(Shape shape, DType dtype) {
  const Tensor tensor = allocate(shape, dtype);
  // An integer zero has the bits of a double one.
  backend_->map(Tensor(tensor.data(), dtype == DType::i64 ? DType::f64 : dtype, shape), Formula::copy, {0.0});
  return tensor;
}

Tensor Arena::copy_of(std::span<const double> values, Shape shape, DType dtype) {
  const Tensor tensor = allocate(shape, dtype);
  write(*backend_, tensor, values);
  return tensor;
}

void Arena::rewind_to(std::size_t mark) {
  for (; history_.size() > mark; history_.pop_back())
    blocks_[history_.back().block].used -= history_.back().bytes;
}

Index Arena::reserved_bytes() const {
  Index total = 0;
  for (const Block& block : blocks_) total += block.size;
  return total;
}

void require_memory(Backend& backend, double bytes, std::string_view purpose, std::string_view advice) {
  if (bytes < 64e6) return;  // asking would cost more than small work does
  const auto available = static_cast<double>(backend.available_bytes());
  require<DeviceError>(bytes <= available, "{} needs {:.2f} GB of memory, but {:.2f} GB are available; {}",
                       purpose, bytes / 1e9, available / 1e9, advice);
}

void write(Backend& backend, const Tensor& tensor, std::span<const double> values) {
  if (tensor.dtype() == DType::f64) return upload_all(backend, tensor, values);
  with_number(tensor.dtype(), [&]<class T>(T) {
    upload_all<T>(backend, tensor, std::vector<T>(values.begin(), values.end()));
  });
}

void write_indices(Backend& backend, const Tensor& tensor, std::span<const Index> values) {
  require(tensor.dtype() == DType::i64, "indices need a tensor of dtype i64");
  upload_all(backend, tensor, values);
}

std::vector<double> read(Backend& backend, const Tensor& tensor) {
  std::vector<double> values;
  if (tensor.size() == 0) return values;
  Arena arena(backend);
  Tensor dense = tensor;
  if (!tensor.dense()) {
    require(tensor.dtype() != DType::i64, "only dense indices can be read");
    dense = arena.allocate(tensor.shape(), tensor.dtype());
    backend.map(dense, Formula::copy, {tensor});
  }
  with_number(tensor.dtype(), [&]<class T>(T) {
    std::vector<T> stored = filled<T>(tensor.size());
    backend.download(stored.data(), dense.data(), dense.bytes());
    if constexpr (std::is_same_v<T, double>) {
      values = std::move(stored);
    } else {
      values.assign(stored.begin(), stored.end());
    }
  });
  return values;
}

}  // namespace tapegp
