package portal

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"allot/cluster"
	"allot/queue/sbatch"
	"allot/queue/sbatch/dsub"
	"allot/store"
)

// MaxIdempotencyKey bounds a client's idempotency key, in bytes.
const MaxIdempotencyKey = 255

// Draft is a job script with its options, as a user sends it.
type Draft = sbatch.Input

// MaxScriptBytes bounds a job script.
const MaxScriptBytes = sbatch.MaxScriptBytes

// NameOfPasted names a script that comes from no file.
func NameOfPasted(script string) string { return sbatch.NameOfPasted(script) }

// Submitted is a job that is on disk.
type Submitted struct {
	JobView
	Warnings []cluster.Warning
}

// Submit puts a job in the queue. Sent again with the same key, it returns the same job.
func (p *Portal) Submit(ctx context.Context, actor Actor, draft Draft, idempotencyKey string) (Submitted, error) {
	once, err := idempotencyOf(draft, idempotencyKey)
	if err != nil {
		return Submitted{}, err
	}
	resolved, onlyChecks, refusal := p.resolve(ctx, actor, draft)
	if refusal == nil && onlyChecks != "" {
		refusal = cluster.Invalidf("%s asks for a check and not for a job: remove it to submit", onlyChecks)
	}
	if refusal == nil && resolved.Spec.Jupyter {
		refusal = p.CheckJupyter()
	}
	var id cluster.JobID
	if refusal == nil {
		id, err = p.backend.Submit(ctx, cluster.Submission{User: actor.Name, Spec: resolved.Spec, Batch: resolved.Batch, Once: once, Recipe: resolved.Recipe, Origin: resolved.Origin})
	} else {
		// A repeat must find its job even if the site has changed and would now refuse it.
		id, err = store.Read(ctx, p.store, func(r *store.Reader) (cluster.JobID, error) {
			if id, found, err := r.SubmittedBefore(actor.Name, once); found || err != nil {
				return id, err
			}
			return 0, refusal
		})
	}
	if err != nil {
		return Submitted{}, err
	}
	view, err := p.Job(ctx, actor, id.Ref())
	return Submitted{JobView: view, Warnings: resolved.Warnings}, err
}

// parsedDraft is a draft that is well formed, in either spelling.
type parsedDraft interface {
	Resolve(sbatch.Target) (sbatch.Resolved, error)
}

// parseDraft also returns the option by which the draft asks only to be checked, if it does.
func parseDraft(draft Draft) (_ parsedDraft, onlyChecks string, _ error) {
	if draft.Dsub {
		parsed, err := dsub.Parse(draft)
		if err == nil && parsed.Has("dry-run") {
			onlyChecks = "--dry-run"
		}
		return parsed, onlyChecks, err
	}
	parsed, err := sbatch.Parse(draft)
	if err == nil && parsed.TestOnly {
		onlyChecks = "--test-only"
	}
	return parsed, onlyChecks, err
}

func (p *Portal) resolveWhole(actor Actor, draft Draft, target sbatch.Target) (_ sbatch.Resolved, onlyChecks string, _ error) {
	if err := p.authorize(actor, SubmitJobs, Scope{}); err != nil {
		return sbatch.Resolved{}, "", err
	}
	request, onlyChecks, err := parseDraft(draft)
	if err != nil {
		if !draft.Dsub {
			_, err = sbatch.Review(draft, target) // with the mistakes that only the site can find
		}
		return sbatch.Resolved{}, "", err
	}
	resolved, err := request.Resolve(target)
	if err == nil {
		err = target.Engine.Admit(resolved.Spec, resolved.Batch)
	}
	return resolved, onlyChecks, err
}

func (p *Portal) targetFor(ctx context.Context, actor Actor) sbatch.Target {
	snapshot := p.backend.Snapshot()
	return sbatch.Target{
		Site: snapshot.Site, Nodes: snapshot.Nodes, User: actor.Name, Now: p.now(), SendsMail: p.mail != nil,
		Standings: snapshot.Standings, Engine: snapshot.Engine, Vacant: p.vacantOf(snapshot),
		IsArray: func(id cluster.JobID) bool {
			job, err := p.findJob(ctx, actor, id.Ref())
			return err == nil && job.Array != nil
		},
	}
}

func idempotencyOf(draft Draft, key string) (cluster.Idempotency, error) {
	if len(key) > MaxIdempotencyKey {
		return cluster.Idempotency{}, cluster.Invalidf("an idempotency key has at most %d bytes", MaxIdempotencyKey)
	}
	if key == "" {
		return cluster.Idempotency{}, nil
	}
	hash := sha256.New()
	// The environment is left out: a shell changes some of it between one try and the next.
	for _, part := range slices.Concat([]string{draft.Script, draft.SubmitDir, draft.Tasks, fmt.Sprint(draft.From)}, draft.Options, []string{"--"}, draft.Args) {
		fmt.Fprintf(hash, "%d:%s", len(part), part)
	}
	return cluster.Idempotency{Key: key, Fingerprint: [sha256.Size]byte(hash.Sum(nil))}, nil
}

// SubmitChoices is what a user can pick from for a job.
type SubmitChoices struct {
	Accounts         []cluster.Account
	DefaultAccount   cluster.Account         // empty if they must choose
	Partitions       []cluster.PartitionName // those with nodes
	DefaultPartition cluster.PartitionName
	GPUModels        []cluster.GPUModelName // those that a node has
	SimulatedGPUs    bool
	MachineTypes     []cluster.MachineTypeName
	Defaults         cluster.Defaults
	// RunsAs lists the Unix accounts that the nodes run every job as, whoever sent it.
	RunsAs []string
}

// SubmitChoices returns what the actor can pick from for a job.
func (p *Portal) SubmitChoices(actor Actor) (SubmitChoices, error) {
	if err := p.authorize(actor, ViewCluster, Scope{}); err != nil {
		return SubmitChoices{}, err
	}
	snapshot := p.backend.Snapshot()
	site := snapshot.Site
	choices := SubmitChoices{Accounts: site.AccountsOf(actor.Name), DefaultPartition: site.DefaultPartition().Name, Defaults: site.Settings.Defaults}
	choices.DefaultAccount, _ = site.DefaultAccount(actor.Name) // without one, the user picks
	choices.MachineTypes = slices.Sorted(maps.Keys(site.MachineTypes))
	has := p.offerOf(snapshot)
	choices.Partitions, choices.GPUModels, choices.RunsAs = slices.Clone(has.partitions), slices.Clone(has.models), slices.Clone(has.runsAs)
	choices.SimulatedGPUs = len(has.simulated) > 0
	return choices, nil
}

func distinct[T ~string](names []T) []T {
	slices.Sort(names)
	return slices.Compact(names)
}
