#include "convert.hpp"

#include <fmt/format.h>

#include <thread>
#include <utility>

#include <tapegp/engine/vectors.hpp>
#include <tapegp/io/cells.hpp>
#include <tapegp/report/spelling.hpp>

namespace tapegp::python {
namespace {

unsigned long main_thread = 0;
thread_local std::exception_ptr deferred;

/// As Python exits, it ends a thread that asks for the GIL by unwinding its stack, which in C++ would abort
/// the process. Such a thread waits for the end instead, as from Python 3.14 on.
template <class Ask>
[[gnu::noinline]] void ask_for_gil(const Ask& ask) {
  struct Wait {
    ~Wait() {
      while (is_unwinding)
        std::this_thread::sleep_for(std::chrono::hours(1));  // NOLINT(bugprone-infinite-loop)
    }
    bool is_unwinding = true;
  } wait;
  ask();
  wait.is_unwinding = false;
}

std::string keyword(std::string_view name, std::string_view value) {
  // scikit-learn gives some of the library's names another meaning.
  static const std::map<std::string_view, std::string_view> renamed{{"score", "conformal_score"},
                                                                    {"subject", "subjects"},
                                                                    {"target", "y"},
                                                                    {"transform", "target_transform"}};
  const std::string_view own = renamed.contains(name) ? renamed.at(name) : name;
  if (value.empty()) return fmt::format("`{}`", own);
  const std::optional<double> number = number_in(value);
  if (!number) return fmt::format("`{}='{}'`", own, value);
  if (name == "ignore" || name == "input" || name == "text")
    return fmt::format("`{}=[{}]`", own, *number - 1);  // from 0
  return name.ends_with("missing") ? fmt::format("`{}=[{}]`", own, value)
                                   : fmt::format("`{}={}`", own, value);
}

void write_to_stderr(std::string_view text) {
  PyGILState_STATE state{};
  ask_for_gil([&] { state = PyGILState_Ensure(); });
  try {
    const nb::object stream = nb::module_::import_("sys").attr("stderr");
    stream.attr("write")(text);
    stream.attr("flush")();
  } catch (const nb::python_error& error) {
    // A closed or absent stream must not cost a fit. Anything else is from a handler of a signal.
    const bool is_of_stream = error.matches(PyExc_OSError) || error.matches(PyExc_ValueError) ||
                              error.matches(PyExc_AttributeError);
    if (!is_of_stream || error.matches(PyExc_TimeoutError)) deferred = std::current_exception();
  }
  PyGILState_Release(state);
}

}  // namespace

nb::object side_by_side(std::span<const MatrixView> columns) {
  std::vector<double> values = reserved(columns[0].rows * std::ssize(columns));
  for (Index i = 0; i < columns[0].rows; ++i) {
    for (const MatrixView& column : columns) values.push_back(column(i, 0));
  }
  return array(std::move(values), std::ssize(columns));
}

nb::tuple to_python(Intervals intervals) {
  std::vector<MatrixView> columns;
  for (const Intervals& own :
       intervals.by_output.empty() ? std::span(&intervals, 1) : std::span(intervals.by_output))
    columns.insert(columns.end(), {row_major(own.lower, 1), row_major(own.upper, 1)});
  const nb::object ends = intervals.sets.empty() ? side_by_side(columns) : array(std::move(intervals.sets));
  const auto arrays = [](std::vector<std::vector<double>>& several) {
    nb::list all;
    for (std::vector<double>& column : several) all.append(array(std::move(column)));
    return all;
  };
  return nb::make_tuple(ends, arrays(intervals.quantiles), arrays(intervals.exceedances),
                        spelled(intervals.warning));
}

UseResults Results::collector() {
  return [this](const ResultTable& piece, Index rows) {
    std::vector<ResultColumn> more = piece.columns(rows);
    if (columns_.empty()) return columns_.swap(more);
    for (std::size_t j = 0; j < more.size(); ++j) {
      extend(columns_[j].numbers, more[j].numbers);
      extend(columns_[j].text, more[j].text);
    }
  };
}

nb::dict Results::to_python() && {
  nb::dict all;
  for (auto& [name, holds, numbers, text] : columns_) {
    // A row that is not data has no count, which only a real number can show.
    const bool is_whole = holds == ResultColumn::Holds::counts &&
                          std::ranges::none_of(numbers, [](double n) { return std::isnan(n); });
    all[name.c_str()] = holds == ResultColumn::Holds::text ? nb::cast(text)
                        : is_whole ? array(std::vector<Index>(numbers.begin(), numbers.end()))
                                   : array(std::move(numbers));
  }
  return all;
}

std::string spelled(const std::string& message) { return respelled(message, keyword); }

Notes spelled(Notes notes) {
  for (std::string& note : notes) note = spelled(note);
  return notes;
}

Released::~Released() {
  ask_for_gil([&] { PyEval_RestoreThread(state_); });
}

void raise_deferred() {
  if (deferred) std::rethrow_exception(std::exchange(deferred, nullptr));
}

void check_signals() {
  raise_deferred();
  // No other thread gets signals, and one that took the GIL as Python exits would be killed.
  if (PyThread_get_thread_ident() != main_thread) return;
  const nb::gil_scoped_acquire held;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

ProgressBar progress_bar(std::size_t runs, bool is_shown) {
  return {runs, is_shown ? Write(write_to_stderr) : [](std::string_view) {}, true};
}

void bind_frames(nb::module_& module) {
  main_thread =
      nb::cast<unsigned long>(nb::module_::import_("threading").attr("main_thread")().attr("ident"));
  nb::class_<HeldFrame>(module, "Frame")
      .def("__init__", [](HeldFrame* held, const std::string& name) { new (held) HeldFrame{{.name = name}}; })
      .def("add_numbers",
           [](HeldFrame& held, const std::string& name, const Strided& values, bool are_seconds) {
             held.arrays.push_back(values);
             held.frame.columns.push_back(
                 {name,
                  are_seconds ? FrameColumn::Holds::seconds : FrameColumn::Holds::numbers,
                  {values.data(), static_cast<Index>(values.size()), 1, values.stride(0), 1}});
           })
      .def("add_text", [](HeldFrame& held, const std::string& name, const nb::tuple& cells) {
        held.texts.push_back(cells);
        FrameColumn column{name, FrameColumn::Holds::text};
        column.cells.reserve(cells.size());
        for (const nb::handle cell : cells) column.cells.push_back(nb::cast<std::string_view>(cell));
        held.frame.columns.push_back(std::move(column));
      });
}

}  // namespace tapegp::python
