// Forwards what new code has to know of the module and the libraries around it.
#include "bridge.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/Module.h"

using namespace llvm;

extern "C" {

Value *heddle_named_symbol(Module *M, Text Name) { return M->getNamedValue(Name.ref()); }
void heddle_place_like(Function *F, Function *Model) {
  F->setSection(Model->getSection());
  F->setAlignment(Model->getAlign());
}
bool heddle_library_vectorizes(FunctionAnalysisManager *AM, Function *Caller, Function *Callee) {
  return AM->getResult<TargetLibraryAnalysis>(*Caller).isFunctionVectorizable(Callee->getName());
}
}
