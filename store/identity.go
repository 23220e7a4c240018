package store

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"fmt"

	"allot/cluster"
)

// identity is what sets this database apart from every other.
type identity struct {
	clusterID string
	secret    []byte
}

func identityFields(i *identity) []any { return []any{&i.clusterID, &i.secret} }

func (t *Tx) ensureIdentity() (identity, error) {
	id, found, err := queryOne(&t.Reader, identityFields, "SELECT cluster_id, secret FROM identity")
	if found || err != nil {
		return id, err
	}
	id = identity{clusterID: rand.Text(), secret: []byte(rand.Text())}
	return id, t.exec(insertInto("identity", "cluster_id, secret"), identityFields(&id)...)
}

func (r *Reader) clusterID() (string, error) {
	id, _, err := queryOne(r, single[string], "SELECT cluster_id FROM identity")
	return id, err
}

// ClusterID tells this database from others, whose attempts have the same ids.
func (s *Store) ClusterID() string { return s.identity.clusterID }

const attemptTokenPrefix = "allot_job_%d_"

// AttemptToken returns an attempt's own token. It is derived, not stored, so a launch can be sent again.
func (s *Store) AttemptToken(attempt cluster.AttemptID) string {
	prefix := fmt.Sprintf(attemptTokenPrefix, attempt)
	mac := hmac.New(sha256.New, s.identity.secret)
	mac.Write([]byte(prefix))
	return fmt.Sprintf("%s%x", prefix, mac.Sum(nil)[:16])
}

// AttemptTokenUser returns whose attempt a token belongs to, while that attempt runs.
func (s *Store) AttemptTokenUser(ctx context.Context, token string) (cluster.UserName, bool, error) {
	var attempt cluster.AttemptID
	_, _ = fmt.Sscanf(token, attemptTokenPrefix, &attempt) // other text fails the comparison
	if !hmac.Equal([]byte(token), []byte(s.AttemptToken(attempt))) {
		return "", false, nil
	}
	user, err := Read(ctx, s, func(r *Reader) (cluster.UserName, error) {
		user, _, err := queryOne(r, single[cluster.UserName],
			"SELECT user FROM attempts JOIN jobs ON jobs.id = job_id WHERE attempts.id = ? AND attempts.ended_at IS NULL", attempt)
		return user, err
	})
	return user, user != "", err
}
