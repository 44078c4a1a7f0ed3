// Forwards to loops, dominators, alias analysis and the remark emitter.
#include "bridge.h"
#include "versions.h"
#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/OptimizationRemarkEmitter.h"
#include "llvm/Analysis/PostDominators.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Dominators.h"

using namespace llvm;
using Analyses = FunctionAnalysisManager;

template <class Range> static void pushAll(List *Out, const Range &Items) {
  for (auto *Item : Items)
    heddle_list_push(Out, Item);
}

static MemoryLocation wholeObject(Instruction *Access) {
  MemoryLocation Location = MemoryLocation::get(Access);
  return MemoryLocation::getBeforeOrAfter(Location.Ptr, Location.AATags);
}

extern "C" {

void heddle_invalidate(Analyses *AM, Function *F) { AM->invalidate(*F, PreservedAnalyses::none()); }
void heddle_forget(Analyses *AM, Function *F) { AM->clear(*F, F->getName()); }

LoopInfo *heddle_loop_info(Analyses *AM, Function *F) { return &AM->getResult<LoopAnalysis>(*F); }
void heddle_top_level_loops(LoopInfo *LI, List *Out) { pushAll(Out, reverse(*LI)); }
Loop *heddle_loop_of(LoopInfo *LI, BasicBlock *B) { return LI->getLoopFor(B); }
void heddle_loop_children(Loop *L, List *Out) { pushAll(Out, L->getSubLoops()); }
void heddle_loop_blocks(Loop *L, List *Out) { pushAll(Out, L->getBlocks()); }
void heddle_loop_exiting_blocks(Loop *L, List *Out) {
  SmallVector<BasicBlock *> Blocks;
  L->getExitingBlocks(Blocks);
  pushAll(Out, Blocks);
}
void heddle_loop_exit_blocks(Loop *L, List *Out) {
  SmallVector<BasicBlock *> Blocks;
  L->getUniqueExitBlocks(Blocks);
  pushAll(Out, Blocks);
}
Loop *heddle_loop_parent(Loop *L) { return L->getParentLoop(); }
BasicBlock *heddle_loop_header(Loop *L) { return L->getHeader(); }
BasicBlock *heddle_loop_preheader(Loop *L) { return L->getLoopPreheader(); }
BasicBlock *heddle_loop_latch(Loop *L) { return L->getLoopLatch(); }
unsigned heddle_loop_depth(Loop *L) { return L->getLoopDepth(); }
bool heddle_loop_contains(Loop *L, BasicBlock *B) { return L->contains(B); }
Metadata *heddle_loop_id(Loop *L) { return L->getLoopID(); }
void heddle_loop_set_id(Loop *L, Metadata *Id) { L->setLoopID(cast<MDNode>(Id)); }
Metadata *heddle_loop_location(Loop *L) { return L->getStartLoc().get(); }

DominatorTree *heddle_dominators(Analyses *AM, Function *F) { return &AM->getResult<DominatorTreeAnalysis>(*F); }
bool heddle_block_dominates(DominatorTree *DT, BasicBlock *A, BasicBlock *B) { return DT->dominates(A, B); }
bool heddle_value_dominates(DominatorTree *DT, Value *V, Instruction *I) { return DT->dominates(V, I); }
bool heddle_is_reachable(DominatorTree *DT, BasicBlock *B) { return DT->isReachableFromEntry(B); }
BasicBlock *heddle_immediate_dominator(DominatorTree *DT, BasicBlock *B) {
  DomTreeNode *Node = DT->getNode(B);
  return Node && Node->getIDom() ? Node->getIDom()->getBlock() : nullptr;
}
bool heddle_post_dominates(Analyses *AM, BasicBlock *A, BasicBlock *B) {
  return AM->getResult<PostDominatorTreeAnalysis>(*A->getParent()).dominates(A, B);
}

AAResults *heddle_aliases(Analyses *AM, Function *F) { return &AM->getResult<AAManager>(*F); }
bool heddle_accesses_may_alias(AAResults *AA, Instruction *A, Instruction *B) {
  return !AA->isNoAlias(MemoryLocation::get(A), MemoryLocation::get(B));
}
bool heddle_objects_may_alias(AAResults *AA, Value *A, Value *B) {
  return !AA->isNoAlias(MemoryLocation::getBeforeOrAfter(A), MemoryLocation::getBeforeOrAfter(B));
}
bool heddle_tagged_objects_may_alias(AAResults *AA, Instruction *A, Instruction *B) {
  return !AA->isNoAlias(wholeObject(A), wholeObject(B));
}
unsigned heddle_effect_on(AAResults *AA, Instruction *I, Instruction *Access) {
  return unsigned(AA->getModRefInfo(I, MemoryLocation::get(Access)));
}
Value *heddle_underlying_object(Value *V) { return getUnderlyingObject(V, 32); }
bool heddle_is_speculatable(Instruction *I) { return isSafeToSpeculativelyExecute(I); }

void heddle_remark(int Kind, Text Name, BasicBlock *B, Metadata *Where, Text Message) {
  DiagnosticLocation Location(DebugLoc(cast_or_null<DILocation>(Where)));
  OptimizationRemarkEmitter Emitter(B->getParent());
  auto Emit = [&](auto Remark) {
    Remark << Message.ref();
    Emitter.emit(Remark);
  };
  switch (Kind) {
  case 0: return Emit(OptimizationRemark("heddle", Name.ref(), Location, B));
  case 1: return Emit(OptimizationRemarkMissed("heddle", Name.ref(), Location, B));
  case 2: return Emit(OptimizationRemarkAnalysis("heddle", Name.ref(), Location, B));
  }
}
bool heddle_wants_remarks(LLVMContext *C) { return OptimizationRemarkEmitter::allowExtraAnalysis(*C, "heddle"); }
void heddle_diagnose(LLVMContext *C, bool IsError, Text Message) {
  C->diagnose(PlainDiagnostic(Message.ref(), IsError ? DS_Error : DS_Warning));
}
}
