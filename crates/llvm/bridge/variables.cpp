// Forwards the debug information about variables and their types.
#include "bridge.h"
#include "versions.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/DebugProgramInstruction.h"
#include "llvm/IR/GlobalVariable.h"

using namespace llvm;

// `src/variables.rs` has the twins of these two.
struct Binding {
  DIVariable *Variable;
  const DILocation *Location;
  uint64_t OffsetInBits;
  bool IsFragment, IsAddress, IsComputed, IsArtificial;
};
struct Part {
  Text Name;
  DIType *Base;
  uint64_t OffsetInBits, SizeInBits;
  bool IsDescriptor;
};

extern "C" {

void heddle_records_of_value(Value *V, List *Out) {
  SmallVector<DbgVariableRecord *> Records;
  findRecords(V, Records);
  for (DbgVariableRecord *R : Records)
    heddle_list_push(Out, R);
}

void heddle_records_before(Instruction *I, List *Out) {
  for (DbgVariableRecord &R : filterDbgVars(I->getDbgRecordRange()))
    heddle_list_push(Out, &R);
}

void heddle_record_binding(DbgVariableRecord *R, Value *V, Binding *Out) {
  DIExpression *E = R->getExpression();
  auto Fragment = E->getFragmentInfo();
  bool Derefs = E->startsWithDeref();
  unsigned Plain = (Fragment ? 3 : 0) + (Derefs ? 1 : 0);
  bool IsAssigned = R->isDbgAssign() && R->getAddress() == V;
  *Out = {R->getVariable(),
          R->getDebugLoc().get(),
          Fragment ? Fragment->OffsetInBits : 0,
          Fragment.has_value(),
          R->isDbgDeclare() || Derefs || IsAssigned,
          R->hasArgList() || E->getNumElements() > Plain,
          R->getVariable()->isArtificial() && !R->getVariable()->isObjectPointer()};
}

DIType *heddle_global_type(GlobalVariable *G) {
  SmallVector<DIGlobalVariableExpression *> All;
  G->getDebugInfo(All);
  return All.empty() ? nullptr : All[0]->getVariable()->getType();
}

Text heddle_variable_name(DIVariable *V) { return Text::of(V->getName()); }
DIType *heddle_variable_type(DIVariable *V) { return V->getType(); }

void heddle_type_part(DIType *T, Part *Out) {
  auto *Derived = dyn_cast<DIDerivedType>(T);
  auto *Composite = dyn_cast<DICompositeType>(T);
  *Out = {Text::of(T->getName()), Derived ? Derived->getBaseType() : nullptr, T->getOffsetInBits(),
          T->getSizeInBits(), Composite && Composite->getRawDataLocation()};
}

void heddle_type_members(DIType *T, List *Out) {
  if (auto *Composite = dyn_cast<DICompositeType>(T))
    for (DINode *Element : Composite->getElements())
      if (auto *Member = dyn_cast_or_null<DIDerivedType>(Element); Member && !Member->isStaticMember())
        heddle_list_push(Out, Member);
}
}
