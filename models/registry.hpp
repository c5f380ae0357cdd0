// The built-in parts of models, by the names that presets and model files know them by.
#pragma once

#include <tapegp/models/component.hpp>
#include <tapegp/models/inference/inference.hpp>

namespace tapegp {

// Each throws InputError for an unknown name.

InferenceRecipe inference_named(std::string_view name);
SharedComponent load_component(Archive archive, const Loading& loading);

}  // namespace tapegp
