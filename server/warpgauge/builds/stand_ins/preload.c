// Loaded into every program of a build. It hands the compilers, and a few other programs, over to programs.sh.
// A folder on PATH could not do that: builds call nvcc by its full path, and find the toolkit by where it is.
#define _GNU_SOURCE
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

static const char *const always = "@(nvcc?(-[0-9]*)|?(*-)@(cc|gcc|[cg]++|clang?(++))?(-[0-9]*)|git"
                                  "|nvidia-smi|__nvcc_device_query)";
static const char *const in_steps = "@(nm|objdump|readelf|strip|objcopy|cuobjdump|nvdisasm|ld|cp|mv|rm|ln"
                                    "|install|rsync|scp|ssh|sudo|docker|srun|sbatch)";

static int matches(const char *pattern, const char *name) { return fnmatch(pattern, name, FNM_EXTMATCH) == 0; }

__attribute__((constructor)) static void hand_over(int argc, char **argv) {
  const char *script = getenv("WARPGAUGE_PROGRAMS");
  if (!script || argc < 1) return;
  const char *name = basename(argv[0]);

  // While these read their scripts, a compile is a probe, and must be real. make marks its recipes as steps.
  int configures = matches("cmake", name);
  for (int i = 1; i < argc; i++) configures &= !matches("@(--build|--install|-E|-P)", argv[i]);
  if (configures || matches("?(g)make", name)) unsetenv("WARPGAUGE_STEP");
  // Ninja captures the output of every compile, which elsewhere is the sign of a probe.
  static char ninja[] = "WARPGAUGE_UNDER_NINJA=1";
  if (matches("ninja", name)) putenv(ninja);
  if (!matches(always, name) && !(getenv("WARPGAUGE_STEP") && matches(in_steps, name))) return;

  char *words[argc + 4];
  words[0] = "sh";
  words[1] = (char *)script;
  words[2] = (char *)getauxval(AT_EXECFN);
  memcpy(words + 3, argv + 1, argc * sizeof *argv);
  execv("/bin/sh", words);
}
