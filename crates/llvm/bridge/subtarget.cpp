// Forwards to the target registry, which knows what each processor's name implies.
#include "bridge.h"
#include "versions.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"

using namespace llvm;

extern "C" void heddle_enabled_features(Text Name, Text Cpu, Text Features, Buffer *Out) {
  Triple Machine(Name.ref());
  std::string Error;
  const Target *Found = TargetRegistry::lookupTarget(forRegistry(Machine), Error);
  std::unique_ptr<MCSubtargetInfo> Info(
      Found ? Found->createMCSubtargetInfo(forRegistry(Machine), Cpu.ref(), Features.ref()) : nullptr);
  if (!Info)
    return;
  for (const SubtargetFeatureKV &Feature : Info->getAllProcessorFeatures())
    if (Info->hasFeature(Feature.Value))
      heddle_buffer_append(Out, Text::of(std::string(Feature.Key) + ","));
}
