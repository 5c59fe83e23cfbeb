#ifndef GRAFT_TESTS_SUPPORT_TABLE_WRITER_H_
#define GRAFT_TESTS_SUPPORT_TABLE_WRITER_H_

#include <map>
#include <string>

namespace graft {

// The bytes of a LevelDB table.
std::string SerializeTable(const std::map<std::string, std::string>& entries);

}  // namespace graft

#endif  // GRAFT_TESTS_SUPPORT_TABLE_WRITER_H_
