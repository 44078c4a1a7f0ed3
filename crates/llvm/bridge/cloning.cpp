// Forwards what it takes to work on a private copy of some code.
#include "bridge.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/FunctionComparator.h"
#include "llvm/Transforms/Utils/LoopUtils.h"
#include "versions.h"

using namespace llvm;

extern "C" {

bool heddle_inline_into_copy(CallBase *Call) {
  InlineFunctionInfo Info;
  return InlineFunction(*Call, Info).isSuccess();
}
void heddle_erase_unreachable_blocks(Function *F) { EliminateUnreachableBlocks(*F); }
bool heddle_may_be_replaced(Function *F) { return F->isInterposable(); }
void heddle_strip_debug_info(Function *F) { stripDebugInfo(*F); }
Function *heddle_duplicate_function(Function *F) {
  ValueToValueMapTy Map;
  return CloneFunction(F, Map);
}
void heddle_copy_loop(Loop *L, DominatorTree *Tree, LoopInfo *Loops, Value **Values, size_t Count) {
  formLCSSARecursively(*L, *Tree, Loops, nullptr);
  ValueToValueMapTy Map;
  SmallVector<BasicBlock *> Copies;
  for (BasicBlock *Block : L->blocks())
    Map[Block] = Copies.emplace_back(CloneBasicBlock(Block, Map, ".copy", Block->getParent()));
  remapInstructionsInBlocks(Copies, Map);
  // What `restrict` promises within one iteration does not hold between the two loops.
  SmallVector<MDNode *> Scopes;
  identifyNoAliasScopesToClone(Copies, Scopes);
  cloneAndAdaptNoAliasScopes(Scopes, Copies, L->getHeader()->getContext(), "copy");
  SmallVector<Loop::Edge> Exits;
  L->getExitEdges(Exits);
  for (auto [From, To] : Exits)
    for (PHINode &Phi : To->phis()) {
      Value *Own = Phi.getIncomingValueForBlock(From), *Copy = Map.lookup(Own);
      Phi.addIncoming(Copy ? Copy : Own, cast<BasicBlock>(Map[From]));
    }
  for (Value *&V : MutableArrayRef(Values, Count))
    V = Map[V];
}
bool heddle_is_same_code(Function *A, Function *B) {
  GlobalNumberState Globals;
  return FunctionComparator(A, B, &Globals).compare() == 0;
}
void heddle_drop_body(Function *F) { F->dropAllReferences(); }

void heddle_move_in_front_of(Instruction *I, Instruction *Next) { I->moveBefore(*Next->getParent(), Next->getIterator()); }
void heddle_drop_poison_flags(Instruction *I) { I->dropPoisonGeneratingFlags(); }
BasicBlock *heddle_cut_block_at(Instruction *I) { return I->getParent()->splitBasicBlock(I->getIterator()); }

uint64_t heddle_known_bytes(Value *Pointer, Module *M) {
  bool CanBeNull, CanBeFreed;
  uint64_t Bytes = Pointer->getPointerDereferenceableBytes(M->getDataLayout(), CanBeNull, CanBeFreed);
  return CanBeNull ? 0 : Bytes;
}
bool heddle_address_escapes(Value *Pointer) { return mayBeCaptured(Pointer); }
}
