# Builds the example against an unpacked release archive:
#
#   cmake -S examples/runtime -B build -DCMAKE_PREFIX_PATH=/path/to/graft
#   cmake --build build
cmake_minimum_required(VERSION 3.16)
project(runtime LANGUAGES CXX)

find_package(Graft 0.1 REQUIRED)

add_executable(runtime runtime.cc)
target_link_libraries(runtime PRIVATE Graft::graft)
