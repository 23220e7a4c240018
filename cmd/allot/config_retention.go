package main

import (
	"fmt"

	"allot/cluster"
)

// retentionConfig is allot.toml's [retention].
type retentionConfig struct {
	Scripts      string `toml:"scripts"`
	Environments string `toml:"environments"`
	Notices      string `toml:"notices"`
	Outbox       string `toml:"outbox"`
	WhatIfs      string `toml:"what_ifs"`
}

func (c retentionConfig) retention() (cluster.Retention, error) {
	r := cluster.DefaultRetention()
	for _, setting := range []struct {
		key, text string
		into      *cluster.Span
	}{
		{"scripts", c.Scripts, &r.Scripts}, {"environments", c.Environments, &r.Environments},
		{"notices", c.Notices, &r.Notices}, {"outbox", c.Outbox, &r.Outbox}, {"what_ifs", c.WhatIfs, &r.WhatIfs},
	} {
		if setting.text == "" {
			continue
		}
		// Below a day, "6m" is far likelier to mean months than minutes.
		span, err := cluster.ParseSpan(setting.text)
		if *setting.into = span; err != nil || span < cluster.Day {
			return r, fmt.Errorf(`retention.%s: %q is not a day or more: write it in days or weeks, like "90d", or as "unlimited"`, setting.key, setting.text)
		}
	}
	return r, nil
}
