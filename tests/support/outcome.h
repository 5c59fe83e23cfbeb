// Assertions on statuses, and messages written as text.
#ifndef GRAFT_TESTS_SUPPORT_OUTCOME_H_
#define GRAFT_TESTS_SUPPORT_OUTCOME_H_

#include <initializer_list>
#include <stdexcept>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "google/protobuf/text_format.h"
#include "gtest/gtest.h"

namespace graft {

// These throw on an error, which fails the test with the error's text.
inline void Must(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}
template <typename T>
T Must(absl::StatusOr<T> result) {
  Must(result.status());
  return *std::move(result);
}
template <typename Message>
Message FromText(const std::string& text) {
  Message message;
  if (google::protobuf::TextFormat::ParseFromString(text, &message)) {
    return message;
  }
  throw std::invalid_argument("cannot parse: " + text);
}

// Whether `status` is an error whose message has every one of `parts`.
inline testing::AssertionResult Fails(
    const absl::Status& status,
    std::initializer_list<absl::string_view> parts) {
  if (status.ok()) return testing::AssertionFailure() << "there is no error";
  for (const absl::string_view part : parts) {
    if (absl::StrContains(status.message(), part)) continue;
    return testing::AssertionFailure()
           << "\"" << part << "\" is not in \"" << status.message() << "\"";
  }
  return testing::AssertionSuccess();
}
template <typename T>
testing::AssertionResult Fails(const absl::StatusOr<T>& result,
                               std::initializer_list<absl::string_view> parts) {
  return Fails(result.status(), parts);
}

}  // namespace graft

#endif  // GRAFT_TESTS_SUPPORT_OUTCOME_H_
