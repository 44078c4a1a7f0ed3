// Forwards what it takes to compile a piece of a function for another target.
#include "bridge.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/Function.h"

using namespace llvm;

extern "C" {

bool heddle_target_can_inline(FunctionAnalysisManager *AM, Function *Caller, Function *Callee) {
  return AM->getResult<TargetIRAnalysis>(*Callee).areInlineCompatible(Caller, Callee);
}

void heddle_clear_fast_math(Instruction *I) { I->copyFastMathFlags(FastMathFlags()); }
}
