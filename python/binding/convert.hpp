// Between Python's values and the library's.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <sstream>

#include <tapegp/report/fit_report.hpp>
#include <tapegp/report/progress_bar.hpp>
#include <tapegp/tapegp.hpp>

namespace tapegp::python {

namespace nb = nanobind;

// Views of numpy's arrays.
using Matrix = nb::ndarray<const double, nb::ndim<2>, nb::device::cpu>;
using Strided = nb::ndarray<const double, nb::ndim<1>, nb::device::cpu>;
template <class T = double>
using Vector = nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

inline MatrixView view(const Matrix& x) {
  return {x.data(), static_cast<Index>(x.shape(0)), static_cast<Index>(x.shape(1)), x.stride(0), x.stride(1)};
}
template <class T>
std::span<const T> view(const Vector<T>& values) {
  return {values.data(), values.size()};
}
template <class T>
std::span<const T> view(const std::optional<Vector<T>>& values) {
  return values ? view(*values) : std::span<const T>();
}

/// numpy takes the values over. With `columns` it is a matrix, whose values stand row after row.
template <class T>
nb::object array(std::vector<T> values, std::optional<Index> columns = {}) {
  auto* const kept = new std::vector<T>(std::move(values));
  const nb::capsule owner(kept, [](void* vector) noexcept { delete static_cast<std::vector<T>*>(vector); });
  kept->reserve(1);  // so that even an empty one has an address
  const auto width = static_cast<std::size_t>(columns.value_or(1));
  const std::array shape{kept->size() / std::max<std::size_t>(1, width), width};
  return nb::cast(nb::ndarray<nb::numpy, T>(kept->data(), columns ? 2 : 1, shape.data(), owner));
}

nb::object side_by_side(std::span<const MatrixView> columns);

/// (ends, quantiles, exceedances, warning). The ends have two columns for each output. In their place, sets
/// have a flag for each class, row after row.
nb::tuple to_python(Intervals intervals);

/// A frame that keeps alive what it views.
struct HeldFrame {
  Frame frame;
  std::vector<Strided> arrays;
  std::vector<nb::tuple> texts;
};

/// Gathers the pieces of a table of results.
class Results {
 public:
  UseResults collector();
  /// An array or a list of text under each name.
  nb::dict to_python() &&;

 private:
  std::vector<ResultColumn> columns_;
};

/// With the library's options as Python's keywords.
std::string spelled(const std::string& message);
Notes spelled(Notes notes);

/// Throws what a handler of a signal raises, such as KeyboardInterrupt. Call it without the GIL.
void check_signals();
/// Throws what such a handler raised while the progress bar was drawn.
void raise_deferred();

/// While it lives, this thread does not hold the GIL.
class Released {
 public:
  Released() : state_(PyEval_SaveThread()) {}
  Released(const Released&) = delete;
  Released& operator=(const Released&) = delete;
  ~Released();

 private:
  PyThreadState* state_;
};

/// Other threads run meanwhile, and Ctrl-C stops it.
template <class Work>
auto without_gil(const Work& work) {
  auto result = [&] {
    const Released released;
    const Interruption interruption(check_signals);
    return work();
  }();
  raise_deferred();
  return result;
}

/// On sys.stderr, or if it is not shown, nowhere.
ProgressBar progress_bar(std::size_t runs, bool is_shown);

/// Pickles it as its model file.
template <class Class, class Load>
void pickle_as_file(Class&& bound, Load load) {
  using Value = std::remove_reference_t<Class>::Type;
  bound.def("__getstate__", [](const Value& value) {
    std::ostringstream stream;
    save(stream, value);
    return nb::bytes(stream.view().data(), stream.view().size());
  });
  bound.def("__setstate__", [load](Value& value, const nb::bytes& state) {
    std::istringstream stream(std::string(state.c_str(), state.size()));
    new (&value) Value(load(stream));
  });
  bound.def("save", [](const Value& value, const std::string& path) { save(path, value); });
}

// The parts of the module.
void bind_frames(nb::module_& module);
void bind_models(nb::module_& module);
void bind_calibrators(nb::module_& module);
void bind_tasks(nb::module_& module);

}  // namespace tapegp::python
