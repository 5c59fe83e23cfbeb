#include "optimizers/model/input_keys.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "graph/base/names.h"
#include "graph/io/saved_model.h"

namespace graft {

InputKeys::InputKeys(const MetaGraphDef& meta) {
  int number = 0;
  for (const std::string& signature : SignatureKeys(meta)) {
    TensorInfos inputs = meta.signature_def().at(signature).inputs();
    for (const SignatureTensor& input : TensorsOf(inputs)) {
      const std::string tensor = WithoutPort0(*input.name);
      std::vector<std::string>& tensors = tensors_[input.key];
      if (std::ranges::count(tensors, tensor) == 0) tensors.push_back(tensor);
      owners_.emplace(tensor, number);
    }
    ++number;
  }
}

bool InputKeys::Has(const std::string& name) const {
  return tensors_.contains(WithoutPort0(name)) ||
         owners_.contains(WithoutPort0(name));
}

std::vector<std::string> InputKeys::Tensors(const std::string& name) const {
  const auto found = tensors_.find(WithoutPort0(name));
  return found == tensors_.end() ? std::vector{name} : found->second;
}

std::vector<InputShape> InputKeys::Translate(
    const std::vector<InputShape>& shapes) const {
  std::vector<InputShape> translated;
  for (const InputShape& shape : shapes) {
    for (const std::string& tensor : Tensors(shape.node)) {
      translated.push_back({tensor, shape.sizes});
      const auto owner = owners_.find(WithoutPort0(tensor));
      if (owner == owners_.end() || owner->second == 0) continue;
      for (InputShape::Size& size : translated.back().sizes) {
        if (!size.symbol.empty()) {
          absl::StrAppend(&size.symbol, "_of_signature_", owner->second);
        }
      }
    }
  }
  return translated;
}

}  // namespace graft
