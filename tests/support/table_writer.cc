#include "tests/support/table_writer.h"

#include "leveldb/env.h"
#include "leveldb/table_builder.h"

namespace graft {
namespace {

struct StringFile : leveldb::WritableFile {
  leveldb::Status Append(const leveldb::Slice& data) override {
    bytes.append(data.data(), data.size());
    return {};
  }
  leveldb::Status Close() override { return {}; }
  leveldb::Status Flush() override { return {}; }
  leveldb::Status Sync() override { return {}; }

  std::string bytes;
};

}  // namespace

std::string SerializeTable(const std::map<std::string, std::string>& entries) {
  StringFile file;
  leveldb::TableBuilder builder(leveldb::Options(), &file);
  for (const auto& [key, value] : entries) builder.Add(key, value);
  builder.Finish();
  return file.bytes;
}

}  // namespace graft
