package store

import "allot/cluster"

func mirrorChoiceFields(c *cluster.MirrorChoices) []any { return []any{&c.Trust, &c.OfferAnswered} }

// MirrorChoices returns what techstaff have decided about mirroring policy.
func (r *Reader) MirrorChoices() (cluster.MirrorChoices, error) {
	choices, _, err := queryOne(r, mirrorChoiceFields, "SELECT trust, offer_answered FROM mirror_choices")
	return choices, err
}

// SetMirrorChoices replaces them.
func (t *Tx) SetMirrorChoices(choices cluster.MirrorChoices) error {
	return t.exec("UPDATE mirror_choices SET trust = ?, offer_answered = ?", mirrorChoiceFields(&choices)...)
}

const (
	mirrorRecordValues  = "made, account, applied, found"
	mirrorRecordColumns = "kind, name, user, " + mirrorRecordValues
)

func mirrorRecordFields(r *cluster.MirrorRecord) []any {
	return []any{&r.Kind, &r.Name, &r.User, &r.Made, &r.Account, asJSON(&r.Applied), asJSON(&r.Before)}
}

// MirrorRecords returns all that allot manages in the scheduler that policy is mirrored to.
func (r *Reader) MirrorRecords() ([]cluster.MirrorRecord, error) {
	return queryAll(r, mirrorRecordFields, "SELECT "+mirrorRecordColumns+" FROM mirror_records")
}

// PutMirrorRecord adds or replaces a record.
func (t *Tx) PutMirrorRecord(record cluster.MirrorRecord) error {
	return t.exec(upsertInto("mirror_records", mirrorRecordColumns, mirrorRecordValues), mirrorRecordFields(&record)...)
}

// DropMirrorRecord ends allot's management of a thing.
func (t *Tx) DropMirrorRecord(key cluster.MirrorKey) error {
	return t.exec("DELETE FROM mirror_records WHERE kind = ? AND name = ? AND user = ?", key.Kind, key.Name, key.User)
}
