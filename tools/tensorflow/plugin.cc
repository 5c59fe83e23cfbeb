// Makes Graft TensorFlow's optimizer for graphs on CPUs; see docs/plug-in.md.

#include <dlfcn.h>

#include <atomic>
#include <cstddef>
#include <cstdio>
#include <exception>
#include <memory>
#include <new>
#include <string>
#include <vector>

#include "tools/c/graft.h"
#include "tools/tensorflow/plugin_abi.h"

namespace graft {
namespace {

// TensorFlow's functions.
struct Host {
  tf::SetStatus* set_status;
  tf::MeasureNames* measure_preserved;
  tf::GetNames* get_preserved;
} host;

// Python does not load TensorFlow's symbols globally, so they are looked up in
// the library that holds the address `caller`.
bool FindHost(const void* caller) {
  Dl_info info = {};
  void* library = dladdr(caller, &info) != 0
                      ? dlopen(info.dli_fname, RTLD_NOW | RTLD_NOLOAD)
                      : nullptr;
  if (library == nullptr) library = RTLD_DEFAULT;  // It is the program itself.
  const auto find = [&]<typename Function>(Function*& function,
                                           const char* name) {
    function = reinterpret_cast<Function*>(dlsym(library, name));
    return function != nullptr;
  };
  return find(host.measure_preserved, "TF_GetNodesToPreserveListSize") &&
         find(host.get_preserved, "TF_GetNodesToPreserveList") &&
         find(host.set_status, "TF_SetStatus");
}

std::vector<std::string> PreservedNodes(const tf::Item* item,
                                        tf::Status* status) {
  int count = 0;
  size_t bytes = 0;
  host.measure_preserved(item, &count, &bytes, status);
  std::vector<char*> starts(count);
  std::vector<size_t> lengths(count);
  std::string storage(bytes, '\0');
  host.get_preserved(item, starts.data(), lengths.data(), count, storage.data(),
                     bytes, status);
  std::vector<std::string> names(count);
  for (int i = 0; i < count; ++i) names[i].assign(starts[i], lengths[i]);
  return names;
}

void LogUnchanged(const char* reason) {
  std::fprintf(stderr, "Graft leaves a graph as it is: %s\n", reason);
}

// TensorFlow makes one for each graph, and calls it twice.
class GraphOptimizer {
 public:
  // Returns whether it has set `result`.
  bool Optimize(const tf::Buffer& graph, const tf::Item* item,
                tf::Buffer& result, tf::Status* status) noexcept {
    if (has_failed_) return false;
    try {
      return Run(graph, PreservedNodes(item, status), result);
    } catch (const std::exception& exception) {
      return Fail(exception.what());
    }
  }

 private:
  bool Run(const tf::Buffer& graph, const std::vector<std::string>& preserved,
           tf::Buffer& result) {
    std::vector<const char*> names;
    names.reserve(preserved.size());
    for (const std::string& name : preserved) names.push_back(name.c_str());
    if (graft_job_run_step(job_.get(), graph.data, graph.size, names.data(),
                           names.size()) != GRAFT_OK) {
      return Fail(graft_job_error(job_.get()));
    }
    const char* bytes = nullptr;
    size_t size = 0;
    graft_job_get(job_.get(), GRAFT_GRAPH, &bytes, &size);
    // TensorFlow has parsed the bytes before the job runs again.
    if (size > 0) result = {bytes, size, nullptr};
    return size > 0;
  }

  bool Fail(const char* reason) {
    LogUnchanged(reason);
    has_failed_ = true;
    return false;
  }

  const std::unique_ptr<graft_job, void (*)(graft_job*)> job_ = {
      graft_job_new(), graft_job_free};
  bool has_failed_ = false;
};

void Optimize(void* self, const tf::Buffer* graph, const tf::Item* item,
              tf::Buffer* result, tf::Status* status) {
  *result = {graph->data, graph->size, nullptr};
  if (self != nullptr && !static_cast<GraphOptimizer*>(self)->Optimize(
                             *graph, item, *result, status)) {
    host.set_status(status, tf::kAborted, "unchanged");  // Saves parsing it.
  }
}

// TensorFlow ends the process if a device type gets a second optimizer. So if
// the plug-in is loaded again, it registers for a type that no device has.
const char* NextDeviceType() {
  static std::atomic<int> loads = 0;
  const int earlier = loads++;
  if (earlier == 0) return "CPU";
  return (new std::string("NONE_" + std::to_string(earlier)))->c_str();
}

// Grappler still prunes, inlines calls and lowers control flow, and runs the
// passes that a user has asked for. Its memory optimizer stays on too: else
// TensorFlow would print a table of its settings for every graph.
//
// Graft cannot take over the inlining, since a plug-in gets no function bodies.
// Nor can calls simply stay: Grappler would then prune the StopGradient nodes
// from a function that SymbolicGradient has yet to differentiate.
void TurnOffGeneralPasses(tf::Settings& settings) {
  settings.common_subgraphs = settings.arithmetic = settings.folding =
      settings.shapes = settings.remapping = settings.loops =
          settings.dependencies = tf::Setting::kOff;
}

}  // namespace
}  // namespace graft

// TensorFlow ends the process if this reports an error, so it never does.
extern "C" [[gnu::visibility("default")]] void TF_InitGraph(
    graft::tf::Registration* registration, graft::tf::Status*) {
  using graft::GraphOptimizer;
  using graft::tf::Settings;
  graft::tf::Optimizer& optimizer = *registration->optimizer;
  registration->device_type = graft::NextDeviceType();
  optimizer.optimize = graft::Optimize;
  if (registration->settings->header.size <
          offsetof(Settings, allocators) + sizeof(Settings::allocators) ||
      !graft::FindHost(__builtin_return_address(0))) {
    std::fputs("Graft does not know this TensorFlow, and stands aside.\n",
               stderr);
    return;
  }
  optimizer.create = []() -> void* {
    return new (std::nothrow) GraphOptimizer;
  };
  optimizer.destroy = [](void* self) {
    delete static_cast<GraphOptimizer*>(self);
  };
  graft::TurnOffGeneralPasses(*registration->settings);
}
