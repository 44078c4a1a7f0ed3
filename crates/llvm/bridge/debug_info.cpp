// Forwards DIBuilder, which the C API cannot attach to an existing compile unit.
#include "bridge.h"
#include "llvm/IR/DIBuilder.h"
#include "llvm/IR/Function.h"

using namespace llvm;

extern "C" void heddle_describe_as_part_of(Function *F, DISubprogram *Whole, DILocation *Place) {
  DIBuilder Builder(*F->getParent(), false, Whole->getUnit());
  DIFile *File = Place ? Place->getFile() : Whole->getFile();
  unsigned Line = Place ? Place->getLine() : Whole->getLine();
  auto Flags = DISubprogram::toSPFlags(true, true, true);
  DISubroutineType *Type = Builder.createSubroutineType(Builder.getOrCreateTypeArray({}));
  F->setSubprogram(Builder.createFunction(File, F->getName(), {}, File, Line, Type, Line,
                                          DINode::FlagArtificial, Flags));
  Builder.finalizeSubprogram(F->getSubprogram());
}
