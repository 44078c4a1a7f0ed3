// Gives older releases of LLVM what the rest of the bridge, and llvm-sys, expect of LLVM 22.
#include "versions.h"
#include "llvm/Analysis/CaptureTracking.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#if LLVM_VERSION_MAJOR >= 22
#include "llvm/Plugins/PassPlugin.h"
#else
#include "llvm/Passes/PassPlugin.h"
#endif

using namespace llvm;

static_assert(LLVM_PLUGIN_API_VERSION == (LLVM_VERSION_MAJOR >= 22 ? 2 : 1), "update PluginInfo in src/versions.rs");

bool mayBeCaptured(Value *Pointer) {
#if LLVM_VERSION_MAJOR >= 21
  return PointerMayBeCaptured(Pointer, true);
#else
  return PointerMayBeCaptured(Pointer, true, true);
#endif
}

void findRecords(Value *V, SmallVectorImpl<DbgVariableRecord *> &Records) {
#if LLVM_VERSION_MAJOR >= 22
  findDbgUsers(V, Records);
#else
  SmallVector<DbgVariableIntrinsic *> Intrinsics;
  findDbgUsers(Intrinsics, V, &Records);
#endif
}

// The passes before the position tell. ThinLTO's first half stops short of the optimization
// pipeline, and full LTO's keeps the functions that are only there to be inlined.
ThinOrFullLTOPhase phaseOf(ModulePassManager &PM) {
  auto Has = [&](StringRef Name) {
    return any_of(OpenManager<Module>::passesOf(PM), [&](auto &Pass) { return Pass->name() == Name; });
  };
  if (!Has("ReversePostOrderFunctionAttrsPass"))
    return ThinOrFullLTOPhase::ThinLTOPreLink;
  return Has("EliminateAvailableExternallyPass") ? ThinOrFullLTOPhase::None : ThinOrFullLTOPhase::FullLTOPreLink;
}

extern "C" {

bool heddle_writes_only_errno(Function *F) {
#if LLVM_VERSION_MAJOR >= 21
  return F->getMemoryEffects() == MemoryEffects::errnoMemOnly(ModRefInfo::Mod);
#else
  // LLVM has no word for errno yet. It says `memory(write)` of the math functions that it knows.
  auto IsNumber = [](Argument &Parameter) { return !Parameter.getType()->isPointerTy(); };
  return F->isDeclaration() && !F->isIntrinsic() && F->getMemoryEffects() == MemoryEffects::writeOnly() &&
         all_of(F->args(), IsNumber);
#endif
}

#if LLVM_VERSION_MAJOR < 20
Function *LLVMGetNamedFunctionWithLength(Module *M, const char *Name, size_t Size) {
  return M->getFunction({Name, Size});
}
GlobalVariable *LLVMGetNamedGlobalWithLength(Module *M, const char *Name, size_t Size) {
  return M->getNamedGlobal({Name, Size});
}
#endif

#if LLVM_VERSION_MAJOR < 22
Value *LLVMGetSwitchCaseValue(SwitchInst *Switch, unsigned Successor) {
  return (Switch->case_begin() + (Successor - 1))->getCaseValue();
}
#endif
}
