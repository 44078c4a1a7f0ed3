// Forwards to the pass builder, and lets it run passes that are written in Rust.
#include "bridge.h"
#include "versions.h"
#include "llvm/Analysis/GlobalsModRef.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/OptBisect.h"
#include "llvm/Passes/PassBuilder.h"

using namespace llvm;

using RunPass = bool (*)(const void *Pass, void *Unit, FunctionAnalysisManager *);

namespace {

FunctionAnalysisManager &functionAnalyses(Function &, FunctionAnalysisManager &AM) { return AM; }
FunctionAnalysisManager &functionAnalyses(Module &M, ModuleAnalysisManager &AM) {
  return AM.getResult<FunctionAnalysisManagerModuleProxy>(M).getManager();
}

// LLVM keeps GlobalsAA through any change, but a pass may hand a global's address to new code.
void refreshGlobals(Function &, FunctionAnalysisManager &) {}
void refreshGlobals(Module &M, ModuleAnalysisManager &AM) { RecomputeGlobalsAAPass().run(M, AM); }

// `PassInfoMixin` allows one name a type. Implementing the concept directly lets
// -opt-bisect-limit, -print-after and -time-passes show each pass by its own name.
template <class Unit> struct RustPass : detail::PassConcept<Unit, AnalysisManager<Unit>> {
  StringRef Name;
  bool Required;
  const void *Pass;
  RunPass Run;

  RustPass(StringRef Name, bool Required, const void *Pass, RunPass Run)
      : Name(Name), Required(Required), Pass(Pass), Run(Run) {}
  PreservedAnalyses run(Unit &U, AnalysisManager<Unit> &AM) override {
    if (!Run(Pass, &U, &functionAnalyses(U, AM)))
      return PreservedAnalyses::all();
    AM.invalidate(U, PreservedAnalyses::none());
    refreshGlobals(U, AM);
    return PreservedAnalyses::none();
  }
  void printPipeline(raw_ostream &OS, function_ref<StringRef(StringRef)>) override { OS << Name; }
  StringRef name() const override { return Name; }
  bool isRequired() const override { return Required; }
};

template <class Unit> void registerPass(PassBuilder &PB, RustPass<Unit> Pass) {
  if (auto *Instrumentation = PB.getPassInstrumentationCallbacks())
    Instrumentation->addClassToPassName(Pass.Name, Pass.Name);
  PB.registerPipelineParsingCallback(
      [Pass](StringRef Name, PassManager<Unit> &PM, ArrayRef<PassBuilder::PipelineElement>) {
        if (Name != Pass.Name)
          return false;
        OpenManager<Unit>::passesOf(PM).push_back(std::make_unique<RustPass<Unit>>(Pass));
        return true;
      });
}

} // namespace

extern "C" {

void heddle_register_pass(PassBuilder *PB, Text Name, bool OnModule, bool Required, const void *Pass, RunPass Run) {
  if (OnModule)
    registerPass<Module>(*PB, {Name.ref(), Required, Pass, Run});
  else
    registerPass<Function>(*PB, {Name.ref(), Required, Pass, Run});
}

void heddle_register_position(PassBuilder *PB, int Position, const void *Chooser,
                              Text (*Choose)(const void *, unsigned, unsigned, int)) {
  auto InPhase = [=](auto &PM, OptimizationLevel Level, ThinOrFullLTOPhase Phase) {
    StringRef Passes = Choose(Chooser, Level.getSpeedupLevel(), Level.getSizeLevel(), int(Phase)).ref();
    if (!Passes.empty())
      cantFail(PB->parsePassPipeline(PM, Passes));
  };
  auto Plain = [=](auto &PM, OptimizationLevel Level, auto...) { InPhase(PM, Level, ThinOrFullLTOPhase::None); };
  auto Early = [=](auto &PM, OptimizationLevel Level, auto... Told) { InPhase(PM, Level, phaseOf(PM, Told...)); };
  switch (Position) {
  case 0: return PB->registerPipelineStartEPCallback(Plain);
  case 1: return PB->registerPipelineEarlySimplificationEPCallback(Plain);
  case 2: return PB->registerPeepholeEPCallback(Plain);
  case 3: return PB->registerScalarOptimizerLateEPCallback(Plain);
  case 4: return PB->registerOptimizerEarlyEPCallback(Early);
  case 5: return PB->registerVectorizerStartEPCallback(Plain);
  case 6: return PB->registerOptimizerLastEPCallback(Plain);
  case 7: return PB->registerFullLinkTimeOptimizationEarlyEPCallback(Plain);
  }
}

bool heddle_run_passes(FunctionAnalysisManager *AM, Function *F, Text Passes, Buffer *Message) {
  PassBuilder PB;
  FunctionPassManager PM;
  if (Error E = PB.parsePassPipeline(PM, Passes.ref())) {
    heddle_buffer_append(Message, Text::of(toString(std::move(E))));
    return false;
  }
  PM.run(*F, *AM);
  return true;
}

bool heddle_bisection_allows(Function *F, Text Pass) {
  OptPassGate &Gate = F->getContext().getOptPassGate();
  return !Gate.isEnabled() || Gate.shouldRunPass(Pass.ref(), F->getName());
}
}
