package store

import (
	"fmt"
	"time"

	"allot/cluster"
)

// Site reads the whole site. It reports false if none has been saved yet.
func (r *Reader) Site() (*cluster.Site, bool, error) {
	site := cluster.EmptySite() // a setting that is newer than the stored ones keeps its default
	var zone string
	_, found, err := queryOne(r, func(*struct{}) []any { return settingsFields(&site.Settings, &zone) },
		"SELECT "+settingsColumns+" FROM settings")
	if !found {
		return nil, false, err
	}
	if site.Settings.Zone, err = time.LoadLocation(zone); err != nil {
		return nil, false, err
	}
	for _, table := range siteTables {
		if err := table.load(r, site); err != nil {
			return nil, false, err
		}
	}
	return site, true, nil
}

// SiteOrNew reads the site, which on a database's first day is made.
func (t *Tx) SiteOrNew(now time.Time) (*cluster.Site, error) {
	site, found, err := t.Site()
	if found || err != nil {
		return site, err
	}
	site = cluster.NewSite()
	return site, t.SaveSite(cluster.EmptySite(), site, now)
}

// SaveSite writes what differs between the stored site, before, and after.
func (t *Tx) SaveSite(before, after *cluster.Site, now time.Time) error {
	// Entries refer to each other, so only the finished state can be checked.
	if err := t.DeferReferences(); err != nil {
		return err
	}
	zone := after.Settings.Zone.String()
	err := t.exec(upsertInto("settings", settingsColumns+", id", settingsColumns), append(settingsFields(&after.Settings, &zone), 1)...)
	if err != nil {
		return err
	}
	for _, table := range siteTables {
		if err := table.save(t, before, after); err != nil {
			return err
		}
	}
	if err := t.ensureUsage(); err != nil {
		return err
	}
	return t.recordHistory(before, after, now)
}

const settingsColumns = "name, time_zone, contact, is_public, policy, defaults, limits"

func settingsFields(s *cluster.Settings, zone *string) []any {
	return []any{&s.Name, zone, &s.Contact, &s.Public, asJSON(&s.Policy), asJSON(&s.Defaults), asJSON(&s.Limits)}
}

type siteTable interface {
	load(r *Reader, into *cluster.Site) error
	save(t *Tx, before, after *cluster.Site) error
}

// entryTable keeps one of a site's maps, a row for each entry.
type entryTable[K comparable, V any] struct {
	name       string
	keyColumns string
	columns    string // the rest
	entries    func(*cluster.Site) map[K]V
	key        func(*V) *K
	fields     func(*V) []any // the key's columns, then the rest
	keyWidth   int            // how many of the fields are the key, if more than one
}

func (e entryTable[K, V]) load(r *Reader, into *cluster.Site) error {
	rows, err := queryAll(r, e.fields, "SELECT "+e.keyColumns+", "+e.columns+" FROM "+e.name)
	if err != nil {
		return fmt.Errorf("read %s: %w", e.name, err)
	}
	for _, row := range rows {
		e.entries(into)[*e.key(&row)] = row
	}
	return nil
}

func (e entryTable[K, V]) save(t *Tx, before, after *cluster.Site) error {
	width := max(e.keyWidth, 1)
	written, removed := differences(e.entries(before), e.entries(after))
	for _, entry := range removed {
		if err := t.exec("DELETE FROM "+e.name+" WHERE ("+e.keyColumns+") = ("+placeholders(width)+")", e.fields(&entry)[:width]...); err != nil {
			return fmt.Errorf("remove from %s: %w", e.name, err)
		}
	}
	upsert := upsertInto(e.name, e.keyColumns+", "+e.columns, e.columns)
	for _, entry := range written {
		if err := t.exec(upsert, e.fields(&entry)...); err != nil {
			return fmt.Errorf("write %s: %w", e.name, err)
		}
	}
	return nil
}

func differences[K comparable, V any](before, after map[K]V) (written, removed []V) {
	for _, key := range cluster.ChangedKeys(before, after) {
		if entry, exists := after[key]; exists {
			written = append(written, entry)
		} else {
			removed = append(removed, before[key])
		}
	}
	return written, removed
}
