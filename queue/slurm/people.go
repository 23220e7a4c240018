package slurm

import (
	"strconv"
	"strings"

	"allot/cluster"
)

// userOf is empty for a Unix account that nobody has.
func (m *mirror) userOf(unixAccount string) cluster.UserName {
	if m.users == nil {
		m.users = usersByUnixAccount(m.site)
	}
	return m.users[unixAccount]
}

func usersByUnixAccount(site *cluster.Site) map[string]cluster.UserName {
	users := make(map[string]cluster.UserName, len(site.Users))
	for _, user := range site.Users {
		if user.UnixAccount != "" {
			users[user.UnixAccount] = user.Name
		}
	}
	return users
}

// meetUsers adds a person for each Unix account that has a job and is nobody's. It never gives one to
// a person who is there already, whatever their name: that would let them run jobs as it.
func (b *batch) meetUsers(rows []*row) error {
	var after *cluster.Site
	for _, r := range rows {
		if b.userOf(r.user) != "" {
			continue
		}
		if after == nil {
			after = b.site.Clone()
		}
		name := freeName(after, r.user)
		after.Users[name], b.users[r.user] = cluster.User{Name: name, UnixAccount: r.user}, name
	}
	if after == nil {
		return nil
	}
	return b.saveSite(after)
}

func freeName(site *cluster.Site, unixAccount string) cluster.UserName {
	const roomForSuffix = 12
	plain := strings.Map(func(c rune) rune {
		if cluster.CheckName("user", "a"+string(c)) != nil {
			return '-'
		}
		return c
	}, strings.ToLower(unixAccount))
	if plain = strings.TrimLeft(plain[:min(len(plain), cluster.MaxNameLength-roomForSuffix)], "._-"); plain == "" {
		plain = "user"
	}
	name := cluster.UserName(plain)
	for n := 1; site.Users[name].Name != ""; n++ {
		if name = cluster.UserName(plain + ".slurm"); n > 1 {
			name += cluster.UserName(strconv.Itoa(n))
		}
	}
	return name
}
