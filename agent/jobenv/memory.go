package jobenv

import (
	"maps"
	"sync"
	"time"
)

// Memory spares the user database the same question many times over. It remembers no refusal.
type Memory struct {
	Lasts time.Duration

	mu    sync.Mutex
	known map[string]remembered
}

type remembered struct {
	Account
	since time.Time
}

// For is Accounts.For. The rule must be the same each time.
func (m *Memory) For(rule Accounts, name string, now time.Time) (Account, error) {
	m.mu.Lock()
	maps.DeleteFunc(m.known, func(_ string, known remembered) bool { return now.Sub(known.since) > m.Lasts })
	known, found := m.known[name]
	m.mu.Unlock()
	if found {
		return known.Account, nil
	}
	account, err := rule.For(name)
	if err != nil {
		return account, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.known == nil {
		m.known = map[string]remembered{}
	}
	m.known[name] = remembered{account, now}
	return account, nil
}
