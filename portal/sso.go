package portal

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"allot/cluster"
	"allot/cluster/site"
	"allot/store"
)

// SignInByProvider opens a session for someone whom the provider has vouched for. It finds, claims or makes
// their account, and brings it in line with the claims.
func (p *Portal) SignInByProvider(ctx context.Context, rules SignInRules, identity cluster.Identity, claims Claims, browser string) (session string, err error) {
	v := rules.visitor(identity, claims)
	if rules.Require.IsSet() && !rules.Require.holds(v) {
		return "", cluster.Forbiddenf("the provider knows you, but not as someone who may use this cluster: try another account there, or ask techstaff")
	}
	var actor Actor
	err = p.backend.Change(ctx, func(tx *store.Tx, before *cluster.Site) (*cluster.Site, error) {
		a := admission{Portal: p, tx: tx, site: before, rules: rules, visitor: v}
		user, err := a.admit()
		if actor.User = user; err != nil || reflect.DeepEqual(user, before.Users[user.Name]) {
			return before, err
		}
		return p.edited(tx, Actor{}, before, func(_ *store.Tx, after *cluster.Site) error {
			after.Users[user.Name] = user
			return nil
		})
	})
	if err != nil {
		return "", err
	}
	// A second step, because a session can refer to a new person only once they are saved.
	err = p.changeCredentials(ctx, func(tx *store.Tx, site *cluster.Site) error {
		if linked, _, err := tx.UserOf(identity); linked != actor.Name || site.Users[linked].Disabled {
			return cmp.Or[error](err, cluster.Conflictf("your account changed just now: sign in again"))
		}
		session, err = p.openSession(tx, actor, browser, cmp.Or(rules.SessionLifetime, SessionLifetime))
		return err
	})
	return session, err
}

// admission is one sign-in, against the site as it was before.
type admission struct {
	*Portal
	tx    *store.Tx
	site  *cluster.Site
	rules SignInRules
	visitor
}

func (a admission) admit() (cluster.User, error) {
	name, known, err := a.tx.UserOf(a.Identity)
	user := a.site.Users[name]
	if err == nil && !known {
		user, err = a.link()
	}
	if err != nil {
		return user, err
	}
	if user.Disabled {
		return user, cluster.Forbiddenf("your account on this cluster is disabled: ask techstaff if you still need it")
	}
	if fullName := a.claims.text(a.rules.Claims.FullName); user.FullName == "" && validUser(cluster.User{FullName: fullName}) {
		user.FullName = fullName
	}
	for _, follow := range []func(*cluster.User) error{a.followEmail, a.followUnixAccount, a.followRoles} {
		if err := follow(&user); err != nil {
			return user, err
		}
	}
	return user, nil
}

// link gives a new identity the account that waits for its e-mail, or else a new one.
func (a admission) link() (user cluster.User, err error) {
	waiting := a.withEmail()
	claimed, err := a.tx.IdentitiesOf(waiting...)
	if err != nil {
		return user, err
	}
	for _, linked := range claimed {
		waiting = slices.DeleteFunc(waiting, func(name cluster.UserName) bool { return name == linked.User })
	}
	mayJoin := a.rules.Join.holds(a.visitor)
	switch {
	case a.email != "" && !a.verified && (len(waiting) > 0 || !mayJoin):
		return user, cluster.Forbiddenf("the provider has not verified %s as your e-mail, so it cannot claim an account: verify it there, or ask techstaff", a.email)
	case len(waiting) > 1:
		return user, cluster.Conflictf("the accounts %s all have the e-mail %s, so it is unclear which is yours: ask techstaff to leave it on one", cluster.Join(waiting, ", "), a.email)
	case len(waiting) == 1:
		user = a.site.Users[waiting[0]]
	case slices.ContainsFunc(claimed, func(other cluster.LinkedIdentity) bool { return a.site.Users[other.User].Disabled }):
		// Otherwise someone who was removed could return through a second identity.
		return user, cluster.Forbiddenf("the account with the e-mail %s is disabled: ask techstaff if you need one", a.email)
	case mayJoin:
		user.Name = a.freeName()
	case len(claimed) > 0:
		return user, cluster.Forbiddenf("the account with the e-mail %s was claimed by another sign-in: if it is yours, ask techstaff to unlink that", a.email)
	default:
		return user, cluster.Forbiddenf("there is no account here for %s: ask your lab's manager or techstaff to invite you", cmp.Or(a.email, "you, and the provider sent no e-mail"))
	}
	entry := a.entry(Actor{User: user}, cluster.AuditLinked, "user "+string(user.Name))
	entry.After = describeIdentity(a.Identity)
	if err := a.tx.Audit(entry); err != nil {
		return user, err
	}
	return user, a.tx.LinkIdentity(cluster.LinkedIdentity{Identity: a.Identity, User: user.Name, LinkedAt: entry.At})
}

func describeIdentity(identity cluster.Identity) string {
	return identity.Subject + " at " + identity.Issuer
}

// withEmail lists the accounts that have the visitor's address.
func (a admission) withEmail() (names []cluster.UserName) {
	for _, user := range a.site.Users {
		if a.email != "" && sameAddress(user.Email, a.email) {
			names = append(names, user.Name)
		}
	}
	slices.Sort(names)
	return names
}

// freeName makes a new person's name. A name never leads to an account, so one that is taken gets a number.
// Someone from outside the campus is named like an invitee, since they could have chosen any name at their provider.
func (a admission) freeName() cluster.UserName {
	address, campus := strings.ToLower(a.email), ownDomains(a.site)
	_, domain, hasAddress := strings.Cut(address, "@")
	isOwn := func(own string) bool { return domain == own || strings.HasSuffix(domain, "."+own) }
	if hasAddress && len(campus) > 0 && !slices.ContainsFunc(campus, isOwn) {
		return inviteeName(address, campus, a.site)
	}
	stem := cmp.Or(nameFrom(a.claims.text(a.rules.Claims.UserName)), nameFrom(a.email), "user")
	for n, name := 2, cluster.UserName(stem); ; n, name = n+1, cluster.UserName(stem+strconv.Itoa(n)) {
		if _, taken := a.site.Users[name]; !taken {
			return name
		}
	}
}

// nameFrom keeps what a name can hold of the text before any "@": "José Ruiz" gives "jose-ruiz".
func nameFrom(text string) string {
	const longest = 32
	text, _, _ = strings.Cut(text, "@")
	text = strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= '0' && r <= '9' || strings.ContainsRune("._-", r) {
			return r
		}
		return -1
	}, strings.ToLower(norm.NFD.String(strings.ReplaceAll(text, " ", "-"))))
	return strings.Trim(text[:min(len(text), longest)], "._-")
}

// validUser tries one person's fields as a site would, so that an odd claim is left out and does not bar its owner.
func validUser(user cluster.User) bool {
	trial := cluster.NewSite()
	user.Name = FirstTechstaff
	trial.Users[user.Name] = user
	return site.Validate(trial) == nil
}

// followEmail keeps an address only if it is verified and nobody else's, because invitations go by it.
func (a admission) followEmail(user *cluster.User) error {
	if !a.verified || sameAddress(user.Email, a.email) {
		return nil
	}
	if others := a.withEmail(); len(others) > 0 {
		return a.tellTechstaff(*user, "the e-mail %s, which is on the account %s. Neither account's e-mail was changed", a.email, others[0])
	}
	user.Email = a.email
	return nil
}

func (a admission) followUnixAccount(user *cluster.User) error {
	account := a.claims.text(a.rules.Claims.UnixAccount)
	if account == "" || account == user.UnixAccount {
		return nil
	}
	if !validUser(cluster.User{UnixAccount: account}) {
		return a.tellTechstaff(*user, "the Unix account %.80q, which cannot be one. It was not set", account)
	}
	for _, other := range a.site.Users {
		if other.UnixAccount == account {
			return a.tellTechstaff(*user, "the Unix account %q, which %s has. It was not set", account, other.Name)
		}
	}
	user.UnixAccount = account
	return nil
}

func (a admission) followRoles(user *cluster.User) (err error) {
	for _, role := range []cluster.Role{cluster.RoleTechstaff, cluster.RoleAuditor} {
		condition, governed := a.rules.Roles[role]
		switch has := slices.Contains(user.Roles, role); {
		case !governed || has == condition.holds(a.visitor):
		case !has:
			user.Roles = append(slices.Clone(user.Roles), role)
		case role == cluster.RoleTechstaff && len(techstaffOf(a.site)) == 1:
			err = a.tellTechstaff(*user, "no techstaff role. They keep it while nobody else has it")
		default:
			user.Roles = slices.DeleteFunc(slices.Clone(user.Roles), func(held cluster.Role) bool { return held == role })
		}
	}
	return err
}

// tellTechstaff reports, once, a claim that was not followed. The format completes "The provider gives NAME …".
func (a admission) tellTechstaff(user cluster.User, format string, args ...any) error {
	body := fmt.Sprintf("The sign-in provider gives %s %s.", user.Name, fmt.Sprintf(format, args...))
	notice := cluster.Notice{
		Topic: cluster.TopicInbox, Subject: "Check the account of " + string(user.Name), Body: body, Path: PersonPath(user.Name), Once: body,
	}
	return a.notify(a.tx, Actor{}, notice, techstaffOf(a.site)...)
}
