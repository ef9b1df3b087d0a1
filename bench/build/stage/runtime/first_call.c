/* Appends a line to $OPTBENCH_TRACE when a piece of code first runs: its
 * link-time address, and the name of its module, which is empty for the program.
 *
 * Each module links its own hidden copy. Lines are written at once, to a file
 * that is opened for each, so that they survive _exit, exec, and a daemon that
 * closes its descriptors. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <fcntl.h>
#include <link.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* <errno.h> needs the kernel's headers, which a system may lack for -m32. */
int *__errno_location(void);
#define errno (*__errno_location())

/* Calls are at least 4 bytes apart, so this covers 128 MiB of code. */
static unsigned char seen[1 << 25];

static char path[4096];
static const char *module;
static uintptr_t bias;

static int find_module(struct dl_phdr_info *info, size_t size, void *address) {
	for (int i = 0; i < info->dlpi_phnum; i++) {
		const ElfW(Phdr) *p = &info->dlpi_phdr[i];
		if (p->p_type == PT_LOAD && (uintptr_t)address - info->dlpi_addr - p->p_vaddr < p->p_memsz) {
			const char *slash = strrchr(info->dlpi_name, '/');
			bias = info->dlpi_addr;
			module = slash ? slash + 1 : info->dlpi_name;
			return 1;
		}
	}
	return 0;
}

/* Nothing is traced before this: an ifunc resolver runs before the C library works. */
__attribute__((constructor(101))) static void start(void) {
	/* The program may have a getenv of its own, and may overwrite its environment. */
	static const char variable[] = "OPTBENCH_TRACE=";
	for (char **setting = environ; setting && *setting; setting++)
		if (!strncmp(*setting, variable, sizeof variable - 1))
			strncpy(path, *setting + sizeof variable - 1, sizeof path - 1);
	dl_iterate_phdr(find_module, path);
}

__attribute__((noinline)) static void record(uintptr_t address) {
	int saved = errno, fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
	if (fd >= 0) {
		char line[320];
		write(fd, line, snprintf(line, sizeof line, "%lx %.255s\n", (unsigned long)(address - bias), module));
		close(fd);
	}
	errno = saved;
}

/* GCC calls this in each basic block, and clang calls the alias in each function. */
__attribute__((visibility("hidden"))) void __sanitizer_cov_trace_pc(void) {
	uintptr_t address = (uintptr_t)__builtin_return_address(0) - 1;
	unsigned char *mark = &seen[address / 4 % sizeof seen];
	if (!__atomic_load_n(mark, __ATOMIC_RELAXED) && module) {
		__atomic_store_n(mark, 1, __ATOMIC_RELAXED);
		record(address);
	}
}

__attribute__((visibility("hidden"), alias("__sanitizer_cov_trace_pc"))) void __cyg_profile_func_enter_bare(void);
