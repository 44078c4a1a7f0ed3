// Forwards what it takes to compile a piece of a function for another target.
#include "bridge.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/Function.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;

static SCEVExpander expanderFor(ScalarEvolution &SE) {
#if LLVM_VERSION_MAJOR >= 22
  return SCEVExpander(SE, "heddle", false);
#else
  return SCEVExpander(SE, SE.getDataLayout(), "heddle", false);
#endif
}

extern "C" {

// Weak, since a host may be built without this target.
__attribute__((weak, visibility("default"))) void LLVMInitializeX86AsmParser();
void heddle_load_x86_assembler() {
  if (LLVMInitializeX86AsmParser)
    LLVMInitializeX86AsmParser();
}

bool heddle_can_expand_at(ScalarEvolution *SE, const SCEV *S, Instruction *At) {
  return expanderFor(*SE).isSafeToExpandAt(S, At);
}
Value *heddle_expand_at(ScalarEvolution *SE, const SCEV *S, Instruction *At) {
  return expanderFor(*SE).expandCodeFor(S, S->getType(), At);
}

bool heddle_target_can_inline(FunctionAnalysisManager *AM, Function *Caller, Function *Callee) {
  return AM->getResult<TargetIRAnalysis>(*Callee).areInlineCompatible(Caller, Callee);
}

void heddle_clear_fast_math(Instruction *I) { I->copyFastMathFlags(FastMathFlags()); }
}
