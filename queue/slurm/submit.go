package slurm

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"allot/cluster"
	"allot/queue/slurm/handover"
	"allot/queue/slurm/tool"
	"allot/store"
)

// mostSubmits bounds the calls of sbatch at once.
const mostSubmits = 8

type submitter struct {
	slots chan struct{}
	forecaster
}

func newSubmitter() submitter {
	return submitter{slots: make(chan struct{}, mostSubmits), forecaster: newForecaster()}
}

// sending is a submit that is on disk, and whose job has not been seen in Slurm.
type sending struct {
	store.SlurmSending
	answered chan struct{} // nil unless sbatch is running
	job      cluster.JobID // once it has arrived
}

func (m *mirror) restoreSendings(tx *store.Tx, _ time.Time) error {
	stored, err := tx.SlurmSendings()
	for _, s := range stored {
		m.sendings[s.Token] = &sending{SlurmSending: s}
	}
	return err
}

// Submit sends a job to Slurm as its owner. The submit is stored first, so if sbatch's answer is lost, the poll finds the
// job by its token. Until that has happened, or can no longer happen, a repeat with the same key is not sent.
func (b *Backend) Submit(ctx context.Context, submission cluster.Submission) (cluster.JobID, error) {
	select {
	case b.slots <- struct{}{}:
		defer func() { <-b.slots }()
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	s, fresh, err := b.announce(submission)
	for err == nil && !fresh && s.job == 0 {
		select { // the same submit is on its way
		case <-s.answered:
			s, fresh, err = b.announce(submission)
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
	if err != nil || !fresh {
		return s.job, err
	}
	defer close(s.answered)
	// A client that hangs up must not leave the job in doubt.
	slurmID, err := b.send(context.WithoutCancel(ctx), s.Token, s.Submission)
	id, saveErr := b.conclude(s, slurmID, err)
	b.hurry()
	switch {
	case id != 0 && saveErr == nil:
		return id, nil
	case err != nil && !isInDoubt(err):
		return 0, err
	}
	return 0, errInDoubt(cmp.Or(err, saveErr, errNoID))
}

func errInDoubt(cause error) error {
	return cluster.Errorf(cluster.KindUnavailable, "it is not known whether Slurm took this job (%v). If it did, the job appears among yours once Slurm answers: look before you submit it anew", cause)
}

// isInDoubt reports whether Slurm may have got a request although sbatch failed.
func isInDoubt(err error) bool {
	return tool.IsUnanswered(err) && !strings.Contains(err.Error(), "(connect failure)") || errors.Is(err, errNoID)
}

// announce stores a submit, unless it repeats one. It then returns a copy of that, with its job if it has one.
func (b *Backend) announce(submission cluster.Submission) (s sending, fresh bool, err error) {
	err = b.commit(func(c *batch) (err error) {
		c.quiet = true
		if s.job, _, err = c.tx.SubmittedBefore(submission.User, submission.Once); s.job != 0 || err != nil {
			return asRefusal(err)
		}
		for _, earlier := range c.sendings {
			if earlier.User == submission.User && earlier.Once.Key == submission.Once.Key && submission.Once.Key != "" {
				if s = *earlier; s.answered == nil {
					return refusal{errInDoubt(errors.New("an earlier try got no answer"))}
				}
				return nil
			}
		}
		if b.outage.Cause != "" {
			return refusal{errOutage("submitted")}
		}
		submission.Batch.Stdout = withUser(submission.Batch.Stdout, c.site.Users[submission.User].UnixAccount)
		submission.Batch.Stderr = withUser(submission.Batch.Stderr, c.site.Users[submission.User].UnixAccount)
		s, fresh = sending{SlurmSending: store.SlurmSending{Token: rand.Text(), At: c.now, Submission: submission}, answered: make(chan struct{})}, true
		c.sendings[s.Token] = new(s)
		return c.tx.AddSlurmSending(s.SlurmSending)
	})
	return s, fresh, err
}

func asRefusal(err error) error {
	if errors.As(err, new(*cluster.Error)) {
		return refusal{err}
	}
	return err
}

func errOutage(done string) error {
	refused := cluster.Errorf(cluster.KindUnavailable, "Slurm is not answering, so nothing was %s: try again once it is back", done)
	refused.Unsaved = true
	return refused
}

// conclude records sbatch's answer, and returns the job if there is one. The poll may have found it first.
func (b *Backend) conclude(s sending, slurmID cluster.JobID, failure error) (id cluster.JobID, err error) {
	err = b.commit(func(c *batch) error {
		c.quiet, c.wake = true, true
		switch open := c.sendings[s.Token]; {
		case open == nil:
			id = c.arrived[s.Token]
			delete(c.arrived, s.Token)
			return nil
		case failure == nil:
			open.answered = nil
			f, err := c.arrive(open, slurmID)
			if err != nil {
				return err
			}
			if id, f.listedIn = f.ID, b.polls; f.array != nil {
				f.array.arrivedIn, c.view.Pending = b.polls, c.view.Pending+f.Array.Pending-1
			}
			c.view.Pending++
			return nil
		case isInDoubt(failure):
			open.answered = nil
			return nil
		default:
			delete(c.sendings, s.Token)
			return c.tx.RemoveSlurmSending(s.Token)
		}
	})
	return id, err
}

// arrive makes the job of a submit.
func (b *batch) arrive(s *sending, slurmID cluster.JobID) (*followed, error) {
	id, err := b.freeID(slurmID)
	if err != nil {
		return nil, err
	}
	if delete(b.sendings, s.Token); s.answered != nil {
		b.arrived[s.Token] = id
	}
	if err := b.tx.RemoveSlurmSending(s.Token); err != nil {
		return nil, err
	}
	return b.add(id, s.Submission, s.At.Truncate(time.Second))
}

// forgetSendings drops the submits that had expired by a moment since which both the queue and the accounting have been read.
func (b *batch) forgetSendings(readSince time.Time) error {
	for token, s := range b.sendings {
		if s.answered == nil && s.At.Add(clockSlack).Before(readSince) && b.listedAt.After(readSince) {
			delete(b.sendings, token)
			if err := b.tx.RemoveSlurmSending(token); err != nil {
				return err
			}
		}
	}
	return nil
}

var (
	errNoID = errors.New("sbatch gave no job id")
	givenID = cluster.Pattern(`(?m)^(\d+)(?:;\S+)?$`)
)

// environmentOf adds the variables that sbatch forgets when it is given the environment in a file.
func environmentOf(s cluster.Submission) []string {
	env := slices.DeleteFunc(slices.Clone(s.Batch.Env), func(pair string) bool { return strings.HasPrefix(pair, "SLURM_CONF") })
	env = append(env, "SLURM_JOB_NAME="+s.Spec.Name)
	if dependency := dependencyOption(s.Spec.Dependency); dependency != "" {
		env = append(env, "SLURM_JOB_DEPENDENCY="+dependency)
	}
	for _, pair := range s.Batch.OptionEnv {
		if strings.HasPrefix(pair, "SLURM_OPEN_MODE=") || strings.HasPrefix(pair, "SLURM_PROFILE=") {
			env = append(env, pair)
		}
	}
	return env
}

func (b *Backend) send(ctx context.Context, token string, s cluster.Submission) (cluster.JobID, error) {
	flags, err := b.flagsFor(s.User, s.Spec, s.Batch)
	if err != nil {
		return 0, err
	}
	job := handover.Job{
		Token: token, Flags: handover.Words(flags), Script: []byte(withoutDirectives(s.Batch.Script)), Args: handover.Words(s.Batch.Args),
		LoginEnv: s.Batch.LoginEnv, Umask: s.Batch.Umask,
		SubmitDir: s.Batch.SubmitDir, WorkDir: s.Batch.WorkDir, Stdout: s.Batch.Stdout, Stderr: s.Batch.Stderr, Stdin: s.Batch.Stdin,
	}
	for _, pair := range environmentOf(s) {
		job.Env = append(append(job.Env, pair...), 0)
	}
	said, err := b.handOver(ctx, s.User, job)
	if err != nil {
		return 0, err
	}
	ids := givenID().FindAllStringSubmatch(said, -1) // a site's filter may talk first
	if ids == nil {
		return 0, errNoID
	}
	return cluster.JobID(number(ids[len(ids)-1][1])), nil
}

// handOver calls Slurm as a person's Unix account.
func (b *Backend) handOver(ctx context.Context, user cluster.UserName, job handover.Job) (said string, err error) {
	account := b.Snapshot().Site.Users[user].UnixAccount
	if account == "" {
		return "", cluster.Forbiddenf("%s has no Unix account for Slurm to run jobs as: ask techstaff to set one on the People page", user)
	}
	sbatch, err := b.options.Runner.Path("sbatch")
	if err != nil {
		return "", err
	}
	job.Bin, job.Conf = filepath.Dir(sbatch), cmp.Or(b.options.Runner.Conf, os.Getenv("SLURM_CONF"))
	input, err := json.Marshal(job)
	if err != nil {
		return "", err
	}
	program := []string{b.program, handover.Command}
	if account != b.options.OwnAccount {
		program = append([]string{"sudo", "--non-interactive", "--set-home", "--user=" + account, "--"}, program...)
	}
	said, err = b.options.Runner.Feed(ctx, "sbatch", bytes.NewReader(input), program[0], program[1:]...)
	failure, failed := errors.AsType[*tool.Failure](err)
	switch {
	case !failed || failure.Unanswered:
		return said, err
	case strings.Contains(failure.Said, "sudo"):
		return "", cluster.Forbiddenf("the server may not submit as %s (%s): ask techstaff to add that account to the group in allot's sudo rule", account, failure.Said)
	}
	return "", cluster.Invalidf("Slurm refuses the job: %s", strings.ReplaceAll(failure.Said, "Batch job submission failed: ", ""))
}
