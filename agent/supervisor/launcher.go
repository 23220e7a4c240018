package supervisor

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"time"
)

const (
	// An idle agent keeps minSpares supervisors. A busy one keeps those that jobs are done with, and lets half go at each retireEvery.
	minSpares   = 2
	maxSpares   = 256
	retireEvery = 5 * time.Second
	// refillDelay keeps the start of a new spare from competing with the job that took the last one.
	refillDelay = 10 * time.Millisecond
)

// Launcher keeps supervisors started ahead of their jobs.
type Launcher struct {
	dir     string
	spares  chan *spare
	taken   chan struct{}
	freed   chan *worker
	closing chan struct{}
}

// NewLauncher keeps its spares in dir, which it empties. Dir must be on the same file system as the spools.
func NewLauncher(dir string) (*Launcher, error) {
	if err := os.RemoveAll(dir); err != nil {
		return nil, err
	}
	l := &Launcher{dir: dir, spares: make(chan *spare, maxSpares), taken: make(chan struct{}, 1), freed: make(chan *worker), closing: make(chan struct{})}
	first, err := l.startSpare()
	if err != nil {
		return nil, err
	}
	l.spares <- first
	go l.keepSpares()
	return l, nil
}

// Launch hands an attempt to a supervisor, in a folder that must not exist yet, and sets its seed. After an error nothing runs.
func (l *Launcher) Launch(folder Folder, spec *Spec) error {
	spec.Seed = rand.Uint64()
	data, err := json.Marshal(spec)
	if err != nil {
		return err
	}
	s, err := l.take()
	if err != nil {
		return err
	}
	if err = os.WriteFile(s.folder.path(specFile), data, 0o600); err == nil {
		err = os.Rename(string(s.folder), string(folder))
	}
	if err != nil {
		s.discard()
		return err
	}
	_ = s.release.Close() // a pipe has nothing to flush
	return nil
}

// Close ends the spares. Supervisors that have a job carry on, and end with it.
func (l *Launcher) Close() {
	close(l.closing)
	for s := range l.spares {
		s.discard()
	}
}

func (l *Launcher) take() (*spare, error) {
	select {
	case l.taken <- struct{}{}:
	default:
	}
	for {
		select {
		case s := <-l.spares:
			select {
			case <-s.exited:
				s.discard()
			default:
				return s, nil
			}
		default:
			return l.startSpare()
		}
	}
}

// keepSpares is the only sender of spares.
func (l *Launcher) keepSpares() {
	defer close(l.spares)
	retire := time.Tick(retireEvery)
	for refill := time.After(refillDelay); ; {
		select {
		case <-l.closing:
			return
		case <-l.taken:
			refill = time.After(refillDelay)
		case <-refill:
			if len(l.spares) < minSpares && l.shelve(l.startSpare()) {
				refill = time.After(refillDelay)
			}
		case w := <-l.freed:
			l.shelve(w.furnish(l.dir))
		case <-retire:
			l.retireHalf()
			refill = time.After(0)
		}
	}
}

// shelve drops an error, since a Launch that finds no spare meets the same one and reports it.
func (l *Launcher) shelve(s *spare, err error) bool {
	if err != nil {
		return false
	}
	select {
	case l.spares <- s:
		return true
	default:
		s.discard()
		return false
	}
}

func (l *Launcher) retireHalf() {
	for range (len(l.spares) - minSpares + 1) / 2 {
		select {
		case s := <-l.spares:
			s.discard()
		default:
		}
	}
}

func (l *Launcher) startSpare() (*spare, error) {
	return newSpare(l.dir, func(stderr *os.File) (*worker, error) { return startWorker(stderr, l.freed, l.closing) })
}
