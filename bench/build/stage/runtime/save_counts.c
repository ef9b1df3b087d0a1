/* Makes an instrumented process write its counts where the compiler's runtime would lose them: when it
 * leaves by _exit or quick_exit, as forked workers do, or replaces itself by exec. The linker's --wrap
 * option leads those calls here.
 *
 * It also appends "running", "forked" or "saved", its ID and its CPU time to the file $OPTBENCH_PROCESSES.
 * That shows which processes ended in yet another way, and how much CPU time the others account for.
 *
 * The program and each of its shared libraries link their own copy. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* <errno.h> needs the kernel's headers, which a system may lack for -m32. */
int *__errno_location(void);
#define errno (*__errno_location())

#ifdef __clang__
int __llvm_profile_write_file(void);
void __llvm_profile_reset_counters(void);
#define write_counts __llvm_profile_write_file
#define clear_counts __llvm_profile_reset_counters
#else
void __gcov_dump(void), __gcov_reset(void);
#define write_counts __gcov_dump
#define clear_counts __gcov_reset
#endif

static char log_path[4096];

/* The process whose counts are in memory, or 0 once exit has taken care of them. A child of vfork
 * shares that memory under another ID, and must leave it alone. */
static pid_t owner;

static long long nanoseconds(struct timeval t) { return t.tv_sec * 1000000000LL + t.tv_usec * 1000LL; }

static void log_event(const char *event) {
	int error = errno, fd = open(log_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
	if (fd >= 0) {
		struct rusage usage;
		getrusage(RUSAGE_SELF, &usage);
		long long used = nanoseconds(usage.ru_utime) + nanoseconds(usage.ru_stime);
		char line[80];
		write(fd, line, snprintf(line, sizeof line, "%s %d %lld\n", event, (int)getpid(), used));
		close(fd);
	}
	errno = error;
}

/* The counts are cleared since exec may fail, and they would then be added to the profile twice. */
__attribute__((used, visibility("hidden"))) void __optbench_save_module(void) {
	write_counts();
	clear_counts();
}

/* A note leads from each module's program headers to that function. A shared symbol could not, since a
 * library's version script may hide it. */
struct note {
	uint32_t name_size, content_size, type;
	char name[12];
	int32_t offset_to_function;
};
__asm__(".pushsection .note.optbench, \"a\", %note\n"
        ".balign 4\n"
        ".long 9, 4, 1\n"
        ".asciz \"optbench\"\n"
        ".balign 4\n"
        ".long __optbench_save_module - .\n"
        ".popsection");

static int save_other_module(struct dl_phdr_info *module, size_t size, void *unused) {
	for (int i = 0; i < module->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
		if (segment->p_type != PT_NOTE)
			continue;
		/* mold puts notes of different alignments in one segment, so every position is tried. */
		for (size_t at = 0; at + sizeof(struct note) <= segment->p_memsz; at += 4) {
			const struct note *note = (const struct note *)(module->dlpi_addr + segment->p_vaddr + at);
			if (note->name_size != 9 || note->content_size != 4 || memcmp(note->name, "optbench", 9))
				continue;
			void (*function)(void) = (void (*)(void))((intptr_t)&note->offset_to_function + note->offset_to_function);
			if (function != __optbench_save_module)
				function();
		}
	}
	return 0;
}

static void save(void) {
	if (owner != getpid())
		return;
	__optbench_save_module();
	dl_iterate_phdr(save_other_module, NULL);
	log_event("saved");
}

static void on_fork(void) {
	owner = getpid();
#ifdef __clang__
	/* Each child would add its parent's counts again. GCC's runtime sees to this itself. */
	clear_counts();
#endif
	log_event("forked");
}

__attribute__((constructor(101))) static void start(void) {
	/* The program may have a getenv of its own, and may overwrite its environment. */
	static const char variable[] = "OPTBENCH_PROCESSES=";
	for (char **setting = environ; setting && *setting; setting++)
		if (!strncmp(*setting, variable, sizeof variable - 1))
			strncpy(log_path, *setting + sizeof variable - 1, sizeof log_path - 1);
	owner = getpid();
	log_event("running");
	pthread_atfork(NULL, NULL, on_fork);
	at_quick_exit(save);
}

/* On exit, the compiler's runtime writes the counts. A static C library then calls _exit. */
__attribute__((destructor(101))) static void finish(void) {
	owner = 0;
	log_event("saved");
}

static int exec_failed(int result) {
	if (owner == getpid())
		log_event("running");
	return result;
}

/* These are weak, in case the project wraps one of the functions itself. */
#define WRAPPER __attribute__((weak, visibility("hidden")))

#define WRAP_EXIT(name)                                                                                      \
	void __real_##name(int);                                                                                 \
	WRAPPER void __wrap_##name(int status) {                                                                 \
		save();                                                                                              \
		__real_##name(status);                                                                               \
	}

WRAP_EXIT(_exit)
WRAP_EXIT(_Exit)

#define WRAP_EXEC(name, parameters, arguments)                                                               \
	int __real_##name parameters;                                                                            \
	WRAPPER int __wrap_##name parameters {                                                                   \
		save();                                                                                              \
		return exec_failed(__real_##name arguments);                                                         \
	}

WRAP_EXEC(execv, (const char *file, char **args), (file, args))
WRAP_EXEC(execvp, (const char *file, char **args), (file, args))
WRAP_EXEC(execve, (const char *file, char **args, char **env), (file, args, env))
WRAP_EXEC(execvpe, (const char *file, char **args, char **env), (file, args, env))
WRAP_EXEC(fexecve, (int file, char **args, char **env), (file, args, env))

/* The forms that take a list gather it in args, and then make a call, which may read more from list. */
#define WRAP_EXEC_LIST(name, call)                                                                           \
	WRAPPER int __wrap_##name(const char *file, char *first, ...) {                                          \
		va_list list;                                                                                        \
		int count = 0;                                                                                       \
		va_start(list, first);                                                                               \
		for (char *arg = first; arg; arg = va_arg(list, char *))                                             \
			count++;                                                                                         \
		va_end(list);                                                                                        \
		char *args[count + 1];                                                                               \
		args[0] = first;                                                                                     \
		va_start(list, first);                                                                               \
		for (int i = 1; i <= count; i++)                                                                     \
			args[i] = va_arg(list, char *);                                                                  \
		int result = call;                                                                                   \
		va_end(list);                                                                                        \
		return result;                                                                                       \
	}

WRAP_EXEC_LIST(execl, __wrap_execv(file, args))
WRAP_EXEC_LIST(execlp, __wrap_execvp(file, args))
WRAP_EXEC_LIST(execle, __wrap_execve(file, args, va_arg(list, char **)))
