#include <zlib.h>

#include <filesystem>
#include <sstream>

#include "fuzz/targets.hpp"
#include "support.hpp"

namespace tapegp::testing {
namespace {

template <class AnyModel>
std::string bytes_of(const AnyModel& model) {
  const TemporaryFile file;
  save(file.path, model);
  return contents_of(file.path);
}

std::string mutated(std::string bytes, Random& random) {
  constexpr std::string_view likely = "0123456789-.e,;\"\n \t#[]{}():+*";
  for (Index changes = 1 + random.below(2); changes > 0; --changes) {
    const std::size_t place = random.below(std::ssize(bytes));
    const char byte =
        random.below(8) == 0 ? static_cast<char>(random.below(256)) : likely[random.below(likely.size())];
    bytes.replace(place, random.below(2), random.below(3), byte);
  }
  return bytes;
}

TEST_SUITE("model files") {
  TEST_CASE("a loaded model predicts bit for bit as before, and saves the same bytes") {
    const Dataset data = smooth_data(70);
    for (const ModelKind kind : every_kind) {
      for (const DType dtype : {DType::f64, DType::f32}) {
        ModelOptions options = quick(kind);
        options.dtype = dtype;
        options.mean = Mean::linear;
        options.warp = options.noise.head = options.noise.local_scale = dtype == DType::f64;
        options.kernel =
            on_columns({1, 0}, on_columns({1}, periodic()) * (constant() + linear({.ard = true}))) +
            matern52({.ard = true});
        const CalibratedModel model = fit(data.x(), data.y, options, {.score = Score::interval});
        const TemporaryFile file(bytes_of(model));
        const CalibratedModel loaded = load_calibrated_model(file.path, {.device = device()});
        CHECK(loaded.predict(data.x()).upper == model.predict(data.x()).upper);
        CHECK(loaded.model().parameters().get("noise") == model.model().parameters().get("noise"));
        CHECK(bytes_of(loaded) == bytes_of(fit(data.x(), data.y, options, {.score = Score::interval})));
        CHECK(error(load_table_model(file.path).predict(data).upper, model.predict(data.x()).upper) <
              (dtype == DType::f64 ? 1e-9 : 1e-2));
      }
    }
  }

  TEST_CASE("added rows, known noise and a kernel of one's own are kept") {
    struct Dot : Kernel {
      [[nodiscard]] Var matrix(Var a, Var b) const override { return matmul(a, transpose(b)); }
      [[nodiscard]] Var diagonal(Var a) const override { return sum_of_squares(a, Per::row); }
    };
    const Dataset data = smooth_data(30);
    const Dataset more = smooth_data(5, 2, 0.1, 2);
    ModelOptions options = quick(ModelKind::gp);
    options.kernel = rbf() + [](Parameters&, const KernelInputs&) { return std::make_unique<Dot>(); };
    const Model model = train({data.x(), data.y, Numbers(30, 0.3)}, options).with_rows({more.x(), more.y});
    const TemporaryFile file(bytes_of(model));
    CHECK(load_model(file.path, {.device = device(), .kernel = options.kernel}).predict(more.x()).sd ==
          model.predict(more.x()).sd);
    CHECK_FAILS(InputError, "give its recipe", load_model(file.path));
    CHECK_FAILS(InputError, "do not fit the kernel", load_model(file.path, {.kernel = constant()}));
    CHECK_FAILS(InputError, "not calibrated", load_calibrated_model(file.path, {.kernel = options.kernel}));
  }

  TEST_CASE("the scalers are saved") {
    const Model model = train(row_major(Numbers{100, 300}, 1), Numbers{1000, 3000},
                              {.model = ModelKind::gp,
                               .kernel = rbf({.lengthscale = {100}}),
                               .parameters = {{"noise", {.value = {0.25e6}}}},
                               .training = {.epochs = 0}});
    const Prediction p = load_model(TemporaryFile(bytes_of(model)).path, {.device = device()})
                             .predict(row_major(Numbers{300}, 1));
    CHECK_NEAR(p.mean[0], 2775.717311, 1e-6);
    CHECK_NEAR(p.latent_sd[0], 446.550051, 1e-6);
  }

  TEST_CASE("a truncated, corrupt, foreign or newer file is refused") {
    const std::string sound = contents_of("samples/model/gp.tgp");
    const auto load = [](std::string_view bytes) { return load_model(TemporaryFile(bytes).path); };
    for (std::size_t size = 8; size < sound.size(); size += size / 4)
      CHECK_FAILS(InputError, "truncated", load(sound.substr(0, size)));
    for (std::size_t place = 32; place < sound.size(); place += 97)
      CHECK_FAILS(InputError, "corrupt",
                  load(std::string(sound).replace(place, 1, 1, static_cast<char>(sound[place] ^ 1))));
    CHECK_FAILS(InputError, "corrupt", load(sound + "x"));
    CHECK_FAILS(InputError, "truncated", load(std::string(sound).replace(30, 1, "\x7F")));
    CHECK_FAILS(InputError, "not a tapegp model", load("a,b\n1,2\n"));
    CHECK_FAILS(InputError, "format version 9", load(std::string(sound).replace(8, 1, "\x09")));
  }

  TEST_CASE("a header that is nested without end is refused") {
    const std::string header = std::string(100'000, '[') + std::string(100'000, ']');
    const auto crc =
        static_cast<std::uint32_t>(crc32(0, reinterpret_cast<const Bytef*>(header.data()), header.size()));
    const std::array<std::uint64_t, 2> lengths{header.size(), 0};
    std::stringstream file;
    file << contents_of("samples/model/cross.tgp").substr(0, 12);
    file.write(reinterpret_cast<const char*>(&crc), sizeof(crc))
        .write(reinterpret_cast<const char*>(lengths.data()), sizeof(lengths));
    file << header;
    CHECK_FAILS(InputError, "nested too deeply", load_model(file));
  }

  TEST_CASE("mutated tables, kernels and models are read or refused") {
    Random random(1);
    for (const auto& [folder, attempt] :
         {std::pair("table", &try_table), {"kernel", &try_kernel}, {"model", &try_model}}) {
      std::vector<std::filesystem::path> samples(
          std::filesystem::directory_iterator(std::string("samples/") + folder), {});
      std::ranges::sort(samples);
      int accepted = 0;
      constexpr int trials = 600;
      for (const auto& sample : samples) CHECK(attempt(contents_of(sample)));
      for (int trial = 0; trial < trials; ++trial)
        accepted += attempt(mutated(contents_of(samples[trial % samples.size()]), random)) ? 1 : 0;
      CHECK(accepted > 10);
      CHECK(accepted < trials - 10);
    }
  }
}

}  // namespace
}  // namespace tapegp::testing
