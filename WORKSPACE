workspace(name = "graft")

load("//third_party:deps.bzl", "graft_deps")
load("//third_party:offline.bzl", "offline_stand_ins")

graft_deps()

offline_stand_ins()
