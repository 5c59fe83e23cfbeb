// What a shape function sees of one node.
#ifndef GRAFT_SHAPE_INFERENCE_CONTEXT_H_
#define GRAFT_SHAPE_INFERENCE_CONTEXT_H_

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "graph/attrs.h"
#include "shape/shape.h"
#include "shape/symbols.h"

namespace graft {

class GraphShapes;
namespace internal {
class NodeDriver;
}  // namespace internal

// A shape function reads the inputs and sets what it can tell of the outputs,
// given that the op succeeds:
//
//   void MatMul(InferenceContext& c) {
//     const Shape a = c.InputWithRank(0, 2);
//     const Shape b = c.InputWithRank(1, 2);
//     c.Unify(a[1], b[0], "the inner sizes");
//     c.set_output(0, {a[0], b[1]});
//   }
//
// The context remembers the first mismatch and then discards the outputs. Every
// call still returns something usable, and an input or output that the node
// lacks is harmless, so a shape function needs no error paths.
//
// InferNode and GraphShapes make the contexts.
class InferenceContext {
 public:
  const OpDef& signature() const { return signature_; }
  const Attrs& attrs() const { return attrs_; }
  template <typename T>
  T attr(absl::string_view name) const {
    return attrs_.Get<T>(name);
  }
  int producer_version() const { return producer_version_; }
  Symbols& symbols() const { return symbols_; }

  // Inputs, as far as they are known already.

  int num_inputs() const { return static_cast<int>(inputs_.size()); }
  const TensorInfo& input(int i) const {
    return i >= 0 && i < num_inputs() ? *inputs_[i] : Unknown();
  }
  const Shape& shape(int i) const { return input(i).shape; }
  // Always has that rank.
  Shape InputWithRank(int i, int rank);
  // Has at least that rank, or an unknown one.
  Shape InputWithMinRank(int i, int rank);

  // Values of inputs. These calls ask the driver for what is missing.

  std::optional<Tensor> InputTensor(int i);
  // All elements of an integer or bool tensor.
  std::optional<Ints> InputInts(int i);
  // The only element.
  std::optional<int64_t> InputInt(int i);
  // The elements, known or not, if there are few and their number is known.
  std::optional<Dims> InputValues(int i);
  // The only element, as a size: unknown if it is negative.
  Dim InputSize(int i);
  // A vector of sizes, in which a negative one is unknown.
  Shape InputAsShape(int i);

  // Constraints. `what` is a plural for the message: "the inner sizes".

  // What is known of two sizes or shapes that must be equal.
  Dim Unify(Dim a, Dim b, absl::string_view what);
  Shape Unify(const Shape& a, const Shape& b);
  Shape Broadcast(const Shape& a, const Shape& b);
  // An axis in [-rank, rank) as one in [0, rank). None if `rank` is -1.
  std::optional<int> Axis(std::optional<int64_t> axis, int rank);
  // Reports a mismatch.
  template <typename... Parts>
  void Fail(const Parts&... parts) {
    if (ok()) mismatch_ = absl::StrCat(parts...);
  }
  bool ok() const { return mismatch_.empty(); }

  // Outputs. They start with their dtype, and otherwise unknown.

  int num_outputs() const { return static_cast<int>(outputs_.size()); }
  const TensorInfo& output(int i) const {
    return Has(i) ? outputs_[i] : Unknown();
  }
  void set_output(int i, Shape shape) {
    if (Has(i)) outputs_[i].shape = std::move(shape);
  }
  // Ignored unless the output turns out to be a tensor that has `values`.
  void set_values(int i, std::optional<Dims> values);
  void set_handle(int i, HandleData data);
  // The output is the tensor that `info` describes.
  void Forward(int i, const TensorInfo& info);

 private:
  friend class GraphShapes;
  friend class internal::NodeDriver;

  // What the function wanted of an input, and what a driver has found since.
  struct Request {
    bool wants_value = false;
    bool wants_shape = false;
    std::optional<Tensor> value;
  };

  // Refers to all its arguments. `requests` is empty, or has one for each
  // input.
  InferenceContext(const OpDef& signature, const Attrs& attrs,
                   int producer_version, Symbols& symbols,
                   absl::Span<const TensorInfo* const> inputs,
                   absl::Span<TensorInfo> outputs,
                   absl::Span<Request> requests = {})
      : signature_(signature),
        attrs_(attrs),
        producer_version_(producer_version),
        symbols_(symbols),
        inputs_(inputs),
        outputs_(outputs),
        requests_(requests) {}

  // To be called after the shape function. Returns ok().
  bool Finish();
  // Names the node, the mismatch and the shapes of the inputs.
  std::string Complaint(absl::string_view node_name) const;

  // Nothing known, not even a dtype.
  static const TensorInfo& Unknown();

  bool Has(int output) const { return output >= 0 && output < num_outputs(); }
  Request* RequestFor(int input);
  void Normalize(TensorInfo& output);

  const OpDef& signature_;
  Attrs attrs_;
  int producer_version_;
  Symbols& symbols_;
  absl::Span<const TensorInfo* const> inputs_;
  absl::Span<TensorInfo> outputs_;
  absl::Span<Request> requests_;
  std::string mismatch_;
};

}  // namespace graft

#endif  // GRAFT_SHAPE_INFERENCE_CONTEXT_H_
