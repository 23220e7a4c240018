package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"allot/cluster"
	"allot/cmd/allot/client"
	"allot/handlers/api/wire"
)

const (
	peoplePerLab = 10
	// clients is how many requests are under way at once while a campus is set up or filled.
	clients = 32
)

// campus is a simulated site: researchers in labs, and nodes that are each full with one job, so that any other waits.
type campus struct {
	*server
	size    scale
	tokens  []string // of each person
	people  []*client.Client
	joining time.Duration // from the first node's enrolment until all were up

	connected atomic.Int64 // nodes
}

func personName(i int) cluster.UserName { return cluster.UserName(fmt.Sprintf("person%04d", i)) }
func nodeName(i int) cluster.NodeName   { return cluster.NodeName(fmt.Sprintf("node%04d", i)) }

func (b *bench) withCampus(ctx context.Context, size scale, use func(context.Context, *campus) error) error {
	b.notef("starting a site of %s nodes and %s people", number(size.nodes), number(size.people))
	return b.withServer(ctx, func(s *server) error {
		var agents sync.WaitGroup
		defer agents.Wait()
		ctx, stop := context.WithCancelCause(ctx)
		defer stop(nil)
		c := &campus{server: s, size: size}
		err := c.addNodes(ctx, func(n *node) { agents.Go(func() { stop(n.stayConnected(ctx)) }) })
		if err == nil {
			err = c.addPeople(ctx)
		}
		if err == nil {
			err = c.occupyNodes(ctx)
		}
		if err == nil {
			err = use(ctx, c)
		}
		return errors.Join(err, context.Cause(ctx), s.checkAlive())
	})
}

// addNodes names them in a site file. Then each enrols itself and connects, as when a new cluster is switched on.
func (c *campus) addNodes(ctx context.Context, start func(*node)) error {
	if _, err := c.api.ApplySite(ctx, fmt.Sprintf("[[node]]\nnames = \"node[0000-%04d]\"\n", c.size.nodes-1), false); err != nil {
		return err
	}
	join, err := c.api.IssueJoinToken(ctx, wire.JoinTokenRequest{})
	if err != nil {
		return err
	}
	began := time.Now()
	err = inParallel(ctx, c.size.nodes, clients, func(i int) error {
		n := newNode(nodeName(i), c.url, &c.connected)
		err := n.enrol(ctx, nodeName(i), join.Token)
		if err == nil {
			start(n)
		}
		return err
	})
	if err == nil {
		err = c.awaitNodes(ctx)
	}
	c.joining = time.Since(began)
	return err
}

func (c *campus) awaitNodes(ctx context.Context) error {
	return c.awaitTotals(ctx, "every node to be up", func(t wire.Totals) bool { return t.NodesUp == c.size.nodes && int(c.connected.Load()) == c.size.nodes })
}

// siteFile gives each lab a manager, a repo and hours, and the first lab a node of its own.
func (c *campus) siteFile() string {
	var file strings.Builder
	for first := 0; first < c.size.people; first += peoplePerLab {
		var members []string
		for i := first; i < min(first+peoplePerLab, c.size.people); i++ {
			members = append(members, string(personName(i)))
			fmt.Fprintf(&file, "[[user]]\nname = %q\nfull_name = \"Simulated Person %d\"\n", personName(i), i)
		}
		lab := fmt.Sprintf("lab%03d", first/peoplePerLab)
		fmt.Fprintf(&file, "[[facility]]\nname = %q\nmanagers = %q\n", lab, members[0])
		fmt.Fprintf(&file, "[[repo]]\nname = \"%s:main\"\nmembers = %q\n", lab, strings.Join(members, ","))
		fmt.Fprintf(&file, "[[allocation]]\naccount = %q\npartition = \"main\"\nhours = 1e6\nexception = \"simulated\"\n", lab)
	}
	fmt.Fprintf(&file, "[[grant]]\nname = \"grant000\"\nfacility = \"lab000\"\nnodes = %q\nguest_limit = \"7d\"\nstarts = %s\n",
		nodeName(0), time.Now().AddDate(0, 0, -7).Format(time.DateOnly))
	return file.String()
}

func (c *campus) addPeople(ctx context.Context) error {
	if _, err := c.api.ApplySite(ctx, c.siteFile(), false); err != nil {
		return err
	}
	c.tokens, c.people = make([]string, c.size.people), make([]*client.Client, c.size.people)
	return inParallel(ctx, c.size.people, clients, func(i int) error {
		issued, err := c.api.IssueToken(ctx, wire.TokenRequest{User: personName(i)})
		c.tokens[i], c.people[i] = issued.Token, c.api.As(issued.Token)
		return err
	})
}

// submit takes the people in turn.
func (c *campus) submit(ctx context.Context, turn int, options string) (cluster.JobID, error) {
	script := fmt.Sprintf("#!/bin/bash\n#SBATCH --job-name=run%d %s\npython train.py --seed %[1]d\n", turn, options)
	job, err := c.people[turn%len(c.people)].Submit(ctx, wire.Submission{Script: wire.Text(script)}, "")
	return job.ID, err
}

// submitWaiting asks for one of twelve shapes.
func (c *campus) submitWaiting(ctx context.Context, turn int) (cluster.JobID, error) {
	shape := turn + turn/len(c.people) // so that one person's jobs differ
	return c.submit(ctx, turn, fmt.Sprintf("--gpus=%d --time=%d:00:00", 1<<(shape%3), 1+shape%4))
}

// occupyNodes begins with the owner's node, where a guest would be preempted.
func (c *campus) occupyNodes(ctx context.Context) error {
	const whole = "--exclusive --gpus=4 --time=1-0"
	if _, err := c.submit(ctx, 0, whole+" --nodelist="+string(nodeName(0))); err != nil {
		return err
	}
	err := inParallel(ctx, c.size.nodes-1, clients, func(i int) error {
		_, err := c.submit(ctx, 1+i, whole)
		return err
	})
	if err != nil {
		return err
	}
	return c.awaitTotals(ctx, "every node to be full", func(t wire.Totals) bool { return t.Running == c.size.nodes })
}
