package cluster

// Retention says how long a site keeps what no total, statement or audit entry is made from. Each may be Unlimited.
type Retention struct {
	Scripts      Span // after a job has ended
	Environments Span // likewise, and no longer than its script
	Notices      Span
	Outbox       Span // after a message was sent or given up
	WhatIfs      Span // after a closed request's last step
}

// DefaultRetention soon drops environments, since they often hold passwords.
func DefaultRetention() Retention {
	return Retention{Scripts: Unlimited, Environments: 90 * Day, Notices: 90 * Day, Outbox: 30 * Day, WhatIfs: Unlimited}
}
