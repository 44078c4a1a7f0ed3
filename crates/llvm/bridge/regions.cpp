// Forwards what it takes to name a region of code and to put a second path beside it.
#include "bridge.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/Module.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Transforms/Utils/CodeExtractor.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"
#include "llvm/Transforms/Utils/SSAUpdater.h"

using namespace llvm;

extern "C" {

Text heddle_location_function(DILocation *Location, bool Linkage) {
  DISubprogram *Owner = Location->getScope()->getSubprogram();
  return Text::of(Linkage ? Owner->getLinkageName() : Owner->getName());
}

void heddle_add_definition(Instruction *First, Value *Second, BasicBlock *At) {
  SSAUpdater Updater;
  Updater.Initialize(First->getType(), First->getName());
  Updater.AddAvailableValue(First->getParent(), First);
  Updater.AddAvailableValue(At, Second);
  SmallVector<Use *> Uses(make_pointer_range(First->uses()));
  for (Use *U : Uses)
    if (isa<PHINode>(U->getUser()) || cast<Instruction>(U->getUser())->getParent() != First->getParent())
      Updater.RewriteUse(*U);
}

Function *heddle_outline(BasicBlock **Blocks, size_t Count) {
  CodeExtractorAnalysisCache Cache(*Blocks[0]->getParent());
  return CodeExtractor(ArrayRef(Blocks, Count)).extractCodeRegion(Cache);
}

bool heddle_link_text(Module *M, Text Source) {
  LLVMContext &C = M->getContext();
  bool Discards = C.shouldDiscardValueNames();
  C.setDiscardValueNames(false);
  SMDiagnostic Error;
  std::unique_ptr<Module> Part = parseAssemblyString(Source.ref(), Error, C);
  C.setDiscardValueNames(Discards);
  if (!Part)
    return false;
  Part->setDataLayout(M->getDataLayout());
  Part->setTargetTriple(M->getTargetTriple());
  return !Linker::linkModules(*M, std::move(Part));
}

void heddle_run_at_exit(Function *F) { appendToGlobalDtors(*F->getParent(), F, 65535); }
}
