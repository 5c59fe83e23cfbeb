// Options that name an input by its key, in a graph that keeps its own names.
#ifndef GRAFT_OPTIMIZERS_MODEL_INPUT_KEYS_H_
#define GRAFT_OPTIMIZERS_MODEL_INPUT_KEYS_H_

#include <map>
#include <string>
#include <vector>

#include "graph/input_shape.h"
#include "proto/meta_graph.pb.h"

namespace graft {

// A key stands for the input of that key in every signature. Any other name
// stands for itself.
class InputKeys {
 public:
  explicit InputKeys(const MetaGraphDef& meta);

  // Whether `name` is the key or the tensor of an input.
  bool Has(const std::string& name) const;
  std::vector<std::string> Tensors(const std::string& name) const;

  // A named size relates the inputs of one signature only, since no call has
  // those of another.
  std::vector<InputShape> Translate(
      const std::vector<InputShape>& shapes) const;

  template <typename Value>
  std::map<std::string, Value> Translate(
      const std::map<std::string, Value>& by_name) const {
    std::map<std::string, Value> by_tensor;
    for (const auto& [name, value] : by_name) {
      for (const std::string& tensor : Tensors(name)) by_tensor[tensor] = value;
    }
    return by_tensor;
  }

 private:
  std::map<std::string, std::vector<std::string>> tensors_;  // By key.
  // By node, the number of the first signature that has it.
  std::map<std::string, int> owners_;
};

}  // namespace graft

#endif  // GRAFT_OPTIMIZERS_MODEL_INPUT_KEYS_H_
