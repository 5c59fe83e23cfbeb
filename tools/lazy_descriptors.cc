// Before main, each generated file hands its schema to protobuf, which parses
// it: a tenth of a run on a small graph. Protobuf does the same by itself when
// a descriptor is first needed, so the linker's --wrap sends that call here.

// The constructor of google::protobuf::internal::AddDescriptorsRunner.
extern "C" void
// NOLINTNEXTLINE(bugprone-reserved-identifier): the linker's own convention.
__wrap__ZN6google8protobuf8internal20AddDescriptorsRunnerC1EPKNS1_15DescriptorTableE() {
}
