// Before main, glog looks up the user's name for log files that we never write.
// In a static program that lookup crashes if the user is not in /etc/passwd, as
// in many containers. The linker's --wrap sends it here instead.

#include <pwd.h>

#include <cstddef>

// NOLINTNEXTLINE(bugprone-reserved-identifier): the linker's own convention.
extern "C" int __wrap_getpwuid_r(uid_t, passwd*, char*, size_t,
                                 passwd** found) {
  *found = nullptr;
  return -1;
}
