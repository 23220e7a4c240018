package portal

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"allot/cluster"
	"allot/store"
)

// IssueMetricsToken makes a token that reads the metrics alone. So that monitoring does not stop unnoticed it never
// expires, but it works only while its maker is techstaff.
func (p *Portal) IssueMetricsToken(ctx context.Context, actor Actor, name string) (issued Issued, err error) {
	if err := p.authorize(actor, IssueCredentials, Scope{}); err != nil {
		return issued, err
	}
	token := cluster.Credential{
		Kind: cluster.MetricsToken, User: actor.Name, IssuedBy: actor.Name, Name: cmp.Or(strings.TrimSpace(name), "Metrics token"), CreatedAt: p.now(),
	}
	if !fitsOnALine(token.Name, maxTokenName) {
		return issued, cluster.Invalidf("a token's name is one line of at most %d characters", maxTokenName).InField("name")
	}
	err = p.changeCredentials(ctx, func(tx *store.Tx, _ *cluster.Site) error {
		others, err := tx.Credentials(store.CredentialFilter{Kinds: []cluster.CredentialKind{token.Kind}, User: token.User}, p.now())
		if err := cmp.Or(err, roomForAToken(others)); err != nil {
			return err
		}
		issued, err = p.record(tx, actor, token)
		return err
	})
	return issued, err
}

// AuthenticateScraper takes a metrics token, besides any that the API takes.
func (p *Portal) AuthenticateScraper(ctx context.Context, token string) (Actor, error) {
	if !cluster.MetricsToken.IsSecret(token) {
		return p.AuthenticateToken(ctx, token)
	}
	actor, err := p.authenticate(ctx, token, cluster.MetricsToken)
	return actor, cmp.Or(err, p.authorize(actor, IssueCredentials, Scope{}))
}

// Vitals is what a monitor watches. It is the same for every back end.
type Vitals struct {
	*cluster.Snapshot
	store.Tallies
	Totals        Totals
	DatabaseBytes int64
	Disk          store.Disk // that holds the data folder
}

// Vitals reads the site's health, at a cost that does not grow with its history.
func (p *Portal) Vitals(ctx context.Context, actor Actor) (Vitals, error) {
	if err := p.authorize(actor, ViewMetrics, Scope{}); err != nil {
		return Vitals{}, err
	}
	snapshot := p.backend.Snapshot()
	disk, diskErr := store.DiskOf(p.store.Dir())
	tallies, err := store.Read(ctx, p.store, func(r *store.Reader) (store.Tallies, error) { return r.Tallies(p.now().Add(-time.Hour)) })
	return Vitals{snapshot, tallies, totalsOf(snapshot), p.store.Size(), disk}, errors.Join(diskErr, err)
}
