#pragma once

#include <cstddef>
#include <cstdint>

#ifdef __CUDACC__
#define TAPEGP_HOST_DEVICE __host__ __device__ __forceinline__
#else
#define TAPEGP_HOST_DEVICE [[gnu::always_inline]] inline
#endif

namespace tapegp {

using Index = std::int64_t;

enum class DType : std::uint8_t { f32, f64, i64 };

constexpr Index size_of(DType dtype) { return dtype == DType::f32 ? 4 : 8; }

/// Calls `work` with a float or a double, as `dtype` says.
template <class Work>
decltype(auto) with_real(DType dtype, const Work& work) {
  return dtype == DType::f32 ? work(float{}) : work(double{});
}

/// The same, with an Index for i64.
template <class Work>
void with_number(DType dtype, const Work& work) {
  dtype == DType::i64 ? work(Index{}) : with_real(dtype, work);
}

/// A batch of equally sized matrices.
struct Shape {
  Index rows = 1;
  Index cols = 1;
  Index batch = 1;

  [[nodiscard]] constexpr Index size() const { return rows * cols * batch; }
  friend bool operator==(const Shape&, const Shape&) = default;
};

/// The shape that both stretch to: along each axis the extents must be equal, or one of them 1.
Shape broadcast(Shape a, Shape b);

/// Distances between neighbours, in elements.
struct Strides {
  Index row = 0;
  Index col = 0;
  Index batch = 0;
};

/// Typed element access for loops. An axis of extent 1 has stride 0, so it broadcasts by itself.
template <class T>
struct Elements {
  T* data = nullptr;
  Strides strides;

  TAPEGP_HOST_DEVICE T& operator()(Index row, Index col = 0, Index batch = 0) const {
    return data[row * strides.row + col * strides.col + batch * strides.batch];
  }
};

/// A strided view of a batch of matrices in a backend's memory. An Arena owns that memory.
class Tensor {
 public:
  Tensor() = default;
  Tensor(void* data, DType dtype, Shape shape, Strides strides)
      : data_(static_cast<std::byte*>(data)), dtype_(dtype), shape_(shape), strides_(strides) {}
  /// Column-major, with no gaps.
  Tensor(void* data, DType dtype, Shape shape)
      : Tensor(data, dtype, shape, {1, shape.rows, shape.rows * shape.cols}) {}

  /// False for a default-constructed tensor, which stands for "none".
  explicit operator bool() const { return data_ != nullptr; }

  [[nodiscard]] void* data() const { return data_; }
  [[nodiscard]] DType dtype() const { return dtype_; }
  [[nodiscard]] Shape shape() const { return shape_; }
  [[nodiscard]] Strides strides() const { return strides_; }
  [[nodiscard]] Index rows() const { return shape_.rows; }
  [[nodiscard]] Index cols() const { return shape_.cols; }
  [[nodiscard]] Index batch() const { return shape_.batch; }
  [[nodiscard]] Index size() const { return shape_.size(); }
  [[nodiscard]] Index bytes() const { return size() * size_of(dtype_); }

  /// Whether each matrix is stored as BLAS wants it: columns contiguous and apart.
  [[nodiscard]] bool column_major() const {
    return (rows() <= 1 || strides_.row == 1) && (cols() <= 1 || strides_.col >= rows());
  }
  [[nodiscard]] bool dense() const {
    return column_major() && (cols() <= 1 || strides_.col == rows()) &&
           (batch() <= 1 || strides_.batch == rows() * cols());
  }

  [[nodiscard]] Tensor t() const {
    return {data_, dtype_, {cols(), rows(), batch()}, {strides_.col, strides_.row, strides_.batch}};
  }
  [[nodiscard]] Tensor diagonal() const {
    return {data_, dtype_, {rows(), 1, batch()}, {strides_.row + strides_.col, 0, strides_.batch}};
  }
  [[nodiscard]] Tensor block(Index row, Index col, Index row_count, Index col_count) const {
    return view(row * strides_.row + col * strides_.col, {row_count, col_count, batch()});
  }
  [[nodiscard]] Tensor row_range(Index first, Index count) const { return block(first, 0, count, cols()); }
  [[nodiscard]] Tensor col_range(Index first, Index count) const { return block(0, first, rows(), count); }
  /// One matrix of the batch. A batch of 1 serves every index.
  [[nodiscard]] Tensor matrix(Index index) const { return batch_range(index, 1); }
  [[nodiscard]] Tensor batch_range(Index first, Index count) const {
    return batch() == 1 ? *this : view(first * strides_.batch, {rows(), cols(), count});
  }

  template <class T>
  [[nodiscard]] Elements<T> elements() const {
    return {
        static_cast<T*>(data()),
        {rows() == 1 ? 0 : strides_.row, cols() == 1 ? 0 : strides_.col, batch() == 1 ? 0 : strides_.batch}};
  }

 private:
  [[nodiscard]] Tensor view(Index offset, Shape shape) const {
    return {data_ + offset * size_of(dtype_), dtype_, shape, strides_};
  }

  std::byte* data_ = nullptr;
  DType dtype_ = DType::f64;
  Shape shape_{0, 0, 0};
  Strides strides_;
};

/// A square tensor of which one triangle counts. The other is never read.
struct Triangular {
  Tensor matrix;
  bool lower = true;

  [[nodiscard]] Triangular t() const { return {matrix.t(), !lower}; }
};

constexpr Index ceil_div(Index count, Index size) { return (count + size - 1) / size; }
constexpr Index round_up(Index count, Index size) { return ceil_div(count, size) * size; }

}  // namespace tapegp
