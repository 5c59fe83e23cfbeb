// The decoder's short cuts must not show in what it accepts or gives.

#include <string>

#include "absl/strings/str_cat.h"
#include "google/protobuf/stubs/logging.h"
#include "graph/io/codec/file_window.h"
#include "gtest/gtest.h"
#include "proto/meta_graph.pb.h"
#include "tests/graph/io/like_protobuf.h"

namespace graft {
namespace {

using namespace std::string_literals;

std::string Node(const std::string& fields) { return Field(1, fields); }

std::string Attr(const std::string& name, const std::string& value) {
  return Field(5, Field(1, name) + Field(2, value));
}

// Sizes 3 and -1.
std::string Shape() {
  return Field(2, "\x08\x03") +
         Field(2, "\x08" + std::string(9, '\xFF') + "\x01");
}

std::string Weights(size_t bytes) {
  return Field(
      8, "\x08\x01" + Field(2, Shape()) + Field(4, std::string(bytes, 'w')));
}

// A node with each field that has a short cut, and some that have none.
std::string Fields(size_t weight_bytes) {
  return Field(1, "scope/a_long_name") + Field(2, "Const") + Field(3, "^x") +
         Field(4, "/cpu:0") + Attr("T", "\x30\x01") +
         Attr("N", "\x18\x85\x01") + Attr("b", "\x28\x01") +
         Attr("s", Field(2, "\xFF")) + Attr("value", Weights(weight_bytes)) +
         Attr("list",
              Field(1, Field(2, "a") + Field(7, Shape()) + Field(3, "\x01"))) +
         Attr("_class", Field(1, Field(2, "loc:@x"))) +
         Field(6, Field(1, "old"));
}

TEST(Decoder, PacksNodesThatDifferInOneWay) {
  const std::string usual =
      Field(2, "Neg") + Attr("T", "\x30\x01") + Attr("a", "");
  const std::string group = Field(1, Field(2, "loc:@a"));
  const std::string other_group = Field(1, Field(2, "loc:@b"));
  const std::string value_first =
      Field(5, Field(2, other_group) + Field(1, "_class"));
  std::string graph;
  for (const std::string& fields :
       {""s, Field(1, "a"), Field(1, "a") + Field(1, "renamed"),
        Field(1, "caf\xC3\xA9"), Field(3, "a") + Field(3, "^b"),
        Field(2, "Abs"), Field(4, "/cpu:0"), Attr("T", "\x30\x02"),
        Attr("_class", group), Attr("_class", other_group),
        Attr("_class", group) + Attr("_class", other_group),
        Attr("_class", group) + value_first,
        value_first + Attr("_class", group),
        Attr("_class", group) + Attr("_b", "") + Attr("_d", ""),
        Attr("_classes", group), Attr("_class", group) + Field(15, "unknown"),
        Attr("_class", group) + "\x08\x01"}) {
    graph += Node(usual + fields) + Node(fields + usual);
  }
  ExpectLikeProtobuf(graph + Field(4, "\x08\x07") + graph, true);
}

TEST(Decoder, AgreesOnEveryChangeOfOneByte) {
  const google::protobuf::LogSilencer about_utf8;
  // The second is too large for the window, and so is decoded from the file.
  for (const size_t weight_bytes : {size_t{3}, FileWindow::kSize}) {
    const std::string intact =
        Node(Fields(weight_bytes)) + Field(4, "\x08\x07");
    int accepted = 0;
    for (size_t at = 0; at < intact.size(); ++at) {
      if (intact[at] == 'w' && intact[at - 1] == 'w') continue;
      SCOPED_TRACE(absl::StrCat("byte ", at, " of ", intact.size()));
      ReadsLikeProtobuf(intact.substr(0, at));
      for (const int flipped : {0x01, 0x02, 0x08, 0x10, 0x80}) {
        std::string bytes = intact;
        bytes[at] = static_cast<char>(bytes[at] ^ flipped);
        accepted += ReadsLikeProtobuf(bytes) ? 1 : 0;
      }
    }
    EXPECT_GT(accepted, 100);
  }
}

TEST(Decoder, AgreesOnUnusualEncodings) {
  for (const std::string& fields : {
           Attr("a", Weights(4)) + Attr("a", Field(8, "\x08\x03")),
           Attr("a",
                Weights(4) + "\x18\x01" + Weights(2) + Field(8, "\x08\x03")),
           Attr("a", "\x30" + std::string(9, '\xFF') + "\x01"),
           Attr("a", "\x28\x80\x80\x80\x80\x10"),
           Attr("", ""),
           Field(5, Field(2, "\x18\x01") + Field(1, "a")),
           Field(5, Field(1, "a") + Field(2, "\x18\x01") + Field(1, "b")),
           Field(5, Field(1, "a")) + Field(5, ""),
           Field(3, "a") + Field(3, "größe") + Field(3, "c") + Attr("ü", ""),
           Field(1, "first") + Field(99, "new") + Field(1, "last"),
           "\x0A\x81\x80\x80\x80\x00x"s,
           "\x8A\x00\x01x"s,
       }) {
    ExpectLikeProtobuf(Node(fields), true);
  }
  ExpectLikeProtobuf(Node("\x0A\x81\x80\x80\x80\x80\x00x"s), false);
}

TEST(Decoder, AgreesOnFieldsAroundTheSizeOfItsWindow) {
  for (size_t size = FileWindow::kSize - 48; size < FileWindow::kSize + 4;
       ++size) {
    const std::string text(size, 't');
    ExpectLikeProtobuf(Node(Field(1, text) + Fields(4)) + Node(Attr(text, "")) +
                           Node(Attr("s", Field(2, text))) + Node(Fields(size)),
                       true);
  }
}

TEST(Decoder, FindsTheGraphsOfASavedModel) {
  const std::string function = Field(1, Field(1, "f")) +
                               Field(3, Fields(20'000)) +
                               Field(4, Field(1, "y"));
  const std::string graph = Node(Fields(20'000)) + Field(2, Field(1, function));
  const std::string meta = Field(1, Field(4, "serve")) + Field(2, graph) +
                           Field(3, Field(1, "file"));
  EXPECT_TRUE(ReadsLikeProtobuf<MetaGraphDef>(meta));
  const std::string model = "\x08\x01" + Field(2, meta) + Field(2, meta);
  EXPECT_TRUE(ReadsLikeProtobuf<SavedModel>(model));
  EXPECT_FALSE(ReadsLikeProtobuf<SavedModel>(model.substr(0, 30'000)));
}

TEST(Decoder, CountsAnAttributesEntryAsNesting) {
  for (const int innermost : {kMaxNesting, kMaxNesting + 1}) {
    // A node, an entry and its value; then a function, an entry and a value.
    std::string value;
    for (int depth = innermost; depth > 3; --depth) {
      value = Field(depth % 3 == 1 ? 10 : 2, value);
    }
    ExpectLikeProtobuf(Node(Attr("f", value)), innermost == kMaxNesting);
  }
}

}  // namespace
}  // namespace graft
