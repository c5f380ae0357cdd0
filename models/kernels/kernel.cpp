// Kernels made of other kernels.
#include <algorithm>

#include <tapegp/data/dataset.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/models/kernels/kernel.hpp>

namespace tapegp {
namespace {

using Owned = std::unique_ptr<Kernel>;

Owned make(const KernelRecipe& recipe, Parameters& parameters, const KernelInputs& inputs) {
  require<OptionError>(recipe != nullptr, "a kernel is empty; give one, such as rbf()");
  return recipe(parameters, inputs);
}

std::string joined(const Kernel& left, char sign, const Kernel& right, std::span<const Index> columns) {
  const std::string first = left.expression(columns);
  const std::string second = right.expression(columns);
  return first.empty() || second.empty() ? "" : fmt::format("({} {} {})", first, sign, second);
}

class Sum final : public Kernel {
 public:
  Sum(Owned left, Owned right) : left_(std::move(left)), right_(std::move(right)) {}

  [[nodiscard]] Var matrix(Var a, Var b) const override {
    return right_->add_matrix(left_->matrix(a, b), a, b);
  }
  [[nodiscard]] Var gram(Var a) const override { return right_->add_gram(left_->gram(a), a); }
  [[nodiscard]] Var diagonal(Var a) const override { return left_->diagonal(a) + right_->diagonal(a); }
  [[nodiscard]] std::string expression(std::span<const Index> columns) const override {
    return joined(*left_, '+', *right_, columns);
  }

 private:
  Owned left_, right_;
};

class Product final : public Kernel {
 public:
  Product(Owned left, Owned right) : left_(std::move(left)), right_(std::move(right)) {}

  [[nodiscard]] Var matrix(Var a, Var b) const override { return left_->matrix(a, b) * right_->matrix(a, b); }
  [[nodiscard]] Var gram(Var a) const override { return left_->gram(a) * right_->gram(a); }
  [[nodiscard]] Var diagonal(Var a) const override { return left_->diagonal(a) * right_->diagonal(a); }
  [[nodiscard]] std::string expression(std::span<const Index> columns) const override {
    return joined(*left_, '*', *right_, columns);
  }

 private:
  Owned left_, right_;
};

class OnColumns final : public Kernel {
 public:
  OnColumns(std::vector<Index> inputs, std::vector<Index> columns, Owned kernel)
      : inputs_(std::move(inputs)), columns_(std::move(columns)), kernel_(std::move(kernel)) {}

  [[nodiscard]] Var matrix(Var a, Var b) const override { return kernel_->matrix(pick(a), pick(b)); }
  [[nodiscard]] Var gram(Var a) const override { return kernel_->gram(pick(a)); }
  [[nodiscard]] Var diagonal(Var a) const override { return kernel_->diagonal(pick(a)); }
  [[nodiscard]] Var add_matrix(const Consumable& onto, Var a, Var b) const override {
    return kernel_->add_matrix(onto, pick(a), pick(b));
  }
  [[nodiscard]] Var add_gram(const Consumable& onto, Var a) const override {
    return kernel_->add_gram(onto, pick(a));
  }
  [[nodiscard]] std::string expression(std::span<const Index> outer) const override {
    std::vector<Index> columns;
    for (const Index input : inputs_) columns.push_back(outer.empty() ? input : outer[input]);
    return kernel_->expression(columns);
  }

 private:
  [[nodiscard]] Var pick(Var points) const {
    Var picked;
    for (Index first = 0, count = 1; first < std::ssize(columns_);
         first += count) {  // a run of neighbours at a time
      for (count = 1;
           first + count < std::ssize(columns_) && columns_[first + count] == columns_[first] + count;)
        ++count;
      const Var run = block(points, 0, columns_[first], points.rows(), count);
      picked = picked ? side_by_side(picked, run) : run;
    }
    return picked;
  }

  std::vector<Index> inputs_, columns_;
  Owned kernel_;
};

}  // namespace

std::vector<Index> KernelInputs::input_starts() const {
  const Index count = std::ssize(columns);
  return places_where(count + 1, [&](Index j) { return j == count || !columns[j].continues_input; });
}

KernelRecipe operator+(KernelRecipe left, KernelRecipe right) {
  return
      [left = std::move(left), right = std::move(right)](Parameters& parameters, const KernelInputs& inputs) {
        Owned first = make(left, parameters, inputs);
        KernelInputs term = inputs;
        term.is_factor = false;  // in a product, one scale is redundant, but not the terms' ratio
        return std::make_unique<Sum>(std::move(first), make(right, parameters, term));
      };
}

KernelRecipe operator*(KernelRecipe left, KernelRecipe right) {
  return
      [left = std::move(left), right = std::move(right)](Parameters& parameters, const KernelInputs& inputs) {
        Owned first = make(left, parameters, inputs);
        return std::make_unique<Product>(
            std::move(first),
            make(right, parameters,
                 {.columns = inputs.columns, .are_features = inputs.are_features, .is_factor = true}));
      };
}

KernelRecipe on_columns(std::vector<Index> columns, KernelRecipe kernel) {
  require<OptionError>(!columns.empty(), "a kernel needs at least one column");
  return [columns = std::move(columns), kernel = std::move(kernel)](Parameters& parameters,
                                                                    const KernelInputs& inputs) {
    KernelInputs chosen = inputs;
    const std::vector<Index> starts = inputs.input_starts();
    const Index count = std::ssize(starts) - 1;
    std::vector<Index> places;
    for (const Index column : columns) {
      require<OptionError>(column >= 0 && column < count,
                           "a kernel asks for the column at index {} (number {}), but its points have "
                           "indices 0 to {} (numbers 1 to {})",
                           column, column + 1, count - 1, count);
      extend(places, index_range(starts[column], starts[column + 1] - starts[column]));
    }
    chosen.columns = picked(inputs.columns, places);
    return std::make_unique<OnColumns>(columns, places, make(kernel, parameters, chosen));
  };
}

}  // namespace tapegp
