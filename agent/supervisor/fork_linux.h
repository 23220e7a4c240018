#include <sys/resource.h>
#include <sys/types.h>

// What the child says at its socket. starter.go reads them.
#define READY_MARK '!'
#define DECLINE_MARK '?'

// A script is plainScript in C's terms. Lists end with NULL.
struct script {
	int socket;
	rlim_t tag;
	char **cgroup_doors;

	int changes_account;
	uid_t uid;
	gid_t gid;
	gid_t *groups;
	int group_count;

	mode_t umask;
	char *dir, *input, *output, *errors; // errors is empty if they go to output
	int append;

	char **candidates; // if there are any, one must be a program
	char **argv;
	char **env; // the first is left for SLURM_TASK_PID
};

// fork_script returns the child's id, or -1 with errno set.
pid_t fork_script(struct script *s);
