package agent

import (
	"time"

	"allot/agent/jobenv"
	"allot/cluster"
)

// accountMemory is how long a change to an account can take to reach reads of its logs.
const accountMemory = time.Minute

// accountCache spares the user database a question for each read of a log that someone follows.
type accountCache struct {
	accounts jobenv.Accounts
	// self, if set, reads its own jobs' files whatever its id. With selfOnly it has no rights to read others'.
	self     *jobenv.Account
	selfOnly bool
	memory   jobenv.Memory
}

func (c *accountCache) find(name string) (jobenv.Account, error) {
	switch {
	case c.self != nil && name == c.self.Name:
		return *c.self, nil
	case c.selfOnly:
		return jobenv.Account{}, cluster.Forbiddenf("the agent runs as %s and not as root, so it reads only that account's files", c.self.Name)
	}
	return c.memory.For(c.accounts, name, time.Now())
}
