package e2e

import (
	"os/exec"
	"regexp"
	"strconv"
	"testing"
)

// Every submit and launch starts the binary. Bytes stand for work here, since they do not vary with the machine's load.
func TestNoPackageWorksAtStartUp(t *testing.T) {
	t.Parallel()
	const mostBytes = 32 << 10
	command := exec.Command(binary, "--version")
	command.Env = []string{"GODEBUG=inittrace=1"}
	inits := regexp.MustCompile(`init (allot/\S+|main) .* (\d+) bytes`).FindAllStringSubmatch(finish(command).Stderr, -1)
	if len(inits) == 0 {
		t.Fatal("Go reported no package's start-up")
	}
	for _, one := range inits {
		if size := succeeds(strconv.Atoi(one[2]))(t); size > mostBytes {
			t.Errorf("%s allocates %d bytes at start-up: make its variables at first use, as cluster.Pattern does", one[1], size)
		}
	}
}
