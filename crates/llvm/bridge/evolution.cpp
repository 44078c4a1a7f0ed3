// Forwards to scalar evolution, and to the alias queries about whole objects that go with it.
#include "bridge.h"
#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"

using namespace llvm;

static_assert(scConstant == 0 && scAddRecExpr == 8 && scCouldNotCompute == 16, "update ExpressionKind");

static MemoryLocation reachedBy(Instruction *Access, Value *Base, bool TrustsScopes) {
  AAMDNodes Tags = Access->getAAMetadata();
  if (!TrustsScopes)
    Tags.Scope = Tags.NoAlias = nullptr;
  return MemoryLocation::getBeforeOrAfter(Base, Tags);
}

extern "C" {

ScalarEvolution *heddle_evolution(FunctionAnalysisManager *AM, Function *F) {
  return &AM->getResult<ScalarEvolutionAnalysis>(*F);
}
const SCEV *heddle_expression_of(ScalarEvolution *SE, Value *V, Loop *L) { return SE->getSCEVAtScope(V, L); }
const SCEV *heddle_back_edge_count(ScalarEvolution *SE, Loop *L) { return SE->getBackedgeTakenCount(L); }
const SCEV *heddle_pointer_base(ScalarEvolution *SE, const SCEV *S) { return SE->getPointerBase(S); }
const SCEV *heddle_pointer_offset(ScalarEvolution *SE, const SCEV *S) { return SE->removePointerBase(S); }
bool heddle_expression_is_invariant(ScalarEvolution *SE, const SCEV *S, Loop *L) { return SE->isLoopInvariant(S, L); }
bool heddle_signed_range(ScalarEvolution *SE, const SCEV *S, Loop *L, int64_t *Ends) {
  ConstantRange Range = SE->getSignedRange(SE->applyLoopGuards(S, L));
  if (Range.isEmptySet() || Range.getBitWidth() > 64)
    return false;
  Ends[0] = Range.getSignedMin().getSExtValue();
  Ends[1] = Range.getSignedMax().getSExtValue();
  return true;
}

unsigned heddle_expression_kind(const SCEV *S) { return S->getSCEVType(); }
Type *heddle_expression_type(const SCEV *S) { return S->getType(); }
void heddle_expression_operands(const SCEV *S, List *Out) {
  for (const SCEV *Operand : S->operands())
    heddle_list_push(Out, Operand);
}
Value *heddle_expression_value(const SCEV *S) {
  if (auto *Constant = dyn_cast<SCEVConstant>(S))
    return Constant->getValue();
  auto *Unknown = dyn_cast<SCEVUnknown>(S);
  return Unknown ? Unknown->getValue() : nullptr;
}
const Loop *heddle_expression_loop(const SCEV *S) {
  auto *Recurrence = dyn_cast<SCEVAddRecExpr>(S);
  return Recurrence ? Recurrence->getLoop() : nullptr;
}

bool heddle_bases_may_alias(AAResults *AA, Instruction *A, Value *BaseA, Instruction *B, Value *BaseB, bool Scopes) {
  return !AA->isNoAlias(reachedBy(A, BaseA, Scopes), reachedBy(B, BaseB, Scopes));
}
bool heddle_may_touch_object(AAResults *AA, Instruction *I, Value *Base) {
  return isModOrRefSet(AA->getModRefInfo(I, MemoryLocation::getBeforeOrAfter(Base)));
}
bool heddle_is_marked_parallel(Loop *L) { return L->isAnnotatedParallel(); }
}
