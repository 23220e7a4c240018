// Go cannot run code between fork and exec, and starting Go again costs more than all the rest of a short job.
// The child is one thread of a process that had several, so it makes system calls and nothing else.

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "fork_linux.h"

enum { SOCKET = 3 };

// Go raises this limit as it starts, and a program that uses select() needs the old one.
static struct rlimit open_files;

__attribute__((constructor)) static void remember_open_files(void) { getrlimit(RLIMIT_NOFILE, &open_files); }

// must leaves the job to a starter, which meets the same obstacle and removes or explains it.
static void must(int ok) {
	if (!ok) {
		send(SOCKET, (char[]){DECLINE_MARK}, 1, MSG_NOSIGNAL);
		_exit(1);
	}
}

// leave_supervisor drops its signal handlers and its files, the folder's lock among them.
static void leave_supervisor(int socket) {
	for (int number = 1; number < NSIG; number++) signal(number, SIG_DFL);
	sigset_t none;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	if (socket != SOCKET && dup3(socket, SOCKET, O_CLOEXEC) < 0) _exit(1);
#ifdef SYS_close_range
	if (syscall(SYS_close_range, SOCKET + 1, ~0U, 0) == 0) return;
#endif
	for (int file = SOCKET + 1; file < FD_SETSIZE; file++) close(file); // any above that close on exec
}

static int write_zero(const char *path) {
	int file = open(path, O_WRONLY);
	return file >= 0 && write(file, "0", 1) == 1 && close(file) == 0;
}

static void confine(const struct script *s) {
	must(setpgid(0, 0) == 0);
	must(setrlimit(RLIMIT_NOFILE, &open_files) == 0);
	struct rlimit locks;
	if (getrlimit(RLIMIT_LOCKS, &locks) == 0) { // as tag.passOn
		locks.rlim_cur = s->tag;
		setrlimit(RLIMIT_LOCKS, &locks);
	}
	write_zero("/proc/self/oom_score_adj"); // as exposeToOOMKiller
	for (char **door = s->cgroup_doors; *door; door++) must(write_zero(*door));
	if (s->changes_account) must(setgroups(s->group_count, s->groups) == 0 && setgid(s->gid) == 0 && setuid(s->uid) == 0);
}

// open_now does not wait for the other end of a named pipe.
static int open_now(const char *path, int flags) {
	int file = open(path, flags | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0666);
	struct stat about;
	must(file >= 0 && fstat(file, &about) == 0 && !S_ISDIR(about.st_mode) && fcntl(file, F_SETFL, flags) == 0);
	return file;
}

// To open a named pipe and then decline would end it for its other side.
static int is_pipe(const char *path) {
	struct stat about;
	return stat(path, &about) == 0 && S_ISFIFO(about.st_mode);
}

static int has_program(char **paths) {
	for (struct stat about; *paths; paths++)
		if (stat(*paths, &about) == 0 && !S_ISDIR(about.st_mode) && access(*paths, X_OK) == 0) return 1;
	return 0;
}

// hand_over fails once the supervisor has cut the job off.
static int hand_over(int file) {
	union {
		struct cmsghdr header;
		char space[CMSG_SPACE(sizeof file)];
	} control = {.header = {.cmsg_len = CMSG_LEN(sizeof file), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
	memcpy(CMSG_DATA(&control.header), &file, sizeof file);
	struct iovec mark = {(char[]){READY_MARK}, 1};
	struct msghdr message = {.msg_iov = &mark, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};
	return sendmsg(SOCKET, &message, MSG_NOSIGNAL) == 1;
}

static void append_number(char *text, unsigned number) {
	if (number >= 10) append_number(text, number / 10);
	text[strlen(text)] = '0' + number % 10;
}

// become_script uses nothing that the submitter wrote before confine has given up root.
static void become_script(struct script *s) {
	leave_supervisor(s->socket);
	confine(s);
	umask(s->umask);
	must(chdir(s->dir) == 0);
	must(!*s->candidates || has_program(s->candidates));
	must(!is_pipe(s->input) && !is_pipe(s->output) && !is_pipe(s->errors));
	int writing = O_WRONLY | O_CREAT | O_APPEND | (s->append ? 0 : O_TRUNC);
	int input = open_now(s->input, O_RDONLY);
	int output = open_now(s->output, writing);
	int errors = *s->errors ? open_now(s->errors, writing) : output;
	must(hand_over(errors) && dup2(input, 0) == 0 && dup2(output, 1) == 1 && dup2(errors, 2) == 2);

	char task[32] = "SLURM_TASK_PID=";
	append_number(task, getpid());
	s->env[0] = task;
	execve(s->argv[0], s->argv, s->env);
	must(0);
}

pid_t fork_script(struct script *s) {
	sigset_t all, before; // Go's handlers must not run in the child
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	pid_t child = fork();
	if (child == 0) become_script(s);
	int cause = errno;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	errno = cause;
	return child;
}
