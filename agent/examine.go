package agent

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"allot/agent/cgroup"
	"allot/agent/gpu"
	"allot/agent/machine"
	"allot/agent/protocol"
	"allot/agent/supervisor"
	"allot/cluster"
)

// mostSkew is how far a node's clock may be from the server's before the times that it reports mislead.
const mostSkew = 5 * time.Second

// Examine says how this machine would serve as a node, and changes nothing. An agent may be running. Server is optional.
func Examine(ctx context.Context, c Config) (found cluster.Findings) {
	if cores, mem, err := machine.Capacity(); err != nil {
		found.Fail("machine", err.Error(), "Give the agent --mem.")
	} else if c.Cores > cores || c.Mem > mem {
		found.Warn("machine", fmt.Sprintf("It offers more than its %s and %s.", cluster.Count(cores, "core"), mem), "Lower --cores and --mem, or leave them out.")
	} else {
		found.OK("machine", "%s, %s.", cluster.Count(cores, "core"), mem)
	}
	if !c.TelemetryOnly {
		c.examineIsolation(&found)
	}
	c.examineGPUs(&found)
	if err := c.checkScripts(); err != nil {
		found.Fail("scripts", err.Error(), "Mend the script, or leave its flag out.")
	}
	if findApptainer() == "" {
		found.Warn("containers", "There is no `apptainer` on PATH, so jobs with --image fail here.", "Install Apptainer if people use containers.")
	} else {
		found.OK("containers", "Apptainer is on PATH.")
	}
	if c.Server == "" {
		found.Warn("server", "The way to the server was not tried.", "Add --server URL, with the agent's other flags.")
	} else {
		c.examineServer(ctx, &found)
	}
	return found
}

func (c Config) examineIsolation(found *cluster.Findings) {
	if !c.RunsOthers() {
		found.Warn("accounts", "Every job would run as this account, and could read the others' files.", "On a shared node run the agent, and this check, as root.")
		return
	}
	program, err := os.Executable()
	for _, path := range []string{program, c.DataDir, cmp.Or(c.ScratchDir, c.DataDir)} {
		path, absErr := filepath.Abs(path)
		if _, missing := os.Lstat(path); missing != nil {
			path = machine.NearestFolder(path)
		} else if path != program {
			path = filepath.Dir(path) // the agent opens its own folders up
		}
		err = cmp.Or(err, absErr, checkPath(path))
	}
	if err != nil {
		found.Fail("accounts", "Jobs could not safely use the program and its folders: "+err.Error()+".", "Keep them where root alone can write and everyone can pass, such as /usr/bin and /var/lib.")
	} else {
		found.OK("accounts", "Each job runs as %s.", cmp.Or(c.RunAs, "its submitter"))
	}
	if missing := cgroup.Missing(); len(missing) > 0 {
		found.Warn("cgroups", fmt.Sprintf("The controllers %v are not mounted, so those limits are not enforced.", missing), "Turn them on in the kernel, or run the agent outside a container.")
	} else {
		found.OK("cgroups", "Every controller is there. The node's page says which ones a running agent could use.")
	}
	if err := supervisor.CheckPrivateNetwork(); err != nil {
		found.Warn("network", "No job can have a private network: "+err.Error()+".", "Allow network namespaces if people use dsub's --block-external-network.")
	}
}

func (c Config) examineGPUs(found *cluster.Findings) {
	if len(c.SimulateGPUs) > 0 {
		found.Warn("GPUs", c.SimulateGPUs.Words()+" are simulated.", "Leave out --simulate-gpus on a real node.")
		return
	}
	switch set := gpu.Detect(); {
	case set.Problem != "":
		found.Fail("GPUs", set.Problem, "Repair the driver until nvidia-smi lists every GPU, then restart the agent.")
	case len(set.GPUs) == 0:
		found.OK("GPUs", "None were found, so this is a CPU node. GPUs need NVIDIA's driver with libnvidia-ml.")
	default:
		found.OK("GPUs", "%s, with driver %s.", cluster.Hardware{GPUs: set.GPUs}.GPUCounts().Words(), set.Driver)
	}
}

func (c Config) examineServer(ctx context.Context, found *cluster.Findings) {
	a, err := newAgent(c)
	if err != nil {
		found.Fail("server", err.Error(), "Mend the agent's flags.")
		return
	}
	if a.endpoint.Scheme == "ws" && !isLoopback(a.endpoint.Hostname()) {
		found.Warn("server", "The node's token and people's jobs cross the network unencrypted.", "Give the server TLS, and use its https:// address.")
	}
	status, date, err := a.ask(ctx, "/healthz", "")
	if err != nil || status != http.StatusOK {
		cause := cmp.Or(err, fmt.Errorf("%s/healthz answers %d", a.Server, status))
		found.Fail("server", cause.Error(), "Check the address, the firewall and --ca-file, and run `allot doctor --config FILE` on the server.")
		return
	}
	found.OK("server", "%s answers.", a.Server)
	if skew := time.Since(date).Abs(); !date.IsZero() && skew > mostSkew {
		found.Warn("clock", fmt.Sprintf("It is %s from the server's.", cluster.SpanOf(skew)), "Keep both in time with NTP.")
	}
	a.examineToken(ctx, found)
}

func (a *agent) examineToken(ctx context.Context, found *cluster.Findings) {
	enrolled, _ := os.ReadFile(filepath.Join(a.DataDir, tokenName)) // a node that has not enrolled has none
	token := cmp.Or(a.Token, strings.TrimSpace(string(enrolled)))
	if token == "" && a.JoinToken != "" {
		found.OK("token", "The node will enrol with its join token, which was not tried.")
		return
	} else if token == "" {
		found.Fail("token", "This account finds no token in "+a.DataDir+".", "Put what `allot admin join-token` prints in ALLOT_JOIN_TOKEN for the agent's first start.")
		return
	}
	// A good token gets as far as the websocket's handshake, which this request lacks.
	if status, _, err := a.ask(ctx, protocol.Path, token); status == http.StatusBadRequest {
		found.OK("token", "The server takes it.")
	} else {
		cause := cmp.Or(err, fmt.Errorf("the server answers it with %d", status))
		found.Fail("token", cause.Error(), "Make a new one with `allot admin node-token NAME`, or enrol the node again.")
	}
}

func (a *agent) ask(ctx context.Context, path, token string) (status int, date time.Time, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, a.Server+path, nil)
	if err != nil {
		return 0, date, err
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	web := http.Client{
		Timeout: dialPatience, Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: a.trust, DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	response, err := web.Do(request)
	if err != nil {
		return 0, date, err
	}
	date, _ = http.ParseTime(response.Header.Get("Date")) // a proxy may leave it out
	return response.StatusCode, date, response.Body.Close()
}
