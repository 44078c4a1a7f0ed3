// Forwards the parts of the IR classes that the C API lacks.
#include "bridge.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"

using namespace llvm;

template <class Print> static void printTo(Buffer *Out, Print &&Printer) {
  std::string Printed;
  raw_string_ostream OS(Printed);
  Printer(OS);
  heddle_buffer_append(Out, Text::of(Printed));
}

extern "C" {

void heddle_verify_function(Function *F, Buffer *Out) {
  printTo(Out, [&](raw_ostream &OS) { verifyFunction(*F, &OS); });
}
void heddle_print_operand(Value *V, Buffer *Out) {
  printTo(Out, [&](raw_ostream &OS) { V->printAsOperand(OS, false); });
}

Metadata *heddle_distinct_node(LLVMContext *C, Metadata **Operands, size_t Count, bool FirstIsSelf) {
  MDNode *Node = MDNode::getDistinct(*C, ArrayRef(Operands, Count));
  if (FirstIsSelf)
    Node->replaceOperandWith(0, Node);
  return Node;
}
void heddle_metadata_operands(Metadata *M, List *Out) {
  if (auto *Node = dyn_cast<MDNode>(M))
    for (const MDOperand &Operand : Node->operands())
      heddle_list_push(Out, Operand.get());
}
Text heddle_metadata_string(Metadata *M) {
  auto *String = dyn_cast<MDString>(M);
  return String ? Text::of(String->getString()) : Text{nullptr, 0};
}
Value *heddle_metadata_value(Metadata *M) {
  auto *Wrapper = dyn_cast<ValueAsMetadata>(M);
  return Wrapper ? Wrapper->getValue() : nullptr;
}
Metadata *heddle_get_metadata(Instruction *I, Text Kind) { return I->getMetadata(Kind.ref()); }
void heddle_set_metadata(Instruction *I, Text Kind, Metadata *M) { I->setMetadata(Kind.ref(), cast_or_null<MDNode>(M)); }
Text heddle_location_file(Metadata *M) { return Text::of(cast<DILocation>(M)->getFilename()); }
Text heddle_location_directory(Metadata *M) { return Text::of(cast<DILocation>(M)->getDirectory()); }

bool heddle_may_read(Instruction *I) { return I->mayReadFromMemory(); }
bool heddle_may_write(Instruction *I) { return I->mayWriteToMemory(); }
bool heddle_may_throw(Instruction *I) { return I->mayThrow(); }
bool heddle_will_return(Instruction *I) { return I->willReturn(); }
bool heddle_is_volatile(Instruction *I) { return I->isVolatile(); }
bool heddle_is_atomic(Instruction *I) { return I->isAtomic(); }
bool heddle_call_has_attribute(CallBase *Call, Text Name) {
  auto Kind = Attribute::getAttrKindFromName(Name.ref());
  return Kind == Attribute::None ? Call->hasFnAttr(Name.ref()) : Call->hasFnAttr(Kind);
}
bool heddle_constant_bits(Value *V, uint64_t *Bits) {
  std::optional<uint64_t> Found;
  if (auto *Int = dyn_cast<ConstantInt>(V))
    Found = Int->getValue().tryZExtValue();
  if (auto *Float = dyn_cast<ConstantFP>(V))
    Found = Float->getValueAPF().bitcastToAPInt().tryZExtValue();
  *Bits = Found.value_or(0);
  return Found.has_value();
}
bool heddle_constant_signed(ConstantInt *Int, int64_t *Number) {
  std::optional<int64_t> Found = Int->getValue().trySExtValue();
  *Number = Found.value_or(0);
  return Found.has_value();
}
uint64_t heddle_type_bits(Type *T) { return T->getPrimitiveSizeInBits().getKnownMinValue(); }
}
