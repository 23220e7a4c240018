package agent

import (
	"maps"
	"sync"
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

	mu    sync.Mutex
	known map[string]knownAccount
}

type knownAccount struct {
	jobenv.Account
	since time.Time
}

func (c *accountCache) find(name string) (jobenv.Account, error) {
	switch {
	case c.self != nil && name == c.self.Name:
		return *c.self, nil
	case c.selfOnly:
		return jobenv.Account{}, cluster.Forbiddenf("the agent runs as %s and not as root, so it reads only that account's files", c.self.Name)
	}
	c.mu.Lock()
	maps.DeleteFunc(c.known, func(_ string, known knownAccount) bool { return time.Since(known.since) > accountMemory })
	known, found := c.known[name]
	c.mu.Unlock()
	if found {
		return known.Account, nil
	}
	account, err := c.accounts.For(name)
	if err != nil {
		return account, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.known == nil {
		c.known = map[string]knownAccount{}
	}
	c.known[name] = knownAccount{account, time.Now()}
	return account, nil
}
