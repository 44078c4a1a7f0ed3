// What differs between LLVM 19 and 22 in C++. `src/versions.rs` has what differs in the IR.
// No other file tests the version.
#pragma once

#include "llvm/Config/llvm-config.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/PassManager.h"
#include "llvm/Pass.h"
#include "llvm/TargetParser/Triple.h"

namespace llvm {
class DbgVariableRecord;
class Value;
} // namespace llvm

// A target, as the registry wants it named.
#if LLVM_VERSION_MAJOR >= 22
inline const llvm::Triple &forRegistry(const llvm::Triple &Machine) { return Machine; }
#else
inline const std::string &forRegistry(const llvm::Triple &Machine) { return Machine.str(); }
#endif

// A message with no place in the source.
#if LLVM_VERSION_MAJOR >= 20
using PlainDiagnostic = llvm::DiagnosticInfoGeneric;
#else
using PlainDiagnostic = llvm::DiagnosticInfoInlineAsm;
#endif

void findRecords(llvm::Value *V, llvm::SmallVectorImpl<llvm::DbgVariableRecord *> &Records);

bool mayBeCaptured(llvm::Value *Pointer);

// The passes that a manager holds.
template <class Unit> struct OpenManager : llvm::PassManager<Unit> {
  static auto &passesOf(llvm::PassManager<Unit> &PM) { return PM.*(&OpenManager::Passes); }
};

// The phase at the optimizer-early position. From LLVM 20 a callback is told.
inline llvm::ThinOrFullLTOPhase phaseOf(llvm::ModulePassManager &, llvm::ThinOrFullLTOPhase Told) { return Told; }
llvm::ThinOrFullLTOPhase phaseOf(llvm::ModulePassManager &PM);
