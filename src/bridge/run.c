// R leaves C code by longjmp on an interrupt, a time limit or an error in a progress callback.
// While threads run, that jump is caught, the core is cancelled, and the jump is then resumed.
#include "bridge/bridge.h"
#include "linalg/kernels.h"

#include <R_ext/Utils.h>

typedef struct {
  Team team;
  Entry *entry;
  SEXP arguments, runtime, result;
  SEXP pending; // the token of a caught jump
  SEXP report;  // an R function of the progress, or NULL
  int progress, reported;
} Call;

static SEXP look_up_from_work(void *context) {
  Call *call = context;
  R_CheckUserInterrupt();
  if (!Rf_isNull(call->report) && call->progress != call->reported) {
    call->reported = call->progress;
    SEXP done = PROTECT(Rf_ScalarInteger(call->progress));
    Rf_eval(PROTECT(Rf_lang2(call->report, done)), R_GlobalEnv);
    UNPROTECT(2);
  }
  return R_NilValue;
}

static void catch_jump(void *target, Rboolean jumped) {
  if (jumped) longjmp(*(jmp_buf *)target, 1);
}

static bool poll_r(void *host, int progress) {
  Call *call = host;
  jmp_buf caught;
  if (setjmp(caught)) return true;
  call->progress = progress;
  R_UnwindProtect(look_up_from_work, call, catch_jump, &caught, call->pending);
  return false;
}

static void run_entry(Exec *ex, void *context) {
  Call *call = context;
  call->result = call->entry(ex, call->arguments);
}

static SEXP run_team(void *context) {
  Call *call = context;
  const ExecStatus status = exec_run(&call->team, run_entry, call);
  if (status == EXEC_CANCELLED) R_ContinueUnwind(call->pending);
  if (status != EXEC_OK) {
    SEXP stop =
        field(call->runtime, status == EXEC_OUT_OF_MEMORY ? "out.of.memory" : "not.converged");
    Rf_eval(PROTECT(Rf_lang1(stop)), R_GlobalEnv);
  }
  return R_NilValue; // the unwinding token would keep a reference, and R would copy the result
}

static void release(void *context, Rboolean jumped) {
  (void)jumped;
  team_free(&((Call *)context)->team);
}

// clang-format off
#define ENTRIES(EACH) \
  EACH(grid) EACH(scores) EACH(predict) EACH(statistics) \
  EACH(features) EACH(feature_peak) EACH(feature_moments) EACH(nearest) EACH(likelihoods) EACH(twins) \
  EACH(distances) EACH(range) EACH(sparse_valid) EACH(symmetric) EACH(compress) EACH(shares) \
  EACH(linalg)
// clang-format on
#define NAME(name) #name,
#define FUNCTION(name) name##_entry,

SEXP ffi_run(SEXP arguments, SEXP runtime) {
  static const char *const NAMES[] = {ENTRIES(NAME)};
  static Entry *const FUNCTIONS[] = {ENTRIES(FUNCTION)};
  static const char *const KERNELS[] = {
      [KERNELS_AVX512] = "avx512", [KERNELS_AVX2] = "avx2", [KERNELS_PORTABLE] = "portable"};
  Call call = {.entry = FUNCTIONS[CHOICE(runtime, "entry", NAMES)],
               .arguments = arguments,
               .runtime = runtime,
               .pending = PROTECT(R_MakeUnwindCont()),
               .report = field(runtime, "progress")};
  call.team.threads = int_field(runtime, "threads");
  call.team.kernels = kernels_choose((KernelSet)CHOICE(runtime, "kernels", KERNELS));
  call.team.use_blas =
      flag_field(runtime, call.team.kernels == &PORTABLE_KERNELS ? "blas.beside.portable"
                                                                 : "blas.beside.vector");
  call.team.poll = poll_r;
  call.team.host = &call;
  R_UnwindProtect(run_team, &call, release, &call, PROTECT(R_MakeUnwindCont()));
  UNPROTECT(2); // nothing has allocated since the entry returned
  return call.result;
}
