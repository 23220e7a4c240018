package agent

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"allot/agent/gpu"
	"allot/agent/protocol"
	"allot/agent/supervisor"
	"allot/cluster"
)

const identityName = "identity"

// maxRemembered is how many acknowledged attempts are kept in mind, against a launch that comes late.
const maxRemembered = 4096

// spool is the attempts that one server has given this node. Its commands come from one goroutine.
type spool struct {
	path     string
	identity string
	launcher *supervisor.Launcher
	gpus     *gpu.Monitor
	log      *slog.Logger
	streak   streak

	mu           sync.Mutex
	attempts     map[cluster.AttemptID]*attempt
	acknowledged []cluster.AttemptID // on this connection
	link         *protocol.Link      // the latest connection
}

type attempt struct {
	outcome *protocol.Outcome // nil while it runs
	job     protocol.HeldJob
	token   string // while it runs; its processes show it to place or take a call
}

func openSpool(path string, launcher *supervisor.Launcher, gpus *gpu.Monitor, log *slog.Logger) (*spool, error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, err
	}
	identity, err := identify(path)
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	s := &spool{path: path, identity: identity, launcher: launcher, gpus: gpus, log: log, attempts: map[cluster.AttemptID]*attempt{}}
	s.streak.served = map[cluster.UserName]bool{}
	for _, entry := range entries {
		folder := supervisor.Folder(filepath.Join(path, entry.Name()))
		switch id, isAttempt := folder.Attempt(); {
		case !entry.IsDir():
		case !isAttempt:
			_ = os.RemoveAll(string(folder)) // half removed; it does no harm if it stays
		case folder.Abandoned():
			if err := folder.Remove(); err != nil {
				return nil, err
			}
		default:
			s.adopt(id, folder)
		}
	}
	return s, nil
}

// identify names a spool for as long as it lasts. The inode tells it from a copy, which may lack later attempts.
func identify(path string) (string, error) {
	file := filepath.Join(path, identityName)
	name, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(name) == 0 {
		name = []byte(rand.Text())
		err = os.WriteFile(file, name, 0o600)
	}
	var stat syscall.Stat_t
	if err == nil {
		err = syscall.Stat(file, &stat)
	}
	return fmt.Sprintf("%.26s.%d", name, stat.Ino), err
}

func (s *spool) adopt(id cluster.AttemptID, folder supervisor.Folder) {
	if outcome, ended := folder.Outcome(); ended {
		if spec, err := folder.Spec(); err == nil { // otherwise only the job's name and software are lost
			s.note(id, spec.Launch)
			outcome = withSoftware(outcome, folder, spec.Launch)
		}
		s.finish(s.gpus.Recall(string(folder), outcome))
		return
	}
	launch := &protocol.Launch{Shares: []protocol.Share{{}}}
	if spec, err := folder.Spec(); err == nil { // otherwise Wait reports the damage
		launch = spec.Launch
		defer s.followStaging(spec.Launch)
	}
	s.log.Info("adopted an attempt", "attempt", id)
	s.watch(id, launch, folder.Wait)
}

// greet sends hello with the attempts held, and from then on every outcome that awaits acknowledgement.
func (s *spool) greet(link *protocol.Link, hello protocol.Hello) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.link, s.acknowledged = link, nil
	hello.Known = slices.Sorted(maps.Keys(s.attempts))
	hello.Jobs = map[cluster.AttemptID]protocol.HeldJob{}
	for id, held := range s.attempts {
		hello.Jobs[id] = held.job
	}
	link.Send(protocol.Message{Hello: &hello})
	for _, id := range hello.Known {
		if outcome := s.attempts[id].outcome; outcome != nil {
			s.sendStaged(id)
			link.Send(protocol.Message{Outcome: outcome})
		}
	}
}

// knows reports whether an attempt has been here, so that launching it would run it twice.
func (s *spool) knows(id cluster.AttemptID) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.attempts[id] != nil || slices.Contains(s.acknowledged, id)
}

// launch starts an attempt that the spool does not know. After an error nothing runs.
func (s *spool) launch(spec supervisor.Spec) error {
	id := spec.Launch.Attempt
	folder := supervisor.FolderOf(s.path, id)
	if err := s.launcher.Launch(folder, &spec); err != nil {
		return err
	}
	s.watch(id, spec.Launch, func() protocol.Outcome { return folder.WaitFor(spec) })
	s.followStaging(spec.Launch)
	return nil
}

func (s *spool) note(id cluster.AttemptID, launch *protocol.Launch) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.attempts[id] = &attempt{token: launch.Token, job: protocol.HeldJob{ID: launch.Job.ID, User: launch.Job.User}}
}

func (s *spool) watch(id cluster.AttemptID, launch *protocol.Launch, wait func() protocol.Outcome) {
	s.note(id, launch)
	user, conclude := launch.Job.User, s.gpus.Follow(s.folderOf(id), id, launch.Shares[0].GPUs)
	go func() {
		s.finish(withSoftware(conclude(s.streak.judge(user, wait())), supervisor.FolderOf(s.path, id), launch))
	}()
}

func (s *spool) finish(outcome protocol.Outcome) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.attempts[outcome.Attempt] = &attempt{outcome: &outcome, job: cmp.Or(s.attempts[outcome.Attempt], &attempt{}).job}
	if s.link != nil {
		s.sendStaged(outcome.Attempt)
		s.link.Send(protocol.Message{Outcome: &outcome})
	}
}

// end reports an attempt that never ran here.
func (s *spool) end(id cluster.AttemptID, cause cluster.EndCause, detail string) {
	s.finish(protocol.Outcome{Attempt: id, Cause: cause, Detail: detail, EndedAt: time.Now().UTC()})
}

func (s *spool) kill(id cluster.AttemptID, endsAs cluster.JobState) {
	s.stop(id, supervisor.Order{Kill: true, KillAs: endsAs})
}

// stop always leads to an outcome.
func (s *spool) stop(id cluster.AttemptID, order supervisor.Order) {
	switch held := s.find(id); {
	case held == nil:
		s.end(id, cluster.EndKilled, "")
	case held.outcome != nil:
		s.finish(*held.outcome)
	default:
		s.tell(id, order)
	}
}

func (s *spool) tell(id cluster.AttemptID, order supervisor.Order) {
	if err := supervisor.FolderOf(s.path, id).Send(order); err != nil {
		s.log.Error("cannot reach an attempt's supervisor", "attempt", id, "cause", err)
	}
}

// forget drops an attempt that has ended. One that runs is kept, and reported in its time.
func (s *spool) forget(id cluster.AttemptID) {
	if held := s.find(id); held == nil || held.outcome == nil {
		return
	}
	if err := supervisor.FolderOf(s.path, id).Remove(); err != nil {
		s.log.Warn("cannot remove an attempt's folder", "attempt", id, "cause", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.attempts, id)
	s.acknowledged = append(s.acknowledged[max(0, len(s.acknowledged)-maxRemembered):], id)
}

// find returns an attempt's state, which is replaced and never changed.
func (s *spool) find(id cluster.AttemptID) *attempt {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.attempts[id]
}

// tokenOf is empty unless the attempt runs.
func (s *spool) tokenOf(id cluster.AttemptID) string {
	if held := s.find(id); held != nil {
		return held.token
	}
	return ""
}

func (s *spool) running() []cluster.AttemptID {
	s.mu.Lock()
	defer s.mu.Unlock()
	var ids []cluster.AttemptID
	for id, held := range s.attempts {
		if held.outcome == nil {
			ids = append(ids, id)
		}
	}
	return ids
}
