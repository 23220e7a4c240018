package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"allot/agent/jobenv"
	"allot/cluster"
	"allot/cmd/allot/client"
	"allot/handlers/api/wire"
)

// Every simulated person signs in from this one address. No other setting differs from its default.
const serverSettings = `listen = %q
[limits]
stranger_requests_per_second = 100000
`

// server is a running `allot serve`. Its client acts as techstaff.
type server struct {
	folder
	*daemon
	binary, url, token string
	api                *client.Client
}

func (b *bench) withServer(ctx context.Context, use func(*server) error) error {
	return inFolder(func(f folder) error {
		address, err := freeAddress()
		if err != nil {
			return err
		}
		if err := os.WriteFile(f.file("allot.toml"), fmt.Appendf(nil, serverSettings, address), 0o600); err != nil {
			return err
		}
		s := &server{folder: f, binary: b.allot, url: "http://" + address}
		if err := s.boot(ctx); err != nil {
			return err
		}
		defer func() { s.stop() }() // a restart replaces the daemon
		token, err := os.ReadFile(f.file("allot-data/admin.token"))
		if err != nil {
			return err
		}
		s.token = strings.TrimSpace(string(token))
		s.api, s.env = client.New(s.url, s.token), append(s.env, client.URLVariable+"="+s.url, client.TokenVariable+"="+s.token)
		return use(s)
	})
}

// freeAddress picks a port below the kernel's own range, so that no client takes it while the server restarts.
func freeAddress() (address string, err error) {
	for range 100 {
		address = fmt.Sprintf("127.0.0.1:%d", 10000+rand.IntN(10000))
		var listener net.Listener
		if listener, err = net.Listen("tcp", address); err == nil {
			return address, listener.Close()
		}
	}
	return "", err
}

// boot returns once the server is healthy.
func (s *server) boot(ctx context.Context) error {
	started, err := s.start("server", s.binary, "serve")
	if err != nil {
		return err
	}
	s.daemon = started
	err = await(ctx, "the server", 5*time.Millisecond, func() (bool, error) {
		response, err := http.Get(s.url + "/healthz")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK, s.checkAlive()
	})
	if err != nil {
		s.stop()
	}
	return err
}

func (s *server) awaitTotals(ctx context.Context, what string, hold func(wire.Totals) bool) error {
	return await(ctx, what, 20*time.Millisecond, func() (bool, error) {
		totals, err := s.api.Totals(ctx)
		return hold(totals), err
	})
}

// prepareAccount returns a folder for jobs. Root's agents look each job's account up and become it, as at a real site.
func (s *server) prepareAccount(ctx context.Context) (folder, error) {
	jobs := folder{s.file("jobs"), s.env}
	if err := os.Mkdir(jobs.path, 0o755); err != nil || os.Geteuid() != 0 {
		return jobs, err
	}
	account, err := jobenv.LookUp("nobody")
	if err != nil {
		return jobs, err
	}
	_, err = s.api.ApplySite(ctx, fmt.Sprintf("[[user]]\nname = \"admin\"\nunix_account = %q\n", account.Name), false)
	return jobs, errors.Join(err, os.Chown(jobs.path, account.UID, account.GID))
}

// withAllot is allot's side of a comparison: a server and two real agents, which offer what Slurm's two nodes do.
func (b *bench) withAllot(ctx context.Context, use func(scheduler, *server) error) error {
	return b.withServer(ctx, func(s *server) error {
		jobs, err := s.prepareAccount(ctx)
		if err != nil {
			return err
		}
		installed := s.file("allot") // jobs must be able to reach their agent's program, and a checkout may be private
		if _, err := s.run(ctx, "install", s.binary, installed); err != nil {
			return err
		}
		var agents []*daemon
		for _, node := range []string{"node1", "node2"} {
			token, err := s.api.IssueNodeToken(ctx, wire.ForNode{Name: cluster.NodeName(node)})
			if err != nil {
				return err
			}
			if err := os.WriteFile(s.file(node+".token"), []byte(token), 0o600); err != nil {
				return err
			}
			agent, err := s.start(node, installed, "agent", "--server", s.url, "--token-file", node+".token", "--data", s.file(node),
				"--cores", "32", "--mem", "256000M", "--simulate-gpus", "a100-40gb:4")
			if err != nil {
				return err
			}
			defer agent.stop()
			agents = append(agents, agent)
		}
		err = await(ctx, "the agents", 20*time.Millisecond, func() (bool, error) {
			totals, err := s.api.Totals(ctx)
			return totals.NodesUp == len(agents), errors.Join(err, agents[0].checkAlive(), agents[1].checkAlive())
		})
		if err != nil {
			return err
		}
		return use(scheduler{jobs, []string{s.binary}}, s)
	})
}
