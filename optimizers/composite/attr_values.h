// What the checks of a composite need to know about attribute values.
#ifndef GRAFT_OPTIMIZERS_COMPOSITE_ATTR_VALUES_H_
#define GRAFT_OPTIMIZERS_COMPOSITE_ATTR_VALUES_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "graph/attrs.h"

namespace graft::composite {

// Null if `signature` has no attribute `name`.
const OpDef::AttrDef* FindDeclaration(const OpDef& signature,
                                      absl::string_view name);

// The items of a list of strings, numbers, bools or types; else the value.
std::vector<AttrValue> ItemsOf(const AttrValue& value);

// Short, for a message: 'relu', float32, [1, 2].
std::string Describe(const AttrValue& value);

// Equal exactly for equal ops and attributes, and the same on every run.
std::string KeyOf(const std::string& op, const AttrMap& attrs);

// Checks the kind, the allowed values and the minimum.
absl::Status CheckValue(const AttrValue& value, const OpDef::AttrDef& attr);

// Plausible values for trying out a body. `choice` picks among types, and
// `count` among numbers and lengths.
inline constexpr int kSampleChoices = 6;
inline constexpr int kSampleCounts = 9;
AttrValue SampleValue(const OpDef::AttrDef& attr, int choice, int count);

}  // namespace graft::composite

#endif  // GRAFT_OPTIMIZERS_COMPOSITE_ATTR_VALUES_H_
