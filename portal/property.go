package portal

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"allot/cluster"
	"allot/store"
)

// PropertyState is where a machine stands.
type PropertyState string

// The states of a machine.
const (
	PropertyInService    PropertyState = "in_service"
	PropertyOutOfService PropertyState = "out_of_service" // drained, or not connected
	PropertyRetired      PropertyState = "retired"
)

// PropertyStates lists every state.
var PropertyStates = []PropertyState{PropertyInService, PropertyOutOfService, PropertyRetired}

// PropertyView is a machine's record, with what allot knows in place of what techstaff have left blank.
type PropertyView struct {
	cluster.Property
	State      PropertyState
	Missing    []string // what a sponsor would ask for, and the record lacks
	EndsOfLife []EndOfLife
	Simulated  bool
	// SumsWithheld is set if the cost, awards and proceeds are left out, since they are not the viewer's facility's alone.
	SumsWithheld bool
}

// PropertyFilter chooses records. What is empty chooses all.
type PropertyFilter struct {
	Search     string // words in the node's name, description, serial number, tag, location or warranty's end
	Facility   cluster.FacilityName
	Award      string // words in one award's sponsor and number
	State      PropertyState
	Incomplete bool
}

// hardwareAccess is whose hardware records a person may see.
type hardwareAccess struct {
	all        bool
	facilities []cluster.FacilityName
}

func hardwareAccessOf(actor Actor, site *cluster.Site) hardwareAccess {
	access := hardwareAccess{all: may(actor, ViewProperty, Scope{}, site)}
	if access.all {
		return access
	}
	for name := range site.Facilities {
		if may(actor, ViewProperty, Scope{Account: name.Account()}, site) {
			access.facilities = append(access.facilities, name)
		}
	}
	return access
}

func (a hardwareAccess) sees(funders []cluster.FacilityName) bool {
	return a.all || slices.ContainsFunc(funders, func(name cluster.FacilityName) bool { return slices.Contains(a.facilities, name) })
}

// authorizeFunded admits those who may see the records of any one of the facilities.
func authorizeFunded(site *cluster.Site, actor Actor, funders []cluster.FacilityName) error {
	err := authorizeIn(site, actor, ViewProperty, Scope{})
	for i := 0; err != nil && i < len(funders); i++ {
		err = authorizeIn(site, actor, ViewProperty, Scope{Account: funders[i].Account()})
	}
	return err
}

// SeesHardware reports whether the actor may see any hardware's records.
func (p *Portal) SeesHardware(actor Actor) bool {
	_, err := p.hardwareAccess(actor)
	return err == nil
}

func (p *Portal) hardwareAccess(actor Actor) (hardwareAccess, error) {
	access := hardwareAccessOf(actor, p.site())
	if access.all || len(access.facilities) > 0 {
		return access, nil
	}
	return access, cmp.Or[error](p.authorize(actor, ViewOwnPages, Scope{}),
		cluster.Forbiddenf("only techstaff, and a facility's managers for the nodes that it funded, can see hardware's records"))
}

// PropertyList returns the records that match and that the actor may see, in the order of ComparePropertyRefs.
func (p *Portal) PropertyList(ctx context.Context, actor Actor, filter PropertyFilter) ([]PropertyView, error) {
	access, accessErr := p.hardwareAccess(actor)
	words, searchErr := searchFor(filter.Search)
	award, awardErr := searchFor(filter.Award)
	if err := cmp.Or(accessErr, searchErr, cluster.BlameField(awardErr, "award"), checkChoice("state", filter.State, PropertyStates)); err != nil {
		return nil, err
	}
	facility := cluster.Fold[cluster.FacilityName](string(filter.Facility))
	all, err := store.Read(ctx, p.store, func(r *store.Reader) ([]PropertyView, error) {
		register := p.registerOf(r, p.site())
		all, err := register.all()
		for i := 0; i < len(all) && err == nil; i++ {
			all[i], err = register.shownTo(access, all[i])
		}
		return all, err
	})
	return slices.DeleteFunc(all, func(v PropertyView) bool {
		matches := words.finds(v.searchable()...) &&
			(facility == "" || slices.Contains(v.Facilities, facility)) &&
			(len(award) == 0 || slices.ContainsFunc(v.Awards, func(a cluster.Award) bool { return award.finds(a.Words()) })) &&
			(filter.State == "" || filter.State == v.State) && (!filter.Incomplete || len(v.Missing) > 0)
		return !matches || !access.sees(v.Facilities)
	}), err
}

// searchable has what the notices of dates link to a search for: the warranty's end, and a model whatever the description says.
func (v PropertyView) searchable() []string {
	texts := []string{string(v.Node), v.Description, v.Serial, v.AssetTag, v.Location, string(v.WarrantyEnds)}
	for _, end := range v.EndsOfLife {
		texts = append(texts, string(end.Model))
	}
	return texts
}

// checkChoice refuses a value that is neither empty nor one of the choices.
func checkChoice[T ~string](field string, value T, choices []T) error {
	if value != "" && !slices.Contains(choices, value) {
		return cluster.Invalidf("%.40q is not a choice here: there is %s", value, cluster.Join(choices, ", ")).InField(field)
	}
	return nil
}

// PropertyDetail is a record with what surrounds it.
type PropertyDetail struct {
	PropertyView
	ReplacedBy cluster.PropertyRef
	CanEdit    bool
}

// Property returns one record.
func (p *Portal) Property(ctx context.Context, actor Actor, ref cluster.PropertyRef) (PropertyDetail, error) {
	return readAs(ctx, p, actor, func(r *store.Reader) (detail PropertyDetail, err error) {
		site := p.site()
		register := p.registerOf(r, site)
		if detail.PropertyView, err = register.find(ref); err != nil {
			return PropertyDetail{}, err
		}
		if err := authorizeFunded(site, actor, detail.Facilities); err != nil {
			return PropertyDetail{}, err
		}
		if detail.PropertyView, err = register.shownTo(hardwareAccessOf(actor, site), detail.PropertyView); err != nil {
			return PropertyDetail{}, err
		}
		detail.CanEdit = may(actor, ManageProperty, Scope{}, site)
		detail.ReplacedBy, err = r.PropertyReplacing(detail.Ref())
		return detail, err
	})
}

// AuditPropertyChanged is a change to a machine's record.
const AuditPropertyChanged cluster.AuditAction = "property_record_changed"

// EditProperty lets edit change a record as it is shown, then checks and saves it. Dates may be in any usual spelling.
func (p *Portal) EditProperty(ctx context.Context, actor Actor, ref cluster.PropertyRef, edit func(*cluster.PropertyDetails) error) error {
	return p.backend.Change(ctx, func(tx *store.Tx, site *cluster.Site) (*cluster.Site, error) {
		if err := authorizeIn(site, actor, ManageProperty, Scope{}); err != nil {
			return nil, err
		}
		view, err := p.registerOf(&tx.Reader, site).find(ref)
		if err != nil {
			return nil, err
		}
		record := view.Property
		if err := edit(&record.PropertyDetails); err != nil {
			return nil, err
		}
		if view.State != PropertyRetired && record.Disposal != (cluster.Disposal{}) {
			return nil, cluster.Conflictf("%s is still in the cluster: retire it, which records its disposal", record.Node).InField("disposed")
		}
		return site, p.saveProperty(tx, actor, view.PropertyDetails, record)
	})
}

// saveProperty checks and stores a record, and audits how it differs from what was shown before.
func (p *Portal) saveProperty(tx *store.Tx, actor Actor, before cluster.PropertyDetails, record cluster.Property) error {
	if err := tidyProperty(&record.PropertyDetails, p.todayIn(p.site())); err != nil {
		return err
	}
	if record.WarrantyEnds != before.WarrantyEnds {
		record.WarrantySetAt = p.now()
	}
	stored, err := p.registerOf(&tx.Reader, p.site()).withoutPurchase(record)
	if err := cmp.Or(err, tx.SaveProperty(stored)); err != nil {
		return err
	}
	var was, is []string
	old := before.Words()
	for i, detail := range record.Words() {
		if detail != old[i] {
			was, is = append(was, detail.Label+": "+cmp.Or(old[i].Value, "none")), append(is, detail.Label+": "+cmp.Or(detail.Value, "none"))
		}
	}
	if is == nil {
		return nil
	}
	entry := p.entry(actor, AuditPropertyChanged, "node "+string(record.Node))
	entry.Before, entry.After = strings.Join(was, " · "), strings.Join(is, " · ")
	return tx.Audit(entry)
}
