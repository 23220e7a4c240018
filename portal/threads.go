package portal

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"allot/cluster"
	"allot/store"
)

// Limits on threads. A subject has at most MaxTitleLength characters, and a message MaxNoteLength.
const (
	MaxOpenThreads = 20  // for each person
	MaxPosts       = 200 // in one thread
)

// InboxThread is a question that techstaff have not answered.
const InboxThread InboxKind = "question"

// CheckAbout refuses a thread's context that names nothing here, and otherwise returns its plain spelling.
func (p *Portal) CheckAbout(ctx context.Context, actor Actor, about cluster.About) (cluster.About, error) {
	if err := p.authorize(actor, AskTechstaff, Scope{}); err != nil || about == "" || about == cluster.AboutHardware {
		return about, err
	}
	if ref, named := about.Job(); named {
		job, err := p.findJob(ctx, actor, ref)
		return cluster.AboutJob(job.Ref()), cluster.BlameField(err, "about")
	}
	name, named := about.Node()
	if !named {
		return "", cluster.Invalidf("a thread cannot be about %.80q: write job:ID, node:NAME or hardware, or leave it out", about).InField("about")
	}
	if _, exists := p.site().Nodes[name]; !exists {
		return "", cluster.NotFoundf("there is no node %.80q", name).InField("about")
	}
	return about, nil
}

// OpenThread asks techstaff a question. Sent again before it is resolved, it returns the same thread.
func (p *Portal) OpenThread(ctx context.Context, actor Actor, about cluster.About, subject, message string) (id cluster.ThreadID, err error) {
	about, aboutErr := p.CheckAbout(ctx, actor, about)
	subject, subjectErr := neededText("subject", strings.Join(strings.Fields(subject), " "), MaxTitleLength, "give the question a subject")
	message, messageErr := neededText("message", message, MaxNoteLength, "write your question")
	if err := cmp.Or(aboutErr, subjectErr, messageErr); err != nil {
		return 0, err
	}
	err = p.backend.Change(ctx, func(tx *store.Tx, site *cluster.Site) (*cluster.Site, error) {
		if err := authorizeIn(site, actor, AskTechstaff, Scope{}); err != nil {
			return nil, err
		}
		open, err := openThreadsOf(tx, actor.Name)
		if err != nil {
			return nil, err
		}
		for _, earlier := range open {
			if earlier.Subject == subject && earlier.About == about {
				if posts, err := tx.Posts(earlier.ID); err != nil || posts[0].Body == message {
					id = earlier.ID
					return site, err
				}
			}
		}
		id, err = p.addPost(tx, actor, site, cluster.Thread{User: actor.Name, Subject: subject, About: about}, cluster.PostMessage, message)
		return site, err
	})
	return id, err
}

func openThreadsOf(tx *store.Tx, user cluster.UserName) ([]cluster.Thread, error) {
	return tx.Threads(ThreadFilter{User: user, States: []cluster.ThreadState{cluster.ThreadUnanswered, cluster.ThreadAnswered}})
}

// Reply adds a message to a thread, and reopens it if it was resolved. The same message twice in a row is kept once.
func (p *Portal) Reply(ctx context.Context, actor Actor, id cluster.ThreadID, message string) error {
	return p.post(ctx, actor, id, cluster.PostMessage, message)
}

// ResolveThread says that a thread needs no more answers.
func (p *Portal) ResolveThread(ctx context.Context, actor Actor, id cluster.ThreadID) error {
	return p.post(ctx, actor, id, cluster.PostResolved, "")
}

// ReopenThread puts a resolved thread back in techstaff's inbox.
func (p *Portal) ReopenThread(ctx context.Context, actor Actor, id cluster.ThreadID) error {
	return p.post(ctx, actor, id, cluster.PostReopened, "")
}

func (p *Portal) post(ctx context.Context, actor Actor, id cluster.ThreadID, kind cluster.PostKind, body string) error {
	return p.backend.Change(ctx, func(tx *store.Tx, site *cluster.Site) (*cluster.Site, error) {
		thread, err := readThread(&tx.Reader, actor, id, WriteInThread, site)
		if err == nil && kind == cluster.PostMessage {
			body, err = neededText("message", body, MaxNoteLength, "write your reply")
		}
		if err != nil {
			return nil, err
		}
		last, resolved := thread.Posts[len(thread.Posts)-1], thread.State == cluster.ThreadResolved
		switch {
		case kind == cluster.PostResolved && resolved, kind == cluster.PostReopened && !resolved,
			kind == last.Kind && actor.Name == last.By && body == last.Body:
			return site, nil
		case kind != cluster.PostResolved && len(thread.Posts) >= MaxPosts:
			return nil, cluster.Conflictf("a thread has room for %d entries, and this one is full: start a new one", MaxPosts).InField("message")
		}
		_, err = p.addPost(tx, actor, site, thread.Thread, kind, body)
		return site, err
	})
}

// addPost stores a post, audits the thread's change of state, and tells the other side.
func (p *Portal) addPost(tx *store.Tx, actor Actor, site *cluster.Site, before cluster.Thread, kind cluster.PostKind, body string) (cluster.ThreadID, error) {
	if actor.Name == before.User && (before.ID == 0 || before.State == cluster.ThreadResolved) {
		if open, err := openThreadsOf(tx, actor.Name); err != nil || len(open) >= MaxOpenThreads {
			return 0, cmp.Or[error](err, cluster.Conflictf("you have %d open threads, which is the most: resolve one first", MaxOpenThreads))
		}
	}
	post := cluster.Post{Kind: kind, By: actor.Name, At: p.now(), Body: body}
	after := before.After(post)
	id, err := tx.AddPost(after, post)
	if err == nil && after.State != before.State {
		entry := p.entry(actor, cluster.AuditThreadMoved, "thread "+id.String())
		entry.Before, entry.After = string(before.State), string(after.State)
		err = tx.Audit(entry)
	}
	if err != nil {
		return 0, err
	}
	verb := string(kind)
	if kind == cluster.PostMessage {
		if verb = "replied to"; before.ID == 0 {
			verb = "asks"
		}
	}
	notice := cluster.Notice{Topic: cluster.TopicDecision, Subject: string(actor.Name) + " " + verb + " “" + after.Subject + "”", Body: body, Path: ThreadPath(id)}
	switch {
	case actor.Name != after.User:
		err = p.notify(tx, actor, notice, after.User)
	case kind != cluster.PostResolved:
		notice.Topic = cluster.TopicInbox
		err = p.notify(tx, actor, notice, techstaffOf(site)...)
	}
	return id, err
}

// ThreadView is a thread with its posts, oldest first.
type ThreadView struct {
	cluster.Thread
	Posts    []cluster.Post
	CanWrite bool
}

func readThread(r *store.Reader, actor Actor, id cluster.ThreadID, permission Permission, site *cluster.Site) (view ThreadView, err error) {
	if err := authorizeIn(site, actor, ViewOwnPages, Scope{}); err != nil {
		return view, err
	}
	thread, err := r.Thread(id)
	if err != nil {
		return view, err
	}
	if !may(actor, permission, Scope{User: thread.User}, site) {
		return view, authorizeIn(site, actor, permission, Scope{}) // the refusal does not say who asked
	}
	posts, err := r.Posts(id)
	return ThreadView{thread, posts, may(actor, WriteInThread, Scope{User: thread.User}, site)}, err
}

// Thread returns one thread.
func (p *Portal) Thread(ctx context.Context, actor Actor, id cluster.ThreadID) (ThreadView, error) {
	return store.Read(ctx, p.store, func(r *store.Reader) (ThreadView, error) { return readThread(r, actor, id, ViewThread, p.site()) })
}

// ThreadFilter chooses a page of threads; a Limit of 0 is DefaultPageSize.
type ThreadFilter = store.ThreadFilter

// Threads returns a page of the threads that the actor may read, newest first, and whether more follow.
func (p *Portal) Threads(ctx context.Context, actor Actor, filter ThreadFilter) ([]cluster.Thread, bool, error) {
	if filter.User = cluster.Fold[cluster.UserName](string(filter.User)); filter.User == "" && !p.May(actor, ViewThread, Scope{}) {
		filter.User = actor.Name
	}
	size, sizeErr := checkPageSize(filter.Limit)
	if err := cmp.Or(p.authorize(actor, ViewThread, Scope{User: filter.User}), sizeErr); err != nil {
		return nil, false, err
	}
	for _, state := range filter.States {
		if !slices.Contains(cluster.ThreadStates, state) {
			return nil, false, cluster.Invalidf("%.80q is not a state of a thread: it is unanswered, answered or resolved", state).InField("state")
		}
	}
	filter.Limit = size + 1
	threads, err := store.Read(ctx, p.store, func(r *store.Reader) ([]cluster.Thread, error) { return r.Threads(filter) })
	threads, more := cutPage(threads, size)
	return threads, more, err
}

func threadsAwaiting(r *store.Reader, actor Actor, site *cluster.Site) (items []InboxItem, err error) {
	if !may(actor, WriteInThread, Scope{}, site) {
		return nil, nil
	}
	threads, err := r.Threads(ThreadFilter{States: []cluster.ThreadState{cluster.ThreadUnanswered}})
	for _, thread := range threads {
		item := InboxItem{Kind: InboxThread, Title: "Answer “" + thread.Subject + "”", From: thread.User, Since: thread.Since, Path: ThreadPath(thread.ID)}
		if thread.About != "" {
			item.Detail = "about " + thread.About.Words()
		}
		items = append(items, item)
	}
	return items, err
}
