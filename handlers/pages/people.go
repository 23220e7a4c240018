package pages

import (
	"cmp"
	"context"
	"net/http"

	"allot/cluster"
	"allot/portal"
	"allot/views/access"
	"allot/views/kit"
	"allot/views/people"
)

func (s *server) addPeoplePages(get, post func(string, handler)) {
	get(kit.PeoplePath, s.people)
	post(kit.PeoplePath, s.linkFromList)
	get(kit.PeoplePath+".csv", s.exportPeople)
	get(people.AddPath, s.personForm)
	post(people.AddPath, s.addPerson)

	const person = kit.PeoplePath + "/:user"
	get(person, s.person)
	get(person+"/edit", s.editPersonForm)
	post(person+"/edit", s.editPerson)
	post(person+"/link", s.linkFromPerson)
	post(person+"/remove", s.removePerson)
	post(person+"/restore", s.restorePerson)
}

func peopleAddress(v visit) listAddress { return listAddressOf(v, kit.PeoplePath, people.Group) }

func (s *server) findPeople(actor portal.Actor, address listAddress) ([]cluster.User, error) {
	return s.Portal.People(actor, portal.PeopleFilter{Search: address.search(), Group: portal.PeopleGroup(address.query.Get(people.Group))})
}

func (s *server) roster(actor portal.Actor, address listAddress) (people.Roster, error) {
	found, err := s.findPeople(actor, address)
	return people.Roster{
		Listing:   listingAt(address, found, func(u cluster.User) cluster.UserName { return u.Name }, cmp.Compare),
		CanManage: s.Portal.May(actor, portal.ManagePeople, portal.Scope{}),
	}, err
}

func (s *server) people(v visit) error {
	address := peopleAddress(v)
	return s.live(v, func(_ context.Context, actor portal.Actor) (kit.Page, error) {
		roster, err := s.roster(actor, address)
		return people.List(roster), err
	})
}

func (s *server) exportPeople(v visit) error {
	found, err := s.findPeople(v.actor, peopleAddress(v))
	if err != nil {
		return err
	}
	out := newSheet(v, "people", "User name", "Name", "E-mail", "Unix account", "Site role", "Default account", "Removed")
	for _, u := range found {
		out.add(string(u.Name), u.FullName, u.Email, u.UnixAccount, kit.RoleWords(u), string(u.DefaultAccount), kit.If(u.Disabled, "yes"))
	}
	return out.finish()
}

func (s *server) signInLinkFor(v visit, user cluster.UserName) (people.SignInLink, error) {
	code, err := s.Portal.IssueSignInLink(v.ctx(), v.actor, user)
	return people.SignInLink{For: user, URL: s.origin(v) + s.Base + kit.WithQuery(portal.SignInLinkPath, access.Code, code)}, err
}

func (s *server) linkFromList(v visit) error {
	roster, err := s.roster(v.actor, peopleAddress(v))
	if err != nil {
		return err
	}
	form, err := readForm(v)
	if err != nil {
		return err
	}
	if roster.Link, err = s.signInLinkFor(v, cluster.UserName(form.Values.Get(people.User))); err != nil {
		return err
	}
	return s.render(v, http.StatusCreated, people.List(roster))
}

func (s *server) linkFromPerson(v visit) (err error) {
	var d people.Detail
	if d.PersonView, err = s.Portal.Person(v.actor, userIn(v)); err != nil {
		return err
	}
	if d.Link, err = s.signInLinkFor(v, d.Name); err != nil {
		return err
	}
	return s.render(v, http.StatusCreated, people.Person(d))
}

func (s *server) person(v visit) error {
	name := userIn(v)
	return s.live(v, func(_ context.Context, actor portal.Actor) (kit.Page, error) {
		person, err := s.Portal.Person(actor, name)
		return people.Person(people.Detail{PersonView: person}), err
	})
}

func (s *server) personForm(v visit) error {
	if err := s.Portal.Authorize(v.actor, portal.ManagePeople, portal.Scope{}); err != nil {
		return err
	}
	return s.render(v, http.StatusOK, people.Add(kit.Form{}))
}

func (s *server) editPersonForm(v visit) error {
	person, err := s.Portal.Person(v.actor, userIn(v))
	if err := cmp.Or(s.Portal.Authorize(v.actor, portal.ManagePeople, portal.Scope{}), err); err != nil {
		return err
	}
	return s.render(v, http.StatusOK, people.Edit(person.Name, people.FormOf(person.User)))
}

func (s *server) addPerson(v visit) error {
	form, err := readForm(v)
	if err != nil {
		return err
	}
	name := cluster.Fold[cluster.UserName](form.Values.Get(people.Name))
	return s.afterPersonForm(v, name, form, s.Portal.AddPerson(v.ctx(), v.actor, name, detailsOf(form)), people.Add)
}

func (s *server) editPerson(v visit) error {
	form, err := readForm(v)
	if err != nil {
		return err
	}
	name := userIn(v)
	again := func(form kit.Form) kit.Page { return people.Edit(name, form) }
	return s.afterPersonForm(v, name, form, s.Portal.EditPerson(v.ctx(), v.actor, name, detailsOf(form)), again)
}

func detailsOf(form kit.Form) portal.PersonDetails {
	typed := form.Values.Get
	var roles []cluster.Role
	if role := typed(people.Roles); role != "" {
		roles = []cluster.Role{cluster.Role(role)}
	}
	return portal.PersonDetails{FullName: new(typed(people.FullName)), Email: new(typed(people.Email)), UnixAccount: new(typed(people.UnixAccount)), Roles: &roles}
}

func (s *server) afterPersonForm(v visit, name cluster.UserName, form kit.Form, outcome error, again func(kit.Form) kit.Page) error {
	if outcome == nil {
		return s.redirect(v, kit.PersonPath(name))
	}
	if kind := cluster.KindOf(outcome); kind == cluster.KindForbidden || kind == cluster.KindNotFound {
		return outcome
	}
	form.Refusal = s.refusalOf(v, outcome)
	return s.render(v, statusOf(form.Refusal), again(form))
}

func (s *server) removePerson(v visit) error {
	form, err := readForm(v)
	if err != nil {
		return err
	}
	person, err := s.Portal.Person(v.actor, userIn(v))
	if err != nil {
		return err
	}
	again := func(form kit.Form) kit.Page { return people.Person(people.Detail{PersonView: person, Form: form}) }
	return s.afterPersonForm(v, person.Name, form, s.Portal.RemovePerson(v.ctx(), v.actor, person.Name, form.Values.Has(people.LeaveUnmanaged)), again)
}

func (s *server) restorePerson(v visit) error {
	if err := s.Portal.RestorePerson(v.ctx(), v.actor, userIn(v)); err != nil {
		return err
	}
	return s.redirect(v, kit.PersonPath(userIn(v)))
}
