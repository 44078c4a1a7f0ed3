// Forwards what `convergence.rs`, `memory.rs`, `printer.rs` and `rewrite.rs` need.
#include "bridge.h"
#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/Loads.h"
#include "llvm/Analysis/MemoryBuiltins.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/ModuleSlotTracker.h"
#include "llvm/IR/Operator.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/SSAUpdater.h"

using namespace llvm;
using Analyses = FunctionAnalysisManager;

extern "C" {

// Each bundle's inputs, and then a null.
void heddle_convergence_bundles(CallBase *Call, List *Out) {
  for (unsigned Index = 0; Index < Call->getNumOperandBundles(); ++Index) {
    OperandBundleUse Bundle = Call->getOperandBundleAt(Index);
    if (Bundle.getTagID() != LLVMContext::OB_convergencectrl)
      continue;
    for (Value *Input : Bundle.Inputs)
      heddle_list_push(Out, Input);
    heddle_list_push(Out, nullptr);
  }
}
CallBase *heddle_with_convergence_token(CallBase *Call, Value *Token) {
  SmallVector<OperandBundleDef> Bundles;
  Call->getOperandBundlesAsDefs(Bundles);
  erase_if(Bundles, [](OperandBundleDef &Bundle) { return Bundle.getTag() == "convergencectrl"; });
  if (Token)
    Bundles.emplace_back("convergencectrl", ArrayRef(Token));
  CallBase *Rebuilt = CallBase::Create(Call, Bundles, Call->getIterator());
  Rebuilt->copyMetadata(*Call);
  Rebuilt->takeName(Call);
  Call->replaceAllUsesWith(Rebuilt);
  Call->eraseFromParent();
  return Rebuilt;
}

unsigned heddle_unordered_effect(AAResults *AA, Instruction *I, Instruction *Access, Metadata *Tbaa) {
  MemoryLocation Location = MemoryLocation::get(Access).getWithoutAATags();
  Location.AATags.TBAA = cast_or_null<MDNode>(Tbaa);
  if (isa<FenceInst>(I))
    return 0;
  if (!isa<LoadInst, StoreInst, AtomicRMWInst, AtomicCmpXchgInst>(I))
    return unsigned(AA->getModRefInfo(I, Location));
  if (AA->isNoAlias(MemoryLocation::get(I), Location))
    return 0;
  return unsigned(isa<LoadInst>(I) ? ModRefInfo::Ref : isa<StoreInst>(I) ? ModRefInfo::Mod : ModRefInfo::ModRef);
}
bool heddle_is_loadable_at(Analyses *AM, Value *Pointer, Type *T, unsigned Alignment, Instruction *At) {
  Function &F = *At->getFunction();
  return isDereferenceableAndAlignedPointer(Pointer, T, Align(Alignment), F.getDataLayout(), At,
                                            &AM->getResult<AssumptionAnalysis>(F),
                                            &AM->getResult<DominatorTreeAnalysis>(F),
                                            &AM->getResult<TargetLibraryAnalysis>(F));
}
bool heddle_is_allocation(Analyses *AM, CallBase *Call) {
  return isAllocationFn(Call, &AM->getResult<TargetLibraryAnalysis>(*Call->getFunction()));
}
Value *heddle_freed_pointer(Analyses *AM, CallBase *Call) {
  return getFreedOperand(Call, &AM->getResult<TargetLibraryAnalysis>(*Call->getFunction()));
}
bool heddle_constant_offset(GEPOperator *Gep, Module *M, int64_t *Bytes) {
  APInt Offset(M->getDataLayout().getIndexTypeSizeInBits(Gep->getType()), 0);
  if (!Gep->accumulateConstantOffset(M->getDataLayout(), Offset) || !Offset.isSignedIntN(64))
    return false;
  *Bytes = Offset.getSExtValue();
  return true;
}
bool heddle_is_scalable(Type *T) { return T->isScalableTy(); }
bool heddle_is_empty_tuple(Metadata *M) { return isa<MDTuple>(M) && cast<MDTuple>(M)->getNumOperands() == 0; }
bool heddle_may_capture(CallBase *Call, unsigned Index) { return !Call->doesNotCapture(Index); }
bool heddle_has_definitive_initializer(GlobalVariable *G) {
  return G->hasDefinitiveInitializer() && !G->isDeclarationForLinker();
}
bool heddle_global_has_attribute(GlobalVariable *G, Text Key) { return G->hasAttribute(Key.ref()); }
void heddle_global_set_attribute(GlobalVariable *G, Text Key, bool Present) {
  LLVMContext &C = G->getContext();
  G->setAttributes(Present ? G->getAttributes().addAttribute(C, Key.ref())
                           : G->getAttributes().removeAttribute(C, Key.ref()));
}
bool heddle_global_has_metadata(GlobalObject *G, Text Kind) { return G->getMetadata(Kind.ref()); }
bool heddle_calls_setjmp(Function *F) { return F->callsFunctionThatReturnsTwice(); }
Metadata *heddle_function_metadata(Function *F, Text Kind) { return F->getMetadata(Kind.ref()); }

ModuleSlotTracker *heddle_printer_new(Module *M) { return new ModuleSlotTracker(M); }
void heddle_printer_delete(ModuleSlotTracker *Slots) { delete Slots; }
void heddle_printer_print(ModuleSlotTracker *Slots, Function *Within, Value *V, bool AsOperand, Buffer *Out) {
  std::string Printed;
  raw_string_ostream OS(Printed);
  if (Within)
    Slots->incorporateFunction(*Within);
  AsOperand ? V->printAsOperand(OS, false, *Slots) : V->print(OS, *Slots);
  heddle_buffer_append(Out, Text::of(Printed));
}

bool heddle_can_split_predecessors(BasicBlock *B) { return B->canSplitPredecessors(); }
BasicBlock *heddle_split_predecessors(BasicBlock *B, BasicBlock **From, size_t Count, const char *Suffix) {
  return SplitBlockPredecessors(B, ArrayRef(From, Count), Suffix);
}
Instruction *heddle_insert_if(Value *Condition, Instruction *Before) {
  return SplitBlockAndInsertIfThen(Condition, Before->getIterator(), false);
}
void heddle_promote_slot(AllocaInst *Slot) {
  SmallVector<Instruction *> Accesses;
  for (User *Access : Slot->users())
    Accesses.push_back(cast<Instruction>(Access));
  SSAUpdater Updater;
  LoadAndStorePromoter(Accesses, Updater, Slot->getName()).run(Accesses);
  Slot->eraseFromParent();
}
void heddle_remove_dead_constant_users(Constant *C) { C->removeDeadConstantUsers(); }
}
